"""The options for reading data, and the result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ni1000.golden.front_end.columns import Columns

# Gives each file's class by its name or its folder's, or None. It raises if the layout is wrong for
# that, so it is called only if no column holds the labels.
Classes = Callable[[], list[str] | None]


@dataclass(frozen=True, kw_only=True)
class Reading:
    labelled: bool | None = None  # True needs labels, False ignores them, None takes any
    part: str = "train"  # which to take of an archive that has x_train, x_test and so on
    colour: bool = False  # whether image files keep their colours, if no sample_shape decides
    recordings: bool = False  # whether a file's rows are consecutive readings
    needs_no_labels: bool = False  # labels are optional, as with --anomaly or --teacher
    teacher_shape: tuple[int | None, ...] | None = None  # of a sample; None where any size will do
    # What the model expects. These keep their defaults for training data.
    sample_shape: tuple[int, ...] | None = None
    columns: Columns = field(default_factory=Columns)
    class_names: tuple[str, ...] = ()
    categorical: frozenset[int] = frozenset()  # which of its columns hold categories, by place
    fills: bool = True  # whether it takes missing values
    sample_rate: int = 0  # of its recordings, if it is known
    # The user's options for a table. None means that it is detected from the file.
    label: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    header: bool | None = None
    decimal: str | None = None

    @property
    def teacher_sizes(self) -> list[int]:
        """The sizes above 1 in the teacher's input. There are none if any size is unknown."""
        sizes = self.teacher_shape or ()
        return [] if None in sizes else [size for size in sizes if size and size > 1]

    @property
    def teacher_columns(self) -> int | None:
        """How many columns of a table the teacher takes."""
        sizes = self.teacher_sizes
        if not sizes:
            return None
        return (min(sizes) if sizes[1:] else 1) if self.recordings else math.prod(sizes)

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        """What image files are resized to: grey rows and columns, and perhaps 3 for RGB."""
        if self.sample_shape is not None:
            return self.sample_shape
        match self.teacher_sizes:
            case [height, width, 3] | [3, height, width]:
                return height, width, 3
            case [height, width]:
                return height, width
        return None


@dataclass(frozen=True, eq=False)
class Dataset:
    # An array; a data frame with no names, for a table that has categories; or recordings, which
    # each have one label or one for each reading; or a model's windows of those.
    samples: Any
    labels: Any
    columns: Columns = field(default_factory=Columns)
    categorical: frozenset[int] = frozenset()
    files: tuple[str, ...] = ()  # each sample's, for images, recordings or several files
    sources: tuple[Path, ...] = ()  # every file that belongs to the data

    @property
    def pair(self) -> tuple[Any, Any]:
        assert self.labels is not None
        return self.samples, self.labels
