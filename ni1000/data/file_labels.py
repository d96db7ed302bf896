"""Labels from the names of files or folders."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.labels import from_text
from ni1000.support.text import some

log = logging.getLogger(__name__)


def labels_by_file(classes: list[str], sizes: Sequence[int]) -> NDArray[Any]:
    """Each sample's label, from each file's class and its number of samples."""
    distinct = some(list(dict.fromkeys(classes)))
    log.warning("Note: the labels are the names of the files or folders: %s", distinct)
    return np.repeat(from_text(classes), sizes)
