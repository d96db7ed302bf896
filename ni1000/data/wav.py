"""WAV files, on the scale of 16-bit samples whatever their own depth."""

import io
import logging
import struct
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.data.reading import Reading
from ni1000.golden.front_end.recordings import Recordings
from ni1000.golden.front_end.samples import as_samples
from ni1000.spec.errors import InputError
from ni1000.support.npz import check_size

log = logging.getLogger(__name__)

FULL_SCALE = 1 << 15
SINGLE = 1e30  # a smaller value still fits single precision when it is scaled


def is_wav(contents: bytes) -> bool:
    return contents[:4] in (b"RIFF", b"RIFX", b"RF64") and contents[8:12] == b"WAVE"


def read_wav(path: Path, contents: bytes, reading: Reading) -> Recordings:
    from scipy.io import wavfile  # it is slow to import

    if not reading.recordings:
        if reading.sample_shape is None:
            raise InputError("it is a WAV recording: give --window-size, the readings in a sample")
        raise InputError("it is a WAV recording, but the model was trained with no --window-size")
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            rate, values = wavfile.read(io.BytesIO(contents))
        # For a broken header, SciPy raises whatever its first use of the bad field does.
        except (ValueError, struct.error, ArithmeticError, TypeError, UnboundLocalError) as error:
            raise InputError(
                f"it is damaged, or neither PCM nor floating point: save it as 16-bit PCM ({error})"
            ) from error
    if any("EOF" in str(each.message) for each in caught or ()):
        log.warning("Note: %s is shorter than its header says, so may have been cut", path)
    values = _on_scale(values)
    return Recordings([as_samples(values if values.ndim == 2 else values[:, None])], rate)


def _on_scale(values: NDArray[Any]) -> NDArray[Any]:
    """The values on the scale of 16 bits, in the smallest type that holds them exactly.

    SciPy puts a sample's bits at the top of its integer. Only 8-bit samples are unsigned.
    """
    kind, size = values.dtype.kind, values.itemsize
    if kind == "f":
        is_single = size == 4 and -SINGLE < values.min(initial=0) <= values.max(initial=0) < SINGLE
    else:
        is_single = size == 4 and not np.bitwise_or.reduce(values, axis=None) & 0xFF
    wanted = np.dtype(np.int16 if size <= 2 else np.float32 if is_single else np.float64)
    check_size(values.size * wanted.itemsize)
    if size == 2:
        return values
    scaled: NDArray[Any] = values.astype(wanted)
    if kind == "u":
        scaled -= 128
    scaled *= 256 if kind == "u" else FULL_SCALE if kind == "f" else 256.0 ** (2 - size)
    return scaled
