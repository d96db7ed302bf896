"""Lines that begin with ``#``, ``%`` or ``//``."""

import logging
import re
from dataclasses import replace

from ni1000.data.reading import Reading
from ni1000.data.table.numbers import is_number
from ni1000.data.table.records import HEAD_LETTERS, cells_of, first_records, trimmed, usual_width
from ni1000.data.table.remarks import COMMENT, are_numbers
from ni1000.data.table.text import Page
from ni1000.support.text import some

log = logging.getLogger(__name__)


def without_comments(page: Page, delimiter: str, reading: Reading) -> Page:
    """The page with its comments made blank. A header or a label that begins like one is kept."""
    text = page.text
    if not any(mark in text for mark in ("#", "%", "//")) or not COMMENT.search(text):
        return page
    unmarked = replace(page, text=COMMENT.sub("", text[:HEAD_LETTERS]))
    records, _ = first_records(unmarked, delimiter)
    width, rows = usual_width(records), [row for row in records if row]
    begins_with_text = not are_numbers(rows, 1)[0]
    lacks_header = not rows or any(map(is_number, rows[0]))
    header = _marked_header(page, delimiter, width, reading) if lacks_header else None
    comments, quotes, counted = list[str](), 0, 0

    def blanked(line: re.Match[str]) -> str:
        nonlocal quotes, counted
        quotes, counted = quotes + text.count(page.quote, counted, line.start()), line.start()
        cells = cells_of(line[0], page, delimiter)
        fits = len(trimmed(cells)) <= width <= len(cells) or not rows
        has_label = begins_with_text and not re.match(r"(#+|%+|//) ", cells[0])
        if quotes % 2 or counted == header or (has_label and fits and width > 1):
            return line[0]
        comments.append(line[0].strip())
        counted = line.end()
        return ""

    bare = COMMENT.sub(blanked, text)
    if comments:
        log.warning("Note: skipping %d comment lines: %s", len(comments), some(comments))
    return replace(page, text=bare)


def _marked_header(page: Page, delimiter: str, width: int, reading: Reading) -> int | None:
    """The offset of the last comment above the samples that has a distinct name for each column."""
    found, end = None, 0
    for line in COMMENT.finditer(page.text, 0, HEAD_LETTERS):
        if page.text[end : line.start()].strip():
            break
        end, cells = line.end(), trimmed(cells_of(line[0], page, delimiter))
        names = cells[1:] if delimiter == " " and cells[0] in ("#", "%", "//") else cells
        are_words = reading.header or not any(is_number(name.lstrip("#%/ ")) for name in names)
        if are_words and len(set(names)) == len(names) == (width or len(names)):
            found = line.start()
    return None if reading.header is False else found
