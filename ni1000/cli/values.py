"""The types of the options' values. Each turns text into a value, or says what it expects."""

import argparse
import contextlib
from pathlib import Path


def new_file(text: str) -> Path:
    if text == "-" or text.endswith("/"):
        raise argparse.ArgumentTypeError(f"{text!r} is not the name of a file")
    return Path(text)


def share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a fraction from 0 to below 1, such as 0.05")


def accuracy(text: str) -> float:
    with contextlib.suppress(ValueError):
        value = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
        if 0 < value <= 1:
            return value
    wanted = "a fraction up to 1, such as 0.95, or a percentage, such as 95%"
    raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")


def amount(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 1e-6 <= float(text) <= 1e9:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0, such as 10 or 2.5")


def positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)
