"""The files in a folder of data, and the classes that the names of files and folders give."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ni1000.spec.errors import InputError
from ni1000.support.text import some

SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_SPLIT = re.compile(
    r"(?:.*[-_. ])?(train|training|test|testing|val|valid|validation|dev|eval|holdout)"
    r"(?:[-_ ]?(?:set|data|images))?",
    re.IGNORECASE,
)
# A class and the mark of a take: idle-2 or idle (2), 02_idle, and Edge Impulse's idle.3ka9x0q.
_TAKES = [
    re.compile(r"(?P<name>.*?[^-_. (\d])[-_. (]*(?P<take>[0-9][-_0-9]{0,20})\)?"),
    re.compile(r"(?P<take>[0-9][-_0-9]{0,20})[-_. ]+(?P<name>\D.*)"),
    re.compile(r"(?P<name>[^.]*[^.\d])\.(?P<take>.+)"),
]


def files_below(folder: Path) -> list[Path]:
    """The files at any depth, as paths from the folder, sorted with 2 before 10."""
    return sorted((path.relative_to(folder) for path in _files(folder, ())), key=_natural)


def ending_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def folder_classes(files: Sequence[Path]) -> list[str] | None:
    """The name of the folder that each file is in, or None if there are no folders."""
    depths = {len(path.parts) > 1: path for path in files}
    if True in depths:
        refuse_splits({path.parts[0] for path in files if len(path.parts) > 1}, "folders")
    if len(depths) == 2:
        raise InputError(f"{depths[False]} is in no class's folder")
    if False in depths:
        return None
    if deeper := next((path for path in files if len(path.parts) > 2), None):
        raise InputError(f"{deeper} is in a folder within a folder: give the one with the classes")
    return [_as_class(path.parts[0]) for path in files]


def file_classes(files: Sequence[Path], known: Collection[str]) -> list[str]:
    """Each file's name as a class. Numbered takes, such as idle-1 and idle-2, are one class.

    For a model, a name need only begin or end with one of its ``known`` classes.
    """
    stems = [_as_class(Path(path.name.removesuffix(".gz")).stem) for path in files]
    if known:
        return [_known_class(stem, known) for stem in stems]
    for pattern in _TAKES:
        found = [pattern.fullmatch(stem) for stem in stems]
        names = [each["name"] if each else stem for each, stem in zip(found, stems, strict=True)]
        takes = defaultdict(list)
        for each in filter(None, found):
            takes[each["name"]].append(each["take"])
        if takes and len(set(names)) > 1 and all(map(_are_takes, takes.values())):
            return names
    return stems


def _are_takes(marks: list[str]) -> bool:
    """Whether these marks only count or date the files, unlike the sizes in ball-7 and ball-14."""
    if not all(mark.isdecimal() and len(mark) < 6 for mark in marks):
        return True
    numbers = sorted(map(int, marks))
    is_run = len(numbers) > 1 and numbers[-1] - numbers[0] <= len(numbers)
    return is_run or numbers[-1] <= len(numbers) + 1


def _known_class(stem: str, known: Collection[str]) -> str:
    """The longest of the model's classes that the name begins or ends with, or else the name."""
    edges = [found.start() for found in re.finditer(r"[-_. (]|(?<=\D)\d", stem)]
    parts = [
        stem,
        *(stem[:at] for at in edges),
        *(stem[at + 1 :] for at in edges if not stem[at].isdigit()),
    ]
    return max((part for part in parts if part in known), key=len, default=stem)


def are_sessions(folders: Sequence[str], stems: Sequence[str]) -> bool:
    """Whether the files' names are the classes, in numbered folders such as day1/idle.csv."""
    bare_folders, bare_stems = (
        {re.sub(r"[0-9]+", "", name) for name in each} for each in (folders, stems)
    )
    return len(bare_folders) == 1 < len(bare_stems) and 2 * len(set(stems)) <= len(stems)


def are_splits(names: Collection[str]) -> bool:
    """Whether these name the parts of a data set. A class may be "train" or "valid" by itself."""
    found = [_SPLIT.fullmatch(name) for name in names]
    return all(found) and len({each[1].lower() for each in found if each}) > 1


def refuse_splits(names: Collection[str], what: str) -> None:
    if are_splits(names):
        raise InputError(
            f"its {what} {some(sorted(names))} are splits of the data, and not classes: give one "
            "of them, with a folder or a column for the classes"
        )


def _as_class(name: str) -> str:
    if re.search("[\udc80-\udcff]", name):
        raise InputError(f"the name {name!a} is not in UTF-8")
    return unicodedata.normalize("NFC", name)  # macOS stores an accent as a separate character


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a symbolic link to a parent folder
        return
    for path in folder.iterdir():
        # An open workbook has a lock file beside it, whose name begins with "~$".
        if not (path.name.startswith((".", "~$")) or path.name.lower() in SYSTEM_FILES):
            yield from _files(path, (*above, real)) if path.is_dir() else [path]


def _natural(path: Path) -> list[str | int]:
    parts = re.split("([0-9]+)", str(path))
    return [*(int(part) if n % 2 else part for n, part in enumerate(parts)), -1, str(path)]
