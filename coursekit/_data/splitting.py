"""Cutting lines of text into rows of cells, however they were saved, without losing a row."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from coursekit._data.cells import is_number, n_numbers
from coursekit._data.table import WORKBOOK, Lines, Numbering, Rows, fault

SEPARATORS = "\t;,| "  # a tie goes to the earlier
# A line that starts with # is a comment, unless that is a spreadsheet's #N/A, #DIV/0! or ####.
COMMENT = re.compile(r'\s*"?#(?!N/A|NV\b|[A-Z/0]+[!?]|#+\s*[,;\t]\s*[-\d])')
TAG = re.compile(r'\s*"?#\w')  # as in #1042 or #ff8800, which may be a row's name instead

_REMARK = re.compile(r"(?<=\d)\s+#[ a-z].*")  # after the last number of a row
_BRACKETED = re.compile(r"\s*[\[{(].*\d.*[\]})][,;]?\s*")
_SAMPLE = 200  # lines


def comments_among(lines: Lines) -> set[int]:
    """The lines that start with #, except in a file whose rows are all numbered like #1042."""
    comments = {n for n, line in lines.items() if COMMENT.match(line)}
    tagged = {n for n in comments if TAG.match(lines[n])}

    def hold_a_table(which: Iterable[int]) -> bool:
        return sum(_votes([lines[n] for n in sorted(which)], least=2).values()) >= 2

    if hold_a_table(tagged) and not hold_a_table(lines.keys() - comments):
        return comments - tagged
    return comments


