"""The files that a command reads and writes."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Dataset, Reading
from ni1000.data.recordings import in_windows
from ni1000.data.source import about
from ni1000.golden.front_end.recordings import distinct_names
from ni1000.golden.front_end.sensor import Sensor
from ni1000.golden.model import Model
from ni1000.spec.errors import InputError
from ni1000.spec.presets import FIT, PRESETS
from ni1000.support.files import check_writable, real_path

OUTPUTS = ("output", "trace", "waves", "report")  # the options that name a file to write


def read(
    paths: Path | Sequence[Path],
    arguments: Namespace,
    like: Model | Dataset | None,
    labelled: bool | None,
    part: str,
    more_classes: Sequence[str] = (),
    teacher_shape: tuple[int | None, ...] | None = None,
) -> Dataset:
    """Read data with the command's options, matching the columns of ``like`` if given.

    ``labelled`` and ``part`` are as in ``Reading``. A model of recordings gets their windows, and
    if there are labels, only those that have one. The command's outputs are checked again here,
    as only reading shows which files a folder holds, or which file has an array's labels.
    """
    has_teacher = getattr(arguments, "teacher", None) is not None
    has_layers = getattr(arguments, "layers", None) is not None
    reading = Reading(
        labelled=labelled,
        part=part,
        label=arguments.label,
        ignore=tuple(arguments.ignore),
        keep=tuple(arguments.keep),
        header=arguments.header,
        decimal={"point": ".", "comma": ","}.get(arguments.decimal),
        colour=_may_be_rgb(teacher_shape) if has_teacher else has_layers,
        recordings=getattr(arguments, "window_size", None) is not None,
        needs_no_labels=has_teacher or getattr(arguments, "anomaly", False),
        teacher_shape=teacher_shape,
    )
    if isinstance(like, Model):
        reading = _like_model(reading, like, more_classes)
    elif like is not None:
        reading = _like_data(reading, like)
    data = read_dataset(paths, reading)
    outputs = getattr(arguments, "outputs", [getattr(arguments, name, None) for name in OUTPUTS])
    check_outputs(outputs, data.sources)
    if isinstance(like, Model) and reading.recordings:
        with about(data.sources[0]):
            return in_windows(data, like)
    return data


def _like_model(reading: Reading, model: Model, more_classes: Sequence[str]) -> Reading:
    """Expect the samples that the model takes."""
    front_end = model.front_end
    if isinstance(front_end, Sensor):
        reading = replace(reading, recordings=True, sample_rate=front_end.sample_rate)
    return replace(
        reading,
        sample_shape=front_end.sample_shape,
        columns=model.columns,
        class_names=(*model.class_names, *more_classes),
        categorical=frozenset(front_end.coding.categories),
        fills=bool(front_end.coding),
    )


def _like_data(reading: Reading, data: Dataset) -> Reading:
    """Expect samples like those of the training data, as a hold-out must have."""
    return replace(
        reading,
        sample_shape=(data.samples.channels,) if reading.recordings else data.samples.shape[1:],
        sample_rate=data.samples.sample_rate if reading.recordings else 0,
        columns=data.columns,
        class_names=distinct_names(data.labels),
        categorical=data.categorical,
    )


def _may_be_rgb(shape: tuple[int | None, ...] | None) -> bool:
    """Whether a teacher's input of this shape could be an image with three channels."""
    if not shape or len(shape) > 1:
        return not shape or 3 in (shape[0], shape[-1])
    return (shape[0] or 3) % 3 == 0


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy another file."""
    if not any(outputs):
        return
    taken = {real_path(path) for path in filter(None, inputs)}
    for path in filter(None, outputs):
        if real_path(path) in taken:
            raise InputError(f"{path} is already one of this command's files: choose another name")
        check_writable(path)
        taken.add(real_path(path))


def preset_file(preset: str | None) -> Path | None:
    """The TOML file that ``--preset`` names, if it names one."""
    is_named = preset is None or preset.lower() in (*PRESETS, FIT)
    return None if is_named else Path(preset or "")
