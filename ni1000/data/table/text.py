"""A table's file as delimited text, whatever its format. Its rows keep their numbers."""

import csv
import io
import logging
import re
import warnings
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ni1000.data.foreign import refuse_foreign
from ni1000.data.source import ZIP
from ni1000.spec.errors import InputError
from ni1000.support.npz import check_size
from ni1000.support.text import some

log = logging.getLogger(__name__)

MAX_ROWS = 10_000_000
MAX_WORKBOOK_CELLS = 10_000_000

_ARFF = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)


@dataclass(frozen=True)
class Page:
    text: str
    # What the format settles. None is for ``head`` to detect.
    delimiter: str | None = None
    header: bool | None = None
    decimal: str | None = None
    quote: str = '"'
    escape: str | None = None

    def dialect(self, delimiter: str) -> dict[str, Any]:
        """The keywords that the ``csv`` module and pandas both take."""
        quoting = {"quotechar": self.quote, "escapechar": self.escape}
        return {"delimiter": delimiter, "skipinitialspace": True, **quoting}


def read_page(path: Path, contents: bytes) -> Page:
    is_zip = contents.startswith(ZIP)
    if is_zip and (b"xl/workbook.xml" in contents or path.suffix.lower() in (".xlsx", ".xlsm")):
        return Page(_workbook_text(contents), ",")
    refuse_foreign(path, contents)
    lines = max(contents.count(b"\n"), contents.count(b"\r"))
    if lines > MAX_ROWS:
        raise InputError(f"it has {lines:,} lines, and the limit is {MAX_ROWS:,}")
    text = _decode(contents)
    return _arff_page(text) if _ARFF.match(text) else Page(text)


def _decode(contents: bytes) -> str:
    advice = "save it as CSV in UTF-8"
    if b"\0" in contents:  # pandas would end a cell there
        raise InputError(
            f"it has zero bytes, so is UTF-16 or no table at all: {advice}, "
            "or give an .npz file or a folder of images"
        )
    try:
        return contents.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = contents.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not in UTF-8: {advice}") from error


def _arff_page(text: str) -> Page:
    """SciPy reads the names. The rows are CSV, and SciPy would refuse text that is not ASCII."""
    from scipy.io import arff

    data = re.search(r"(?im)^\s*@data\b[^\r\n]*", text)
    if data is None:
        raise InputError("it is an ARFF file with no @data")
    above, rows = text[: data.end()], text[data.end() :]
    if re.search(r"(?m)^\s*\{", rows):
        raise InputError("it is a sparse ARFF file, which ni1000 does not read: save it in full")
    declared = re.findall(r"(?im)^\s*(@attribute\s[^\r\n]*)", above)
    header = "\n".join(re.sub(r"(?i)\sstring\s*$", " numeric", line) for line in declared)
    try:
        names = arff.loadarff(io.StringIO(f"@relation r\n{header}\n@data\n"))[1].names()
    except Exception as error:  # SciPy raises many types for a bad header
        raise InputError(f"its ARFF header cannot be read: {error}") from error
    quote = "'" if re.search(r"(?m)(^|,) *'", rows) else '"'
    rows = re.sub(r"""(?m)[ \t]*%[^'"\r\n]*(?![^\r\n])""", "", rows)  # comments
    delimiter = next((each for each in ",\t" if each in rows), " ")
    page, first = Page("", delimiter, True, ".", quote, "\\"), io.StringIO()
    writer = csv.writer(first, lineterminator="", **page.dialect(delimiter))
    writer.writerow(name.strip('"') for name in names)
    # Make "?" an empty cell, so that it is never a class.
    rows = re.sub(rf"(?<![^{delimiter}\n]) *\?(?= *(?![^{delimiter}\r\n]))", quote * 2, rows)
    return replace(page, text="\n" * above.count("\n") + first.getvalue() + rows)


def _workbook_text(contents: bytes) -> str:
    """The first sheet that has any cell, with the values that its formulas last gave."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and the like
            book = openpyxl.load_workbook(io.BytesIO(contents), read_only=True, data_only=True)
            for sheet in sorted(book.worksheets, key=lambda each: each.sheet_state != "visible"):
                if (text := _sheet_text(sheet)).strip(",\n"):
                    break
    except InputError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise many types
        raise InputError(f"it is a damaged .xlsx workbook ({error})") from error
    if others := [name for name in book.sheetnames if name != sheet.title]:
        log.warning("Note: only the sheet %r is read, and not %s", sheet.title, some(others))
    return text


def _sheet_text(sheet: Any) -> str:
    sheet.reset_dimensions()  # some programs write them wrongly
    rows, width = [], 0
    for row in sheet.iter_rows(values_only=True):
        rows.append(row)
        if len(rows) * (width := max(width, len(row), 1)) > MAX_WORKBOOK_CELLS:
            raise InputError(f"its sheet is too large: the limit is {MAX_WORKBOOK_CELLS:,} cells")
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([*row, *[None] * (max(width, 2) - len(row))] for row in rows)
    return text.getvalue()