def find_separator(path: Path, lines: list[str]) -> str:
    """Each line votes on its own, so a damaged one is outvoted, and changes no other."""
    sample = lines[:: len(lines) // _SAMPLE + 1]
    bracketed = [line for line in sample if _BRACKETED.fullmatch(_REMARK.sub("", line))]
    if 2 * len(bracketed) > len(sample):
        remedy = "Save a plain table, as numpy.savetxt does, or delete the brackets."
        raise fault(path, f"its rows are in brackets, like a printed list. {remedy}")
    if separator := _between_words(sample):
        return separator
    votes = _votes(lines, least=2)
    if votes.total() < 2:  # one feature, and labels that are words
        votes = _votes(lines, least=1)
    if not votes:
        return ","
    separator, _ = max(votes, key=lambda vote: (votes[vote], -SEPARATORS.index(vote[0])))
    return " " if separator == "\t" and _only_lined_up(sample) else separator


def _between_words(lines: list[str]) -> str | None:
    """The separator of a table whose rows mostly hold no number, if this is one."""
    if 2 * sum(map(_shows_its_separator, lines)) >= len(lines):
        return None
    widths = {mark: width_of_words([_split(line, mark) for line in lines]) for mark in "\t;,|"}
    best = max(widths, key=widths.__getitem__)
    return best if widths[best] > 1 else None


def _shows_its_separator(line: str) -> bool:
    """Whether a line sets a number apart. Between spaces, one alone may be part of a name."""
    separator = _separator_of(line)
    numbers = [cell for cell in _readings(line, separator)[0] if is_number(cell)]
    return len(numbers) > 1 or any(separator != " " or "," in cell for cell in numbers)


def width_of_words(rows: Collection[list[str]]) -> int:
    """The length of the rows that hold no number, if most rows are such and of one length, or 0."""
    widths = Counter(len(cells) for cells in rows if not any(map(is_number, cells)))
    return next((width for width, n in widths.items() if n > 1 and 2 * n > len(rows)), 0)


def _votes(lines: list[str], least: int) -> Counter[tuple[str, int]]:
    """How many of a sample of lines have each separator and length, among those with numbers."""
    votes: Counter[tuple[str, int]] = Counter()
    for line in lines[:: len(lines) // _SAMPLE + 1]:
        separator = _separator_of(line)
        cells = _readings(line, separator)[0]
        if len(cells) > 1 and n_numbers(cells) >= least:
            votes[separator, len(cells)] += 1
    return votes


def _separator_of(line: str) -> str:
    """The one that sets most numbers apart. Spaces come last, since dates and names hold them."""
    cuts = {separator: _readings(line, separator)[0] for separator in SEPARATORS}
    words = cuts.pop(" ")
    marked = [word for word in words if re.search(r"\d,|,-?\d", word)]
    if len(words) > 1 and marked and all(is_number(word) and word[-1] != "," for word in marked):
        del cuts[","]  # they are decimal commas, as in "1,5 0 2,5"
    found = {separator: n_numbers(cells) for separator, cells in cuts.items() if len(cells) > 1}
    best = max(found, key=found.__getitem__, default=" ")
    return best if found.get(best) else " "


def _only_lined_up(lines: list[str]) -> bool:
    """Whether tabs were typed to line the columns up, so that two of them are no empty cell."""

    def rows_alike(separator: str) -> int:
        rows = (_readings(line, separator)[0] for line in lines)
        return max(Counter(len(cells) for cells in rows if n_numbers(cells)).values(), default=0)

    # If cells hold spaces, this reading cuts them up, and one row is too little reason for that.
    margin = 1 if any(" " in line for line in lines) else 0
    return rows_alike(" ") > rows_alike("\t") + margin


def join_records(
    path: Path, lines: Lines, comments: set[int], separator: str
) -> tuple[Lines, Numbering]:
    """Each row on one line, though a quoted cell spread it over several, and each comment."""
    line_numbers, texts = list(lines), list(lines.values())
    records, numbering, taken = {}, Numbering(), 0
    for i, (n, line) in enumerate(lines.items()):
        if i < taken:
            continue
        records[n] = line
        if n in comments or line.count('"') % 2 == 0:
            continue
        onward = (texts[k] for k in range(i, len(texts)))
        reader = csv.reader(onward, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:  # the quotation never closes, so it is only a stray mark
            continue
        taken = i + reader.line_num
        if _swallows_a_row(cells, texts[i:taken], separator):
            raise fault(
                path,
                "a quotation mark here opens a cell of several lines, but they look like rows. If "
                "they are rows, delete the mark. If they are one cell, take its line breaks out.",
                numbering.where(n),
            )
        records[n] = " ".join(texts[i:taken])
        if taken > i + 1:
            numbering.breaks[n] = line_numbers[taken - 1] - n
    return records, numbering


def _swallows_a_row(cells: list[str], lines: list[str], separator: str) -> bool:
    """Two stray marks, such as dittos, would make one row of all from the first to the second."""
    least = 1 if n_numbers(cells) == 1 else 2
    alone = [_split(line.replace('"', ""), separator) for line in lines]
    rows = [row for row in alone if len(row) >= len(cells) and n_numbers(row) >= least]
    return len(lines) > 1 and len(rows) > (1 if n_numbers(cells) else 0)


def split_rows(records: Lines, separator: str) -> tuple[Rows, int]:
    """The cells of each record, and the number of them that a row of data has, or 0."""
    rows = {n: _readings(line, separator)[0] for n, line in records.items()}
    widths = Counter(len(cells) for cells in rows.values() if any(map(is_number, cells)))
    width = max(widths, key=lambda width: (widths[width], width == 3), default=0)
    width = width or width_of_words(rows.values())
    for n, cells in rows.items():
        if len(cells) != width:
            rows[n] = _fitted(_readings(records[n], separator), width)
    return {n: cells for n, cells in rows.items() if any(cells)}, width


def split_comment(line: str, separator: str, width: int) -> list[str]:
    """A comment's cells, since numpy.savetxt writes its header as one, and # may name a column."""
    texts = [line.lstrip("# \t"), re.sub("#+", "", line, count=1)]
    return _fitted([cells for text in texts for cells in _readings(text, separator)], width)


def _fitted(readings: list[list[str]], width: int) -> list[str]:
    """The first reading that has `width` cells, not counting empty ones at its end, if any has."""
    trimmed = [cells if any(cells[width:]) else cells[:width] for cells in readings]
    return min(trimmed, key=lambda cells: len(cells) != width)


def _readings(line: str, separator: str) -> list[list[str]]:
    """A line's cells with and without what could be a remark at its end, the likelier first."""
    whole = _split(line, separator)
    if separator == WORKBOOK or "#" not in line or not (remark := _REMARK.search(line)):
        return [whole]
    cut = _split(line[: remark.start()], separator)
    within_text = separator != " " and len(whole) > len(cut) and not is_number(cut[-1])
    return [whole, cut] if within_text else [cut, whole]


def _split(line: str, separator: str) -> list[str]:
    if separator == WORKBOOK:  # whose cells were joined by tabs, and hold none
        return line.split("\t")
    if separator == " ":
        line = " ".join(line.split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [""])
    except csv.Error:  # a field of over 128 kB, which is no measurement either
        cells = [line[:40]]
    return [cell.strip() for cell in cells]
