"""IDX files of unsigned bytes, the format of MNIST and EMNIST.

A file is the bytes 0, 0, 8, the number of dimensions, a big-endian 32-bit size for each, and
then the values in C order.
"""

import math
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ni1000.data.source import GZIP, about, unpacked
from ni1000.spec.errors import InputError
from ni1000.support.npz import check_size

_ANY_IDX = re.compile(rb"\x00\x00[\x08-\x0e][\x01-\x04]")


def is_idx(contents: bytes) -> bool:
    return _ANY_IDX.match(contents) is not None


def may_be_idx(path: Path, start: bytes) -> bool:
    """Whether a file that begins so is IDX, or is gzipped and named as IDX files are."""
    return is_idx(start) or (start.startswith(GZIP) and "ubyte" in path.name)


def read_idx(path: Path, dimensions: int) -> NDArray[np.uint8]:
    """The read-only array in a plain or gzipped file. ``InputError`` says what is wrong with it."""
    with about(path):
        return _parse(unpacked(path), dimensions)


def parse_images(contents: bytes) -> NDArray[np.uint8]:
    if contents[3] == 1:
        raise InputError("this IDX file holds labels: give the file of images beside it")
    return _parse(contents, contents[3])


def labels_beside(images: Path) -> Path | None:
    """The file of these images' labels, by MNIST's naming scheme, gzipped or not."""
    name = re.sub(r"idx\d", "idx1", images.name.removesuffix(".gz").replace("images", "labels"))
    paths = (images.with_name(name + ending) for ending in ("", ".gz"))
    return next((path for path in paths if path != images and path.is_file()), None)


def _parse(contents: bytes, dimensions: int) -> NDArray[np.uint8]:
    start = 4 + 4 * dimensions
    if len(contents) < start or contents[:4] != bytes([0, 0, 8, dimensions]):
        raise InputError(f"it is not a {dimensions}-dimensional IDX file of unsigned bytes")
    shape = np.frombuffer(contents[4:start], ">u4").tolist()
    check_size(math.prod(filter(None, shape)))  # NumPy refuses a huge shape, even if it is empty
    size = math.prod(shape)
    if len(contents) - start != size:
        amount = "more" if len(contents) - start > size else "fewer"
        raise InputError(f"its header gives {size:,} bytes of data, but it holds {amount}")
    return np.frombuffer(contents, np.uint8, offset=start).reshape(shape)
