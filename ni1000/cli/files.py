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
from ni1000.spec.presets import PRESETS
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

    A model of recordings gets their windows, and if there are labels, only those that have one.
    It refuses an output that is one of the data's files, which a folder or a name may only imply.
    """
    has_teacher = getattr(arguments, "teacher", None) is not None
    reading = Reading(
        labelled=labelled,
        part=part,
        label=arguments.label,
        ignore=tuple(arguments.ignore),
        keep=tuple(arguments.keep),
        header=arguments.header,
        decimal={"point": ".", "comma": ","}.get(arguments.decimal),
        colour=_may_be_rgb(teacher_shape)
        if has_teacher
        else getattr(arguments, "layers", None) is not None,
        recordings=getattr(arguments, "window_size", None) is not None,
        needs_no_labels=has_teacher or getattr(arguments, "anomaly", False),
        teacher_shape=teacher_shape,
    )
    if isinstance(like, Model):
        coding = like.front_end.coding
        shape, names = like.front_end.sample_shape, (*like.class_names, *more_classes)
        reading = replace(reading, categorical=frozenset(coding.categories), fills=bool(coding))
        if isinstance(like.front_end, Sensor):
            reading = replace(reading, recordings=True, sample_rate=like.front_end.sample_rate)
    elif like is not None:
        shape = (like.samples.channels,) if reading.recordings else like.samples.shape[1:]
        rate = like.samples.sample_rate if reading.recordings else 0
        reading = replace(reading, categorical=like.categorical, sample_rate=rate)
        names = distinct_names(like.labels)
    if like is not None:
        reading = replace(reading, sample_shape=shape, columns=like.columns, class_names=names)
    data = read_dataset(paths, reading)
    outputs = getattr(arguments, "outputs", [getattr(arguments, name, None) for name in OUTPUTS])
    check_outputs(outputs, data.sources)
    if isinstance(like, Model) and reading.recordings:
        with about(data.sources[0]):
            return in_windows(data, like)
    return data


def _may_be_rgb(shape: tuple[int | None, ...] | None) -> bool:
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
    is_named = preset is None or preset.lower() in (*PRESETS, "fit")
    return None if is_named else Path(preset or "")
