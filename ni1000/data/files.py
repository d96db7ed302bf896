"""Which files the user's paths stand for, and the class that each has by its name or folder."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ni1000.data import arrays, idx, images, listing
from ni1000.data.foreign import refuse_foreign
from ni1000.data.source import about, first_bytes
from ni1000.spec.errors import InputError
from ni1000.support.text import some

log = logging.getLogger(__name__)

# In a folder, only images and files with these endings are read. A named file may have any.
ENDINGS = (
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".dat",
    ".data",
    ".log",
    ".arff",
    ".xlsx",
    ".npy",
    ".npz",
    ".wav",
)
_NOT_DATA = re.compile(r"readme|licen[cs]e", re.IGNORECASE)


@dataclass(frozen=True)
class Files:
    folder: Path | None  # if the user gave one folder; `names` are then paths from it
    names: list[Path]

    @classmethod
    def of(cls, given: Sequence[Path]) -> "Files":
        """The files of samples. A file of their labels is not one, even if it was given."""
        if len(given) == 1 and given[0].is_dir():
            found = cls(given[0], _data_files(given[0]))
        else:
            found = cls(None, [each for path in given for each in _named(path)])
            real = [path.resolve() for path in found.names if path.is_file()]
            if len(set(real)) < len(real):
                raise InputError("a data file is given twice")
        beside = set(map(_labels_beside, found.paths))
        pairs = zip(found.names, found.paths, strict=True)
        return cls(found.folder, [name for name, path in pairs if path not in beside])

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.names] if self.folder else self.names

    @property
    def place(self) -> Path:
        """What a message about all of the files names."""
        return self.folder or self.names[0]

    @property
    def sources(self) -> tuple[Path, ...]:
        return (*self.paths, *filter(None, map(_labels_beside, self.paths)))

    def refuse_splits(self) -> None:
        """Refuse a folder that holds train.csv and test.csv, say, as they would be mixed."""
        if self.folder:
            with about(self.folder):
                listing.refuse_splits({n.parts[0].partition(".")[0] for n in self.names}, "parts")

    def folder_classes(self, known: Collection[str]) -> list[str] | None:
        """The name of each file's folder, or None if the folders are not classes."""
        with about(self.place):
            if self.folder:
                return listing.folder_classes(self.names)
            folders = [path.absolute().parent.name for path in self.names]
            differ = len(set(folders)) > 1 and not listing.are_splits(set(folders))
            if differ or set(folders) <= set(known):
                return listing.folder_classes([Path(name, "file") for name in folders])
        return None

    def classes(self, known: Collection[str], needed: bool) -> list[str] | None:
        """Each file's class by its folder's name or its own. The model has the ``known`` ones.

        Other names count as classes only if labels are ``needed`` and there are several files.
        """
        folders = self.folder_classes(known)
        with about(self.place):
            own = listing.file_classes(self.names, known)
        names = own if not folders or listing.are_sessions(folders, own) else folders
        is_plain = needed and len(names) > 1 and not listing.are_splits(set(names))
        return names if is_plain or set(names) <= set(known) else None


def _named(path: Path) -> list[Path]:
    return [path / each for each in _data_files(path)] if path.is_dir() else [path]


def _data_files(folder: Path) -> list[Path]:
    """A folder's images, or else its tables and arrays."""
    files = listing.files_below(folder)
    pictures = [path for path in files if path.suffix.lower() in images.ENDINGS]
    others = [p for p in files if listing.ending_of(p) in ENDINGS and not _NOT_DATA.match(p.name)]
    # Recordings often have a list of their files beside them.
    others = [path for path in others if listing.ending_of(path) == ".wav"] or others
    # Images often have a text file each, and tables a plot or two.
    chosen, what = (others, "data") if len(others) > 2 * len(pictures) else (pictures, "images")
    if not chosen:
        for path in (folder / name for name in files[:1]):
            with about(path):
                refuse_foreign(path, first_bytes(path))
        endings = ", ".join(ENDINGS)
        raise InputError(
            f"{folder}: it is a folder with no images, and no file that ends in {endings}"
        )
    if rest := sorted(map(str, set(files) - set(chosen))):
        log.warning("Note: %d files are not %s, so are left out: %s", len(rest), what, some(rest))
    return chosen


def _labels_beside(path: Path) -> Path | None:
    if listing.ending_of(path) == ".npy":
        return arrays.labels_beside(path)
    return idx.labels_beside(path) if idx.may_be_idx(path, first_bytes(path)) else None
