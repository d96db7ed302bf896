"""Files that are written all or nothing, and write errors that say where they happened."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

# The errors of a write to an open file. Python gives them no file name.
WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
PROBE_BYTES = 1 << 16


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
        with naming(path), path.open("ab") as file:
            yield file
        return
    target = real_path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(8)}.part")
    with naming(path, hidden=partial), ExitStack() as cleanup:
        cleanup.callback(partial.unlink, missing_ok=True)
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Blame ``folder`` if a write fails and names no file, or if its disk is full at the end.

    On a full disk, another program may leave a short file and say nothing, or fail for what looks
    like another reason.
    """
    with naming(folder):
        try:
            yield
        except Exception as error:
            if not (isinstance(error, OSError) and error.errno in WRITE_ERRORS):
                _check_space(folder)
            raise
        _check_space(folder)


def _check_space(folder: Path) -> None:
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(PROBE_BYTES))
    except OSError as error:
        if error.errno in WRITE_ERRORS:
            raise OSError(error.errno, error.strerror, str(folder)) from error


@contextmanager
def naming(path: Path, hidden: Path | None = None) -> Iterator[None]:
    """Put ``path`` in a write error that names no file, and in any error about ``hidden``."""
    try:
        yield
    except OSError as error:
        if hidden and error.filename == str(hidden):
            raise OSError(error.errno, error.strerror, str(path)) from error
        if error.errno in WRITE_ERRORS and (error.filename2 or not error.filename):
            # A copy that fails names its source first.
            raise OSError(error.errno, error.strerror, error.filename2 or str(path)) from error
        raise


def _is_stream(path: Path) -> bool:
    """Whether this is a device, a pipe or our standard output, none of which may be replaced."""
    output = Path("/dev/stdout")
    return path.exists() and (not path.is_file() or (output.exists() and path.samefile(output)))
