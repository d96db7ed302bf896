"""Reading a data file's bytes within the limit on its size, and naming the file in errors."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ni1000.spec.errors import InputError
from ni1000.support.npz import check_size

BLOCK = 1 << 20
GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"  # as .npz archives and .xlsx workbooks begin


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Put the file's name in front of the message of any ``InputError``."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def first_bytes(path: Path) -> bytes:
    """The start of a file as it is stored. Nothing for a pipe, which can be read only once."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(512)


def unpacked(path: Path) -> bytes:
    """The contents of a plain or gzipped file, or of a pipe."""
    check_size(path.stat().st_size)
    blocks: list[bytes] = []
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            check_size(BLOCK * len(blocks) + len(block))
            blocks.append(block)
    contents = b"".join(blocks)
    # Go by the contents, not the name: a browser may unpack a download and keep its ".gz".
    if not contents.startswith(GZIP):
        return contents
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(contents)) as file:
            # The size in the trailer may be false, so first unpack without keeping anything.
            while file.read(BLOCK):
                check_size(file.tell())
            file.seek(0)
            return file.read()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"it is damaged or cut short ({error})") from error
