"""IDX files of unsigned bytes, the format of MNIST and EMNIST.

A file is the bytes 0, 0, 8, the number of dimensions, a big-endian 32-bit size for each, and
then the values in C order.
"""

import gzip
import math
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ni1000.data.dataset import about

# About twice the largest file that we need: EMNIST ByClass's 547 MB of training images.
MAX_BYTES = 2**30


def read_idx(path: Path, dimensions: int) -> NDArray[np.uint8]:
    """The read-only array in a plain or gzipped file. ``ValueError`` says what is wrong with it."""
    with path.open("rb") as file, about(path):
        # The name proves nothing: a browser may unpack a download and keep its ".gz".
        packed = file.peek(2).startswith(b"\x1f\x8b")
        try:
            return _read(gzip.GzipFile(fileobj=file) if packed else file, dimensions)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"it is damaged or cut short ({error})") from error


def _read(file: BufferedIOBase, dimensions: int) -> NDArray[np.uint8]:
    start = 4 + 4 * dimensions
    header = file.read(start)
    if len(header) < start or header[:4] != bytes([0, 0, 8, dimensions]):
        raise ValueError(f"it is not a {dimensions}-dimensional IDX file of unsigned bytes")
    shape = np.frombuffer(header[4:], ">u4").tolist()
    size = math.prod(shape)
    if size > MAX_BYTES:
        raise ValueError(f"its header gives {size:,} bytes of data, and the limit is {MAX_BYTES:,}")
    # Exactly one byte must be left here. Seeking unpacks a gzip stream without keeping it, so a
    # false header costs no memory.
    file.seek(start + size - 1)
    if (left := len(file.read(2))) != 1:
        amount = "more" if left else "fewer"
        raise ValueError(f"its header gives {size:,} bytes of data, but it holds {amount}")
    file.seek(start)
    return np.frombuffer(file.read(size), np.uint8).reshape(shape)
