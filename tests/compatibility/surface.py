"""Prints, as JSON, all that the ni1000 on the path offers: its names, parameters and options.

Every release runs this script, so it may use only what the first release has.
"""

import contextlib
import enum
import importlib
import inspect
import io
import json
import re

from ni1000.cli.main import main

MODULES = ("spec", "golden", "golden.train", "estimators", "hdl", "firmware")


def parameters(function):
    """Each one's place, or None if it has only a keyword, and its default."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # an exception's class
        return {}
    return {
        each.name: [
            None if each.kind is each.KEYWORD_ONLY else place,
            "required" if each.default is each.empty else repr(each.default),
        ]
        for place, each in enumerate(found)
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def python_names():
    for module in (importlib.import_module(f"ni1000.{name}") for name in MODULES):
        for name in module.__all__:
            item = getattr(module, name)
            if isinstance(item, enum.EnumType):
                yield from ((f"{name}.{each.name} = {each.value}", {}) for each in item)
                continue
            yield f"{module.__name__}.{name}", parameters(item) if callable(item) else {}
            for member, value in inspect.getmembers(item) if inspect.isclass(item) else ():
                if not member.startswith("_"):
                    yield f"{name}.{member}", parameters(value) if callable(value) else {}


def help_of(*words):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([*words, "--help"])
    return text.getvalue()


def options():
    for command in re.findall(r"^    (\w\S*)", help_of(), re.M):
        for option in re.findall(r"(?<![\w-])--?[a-z][\w-]*", help_of(command).split("\n\n")[0]):
            yield f"ni1000 {command} {option}", {}


def surface():
    return dict([*python_names(), *options()])


if __name__ == "__main__":
    print(json.dumps(surface()))
