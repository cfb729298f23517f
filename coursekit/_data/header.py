"""Where a file's data starts, and which line above it is the header.

A damaged first row must not pass for a title or a header. So any line that might be a row counts
as one, and is then either read or reported.
"""

from itertools import islice, pairwise

from coursekit._data.cells import MISSING, fold, is_number, n_numbers
from coursekit._data.table import LABEL_NAMES, NO_HEADER, Rows

_SAMPLE = 200  # rows
_MOST_HEADINGS = 3  # full lines of words above a table of numbers: a title, names and units


def find_start(rows: Rows, width: int, separator: str) -> tuple[int, int]:
    """The first line of data, and that of the header above it or NO_HEADER."""
    full = {n: row for n, row in rows.items() if len(row) == width and any(map(is_number, row))}
    wide = {n: row for n, row in rows.items() if len(row) == width}
    if 2 * len(full) < sum(map(_is_filled, wide.values())) - _MOST_HEADINGS or not full:
        return _start_of_words(wide)
    top, *below = full
    named = top if _heads_labels(full[top], [full[n] for n in below]) else None
    full.pop(named or NO_HEADER, None)
    sure = next((n for n, cells in full.items() if n_numbers(cells) >= 2), min(full))
    body = _Body(list(islice((cells for n, cells in full.items() if n >= sure), _SAMPLE)))

    first, header = sure, NO_HEADER
    for n, cells in rows.items():
        if n >= sure:
            break
        if n == named:
            first, header = sure, n
        elif body.might_hold(cells, separator, under_a_header=bool(header)):
            first = min(first, n)
        elif body.is_headed_by(cells, under_a_header=bool(header)):
            first, header = sure, n  # what stands above a header is a title
    return first, header


def _is_filled(cells: list[str]) -> bool:
    return 2 * cells.count("") < len(cells)


def _start_of_words(rows: Rows) -> tuple[int, int]:
    """The same where numbers are too few to go by. A header's words seldom come again below it."""
    top = next((n for n, cells in rows.items() if _is_filled(cells)), min(rows))
    below = [n for n in rows if n > top]
    again = [any(rows[n][i] == name for n in below) for i, name in enumerate(rows[top])]
    return (top + 1, top) if below and 2 * sum(again) < len(again) else (top, NO_HEADER)


def _heads_labels(top: list[str], below: list[list[str]]) -> bool:
    """Whether a line has a word like "class" above two other values, as "450,650,class" does."""
    return any(
        len(found := {fold(row[i]) for row in below}) == 2 and not found & {"", fold(cell)}
        for i, cell in enumerate(top)
        if fold(cell) in LABEL_NAMES - {"y"}  # which may mean yes
    )


class _Body:
    """What the rows that are surely data look like, to judge the lines above them by."""

    def __init__(self, rows: list[list[str]]) -> None:
        columns = list(zip(*rows, strict=True))
        values = [{*map(fold, column)} - {""} for column in columns]
        self.width = len(columns)
        # A column that is mostly empty, such as a sum beside the table, says nothing of a line.
        self.regular = [i for i, column in enumerate(columns) if 2 * column.count("") < len(rows)]
        self.numeric = [i for i in self.regular if 2 * n_numbers(columns[i]) > len(rows)]
        self.classes = {i: values[i] for i in self.regular if len(values[i]) <= 2}
        self.labels = set().union(*self.classes.values())
        self.seen = set().union(*values)

    def might_hold(self, cells: list[str], separator: str, under_a_header: bool) -> bool:
        """Whether a line might be one of these rows, however damaged."""
        filled = [cell for cell in cells if cell]
        if all(is_number(cell) or fold(cell) in self.labels | MISSING for cell in filled):
            return True
        if len(cells) == self.width:
            return self._fits(cells, separator, under_a_header)
        if under_a_header and n_numbers(cells):
            return True
        # Two values make a row. Between spaces they must be neighbours, unlike a title's numbers.
        values = [is_number(cell) or fold(cell) in self.seen | MISSING for cell in filled]
        two = any(a and b for a, b in pairwise(values)) if separator == " " else sum(values) >= 2
        if two and n_numbers(cells):
            return True
        # Fewer names than values: the rows may have been cut at their decimal commas.
        too_few_names = 3 <= len(filled) == len(cells) < self.width and separator != " "
        return too_few_names and not under_a_header

    def _fits(self, cells: list[str], separator: str, under_a_header: bool) -> bool:
        """The same, for a line with the right number of cells."""
        regular = [cells[i] for i in self.regular]
        if under_a_header and n_numbers(regular):
            return True
        lacks_all = all(fold(cells[i]) in MISSING for i in self.numeric)
        if under_a_header and lacks_all:  # words, and a gap for each number
            return True
        if all(regular) and n_numbers(regular[:1] if separator == " " else regular):
            return True
        measured = [cells[i] for i in self.numeric if cells[i]]
        if sum(is_number(cell) or fold(cell) in MISSING for cell in measured) >= 2:
            return True
        if not any(fold(cells[i]) in found for i, found in self.classes.items()):
            return False
        # A column may be called after one of its classes, if the measurements have names too.
        names = [cells[i] for i in self.numeric if i or cells[i]]
        words = {name for name in names if name[:1].isalpha() and fold(name) not in MISSING}
        return under_a_header or not 2 <= len(words) == len(names)

    def is_headed_by(self, cells: list[str], under_a_header: bool) -> bool:
        """Whether a line names enough columns: half, or all but one to replace another header."""
        if len(cells) != self.width:
            return False
        names = [cells[i] for i in self.regular if cells[i]]
        enough = len(self.regular) - 1 if under_a_header else len(self.regular) / 2
        return len(names) >= max(min(2, self.width), enough) and not n_numbers(names)
