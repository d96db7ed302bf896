"""``.npz`` archives and ``.npy`` files, read without pickle and within a limit."""

import math
import sys
import zipfile
from collections.abc import Container
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ni1000.spec.errors import InputError

# The limit on a file's unpacked contents: about twice EMNIST ByClass's 547 MB of training images.
MAX_BYTES = 2**30


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"its data are too large, at {size:,} bytes or more: the limit is {MAX_BYTES:,} bytes, "
            "unpacked"
        )


def read_npz(path: Path, only: Container[str] | None = None) -> dict[str, NDArray[Any]]:
    """The arrays of an archive. Those not in ``only`` are left unread, and come back empty.

    ``InputError`` says why the contents cannot be read.
    """
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                wanted = [name for name in archive.files if only is None or name in only]
                assert archive.zip is not None
                size = sum(_unpacked_size(archive.zip, name) for name in wanted)
                if size <= MAX_BYTES:
                    arrays = {name: _checked(np.asarray(archive[name])) for name in wanted}
                    return {name: arrays.get(name, np.zeros(0)) for name in archive.files}
        # zipfile, zlib, tokenize and NumPy raise a dozen unrelated types for a damaged file.
        except Exception as error:
            raise _explained(error, path, ".npz") from error
    raise InputError(f"{path} claims {size:,} bytes of arrays, and the limit is {MAX_BYTES:,}")


def read_npy(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        try:
            if (size := _claimed_size(file)) <= MAX_BYTES:
                file.seek(0)
                return _checked(np.lib.format.read_array(file, allow_pickle=False))
        except Exception as error:
            raise _explained(error, path, ".npy") from error
    raise InputError(f"{path} claims {size:,} bytes of values, and the limit is {MAX_BYTES:,}")


def _explained(error: Exception, path: Path, kind: str) -> InputError:
    if "allow_pickle" in str(error):
        return InputError(
            f"{path} holds Python objects, which are unsafe to load: "
            "save numbers, and text as array.astype(str)"
        )
    return InputError(f"{path} is damaged or not an {kind} file ({error!s:.200})")


def _checked(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy loads any 32 bits as a character, and fails only when the text is used."""
    if array.dtype.kind == "U":
        codes = np.frombuffer(array.tobytes(), f"{array.dtype.byteorder}u4")
        if codes.max(initial=0) > sys.maxunicode:
            raise InputError("it holds text that is not Unicode")
    return array


def _unpacked_size(archive: zipfile.ZipFile, name: str) -> int:
    """The larger of what the archive and the array's own header say, as either may be false."""
    member = archive.getinfo(name if name in archive.namelist() else f"{name}.npy")
    with archive.open(member) as file:
        if not member.filename.endswith(".npy"):
            return member.file_size
        return max(member.file_size, _claimed_size(file))


def _claimed_size(file: IO[bytes]) -> int:
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    return math.prod(shape) * max(dtype.itemsize, 1)
