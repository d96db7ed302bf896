"""Whole files: written all or nothing, and ``.npz`` archives read without pickle."""

import errno
import math
import os
import secrets
import shutil
import zipfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

# Of a file's contents, unpacked: about twice EMNIST ByClass's 547 MB of training images.
MAX_BYTES = 2**30


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"its data are too large: the limit is {MAX_BYTES:,} bytes, unpacked")


def real_path(path: Path) -> Path:
    """``path.resolve()``, which in Python 3.11 raises ``RuntimeError`` at a loop of links."""
    return Path(os.path.realpath(path))


def check_writable(path: Path) -> None:
    """Fail now, before long work, if ``write_atomically`` would."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    folder = next(parent for parent in real_path(path).parents if parent.exists())
    if not folder.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(folder))
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file that replaces ``path`` once it is complete. A failure leaves ``path`` as it was."""
    check_writable(path)
    if _is_stream(path):
        with path.open("ab") as file:
            yield file
        return
    path = real_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """Whether this is a device, a pipe or our standard output, none of which may be replaced."""
    output = Path("/dev/stdout")
    return path.exists() and (not path.is_file() or (output.exists() and path.samefile(output)))


def read_npz(path: Path, only: Container[str] | None = None) -> dict[str, NDArray[Any]]:
    """The arrays of an archive. Those not in ``only`` are left unread, and come back empty.

    ``ValueError`` says why the contents cannot be read.
    """
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                wanted = [name for name in archive.files if only is None or name in only]
                assert archive.zip is not None
                size = sum(_unpacked_size(archive.zip, name) for name in wanted)
                if size <= MAX_BYTES:
                    arrays = {name: np.asarray(archive[name]) for name in wanted}
                    return {name: arrays.get(name, np.zeros(0)) for name in archive.files}
        # Damage surfaces as a dozen unrelated types, from zipfile, zlib, tokenize and NumPy.
        except Exception as error:
            if "allow_pickle" in str(error):
                raise ValueError(
                    f"{path} holds Python objects, which are unsafe to load: "
                    "save numbers, and text as array.astype(str)"
                ) from error
            raise ValueError(f"{path} is damaged or not an .npz file ({error})") from error
    raise ValueError(f"{path} claims {size:,} bytes of arrays, and the limit is {MAX_BYTES:,}")


def _unpacked_size(archive: zipfile.ZipFile, name: str) -> int:
    """The larger of what the archive and the array's own header say, as either may be false."""
    member = archive.getinfo(name if name in archive.namelist() else f"{name}.npy")
    with archive.open(member) as file:
        if not member.filename.endswith(".npy"):
            return member.file_size
        if np.lib.format.read_magic(file) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    return max(member.file_size, math.prod(shape) * max(dtype.itemsize, 1))
