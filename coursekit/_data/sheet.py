"""A file as cells, and the table that they make under one header or another."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from coursekit._data import splitting
from coursekit._data.cells import fold, n_numbers
from coursekit._data.header import find_start
from coursekit._data.source import Source
from coursekit._data.table import (
    MOST_POINTS,
    NO_HEADER,
    WORKBOOK,
    Lines,
    Numbering,
    Rows,
    Table,
    fault,
    too_large,
)

_ONE_A_LINE = "Save a table with one case on each line."


@dataclass(frozen=True)
class Sheet:
    """All the cells of a file, before it is settled which row is the header."""

    path: Path
    separator: str
    width: int  # the number of cells in a row of data
    rows: Rows
    comments: Lines
    numbering: Numbering

    def cells(self, line: int) -> list[str]:
        if line in self.rows:
            return self.rows[line]
        return splitting.split_comment(self.comments[line], self.separator, self.width)

    @property
    def start(self) -> int:
        """The first line under any title: the header, or else the first row of data."""
        first, header = self._guess
        return header or first

    def table(self, header: int | None = None) -> Table:
        """The table under the header on this line, or under NO_HEADER. None takes the likeliest."""
        first, heading = self._likeliest_start() if header is None else self._start_under(header)
        rows = {n: cells for n, cells in self.rows.items() if n >= first}
        if len(rows) > MOST_POINTS:
            raise too_large(self.path)
        self._check_lengths(rows, is_guessed=header is None and not heading)
        names = self.cells(heading) if heading else []
        # With too many names or too few, there is no telling which stands over which column.
        if len(names) != self.width or (header is None and self._are_column_numbers(names)):
            names = [""] * self.width
        used = [i for i, name in enumerate(names) if name or any(row[i] for row in rows.values())]
        return Table(
            self.path,
            self.separator,
            names=[names[i] for i in used],
            rows={n: [cells[i] for i in used] for n, cells in rows.items()},
            places=used,
            commented={n: line for n, line in self.comments.items() if self._tagged(n, header)},
            above=[n for n in self.rows if n < first],
            header=heading,
            numbering=self.numbering,
        )

    @cached_property
    def _guess(self) -> tuple[int, int]:
        return find_start(self.rows, self.width, self.separator)

    def _likeliest_start(self) -> tuple[int, int]:
        """The first line of data, and the header's line."""
        first, header = self._guess
        comment = max((n for n in self.comments if n < first), default=None)
        if not header and comment and len(names := self.cells(comment)) == self.width:
            header = comment if any(names) else NO_HEADER
        if header or not self._are_column_numbers(self.rows[first]):
            return first, header
        below = {fold(cells[-1]) for n, cells in self.rows.items() if n > first}
        if len(below) < 2 or str(self.width - 1) in below:
            remedy = "Delete it if it is a header, or else put a line of column names above it."
            raise self._fault(f"this could be a point, or column numbers. {remedy}", first)
        return first + 1, first

    def _are_column_numbers(self, cells: list[str]) -> bool:
        """This is the header that pandas gives to columns with no names."""
        return self.width > 1 and cells == [str(i) for i in range(self.width)]

    def _start_under(self, header: int) -> tuple[int, int]:
        """The same, for a header that someone chose. A title or a row of units stays left out."""
        if header == NO_HEADER:
            return self.start, NO_HEADER
        if header >= max(self.rows):
            raise self._fault("no data is left under this header. Choose another.", header)
        first, _ = self._guess
        return max(first, header + 1), header

    def _check_lengths(self, rows: Rows, is_guessed: bool) -> None:
        wrong = [n for n, cells in rows.items() if len(cells) != self.width]
        if not wrong:
            return
        length = len(rows[wrong[0]])
        cause = f"it has {length} value(s) where other lines have {self.width}."
        if len(wrong) > 1:
            cause += f" The wrong length is on {self.numbering.where(*wrong)}."
        if is_guessed and self.separator == "," and wrong[0] == min(rows) and length < self.width:
            cause += " If the numbers below it have commas in them, save them without."
        remedy = "Correct or delete the line, or start it with '# ' if it is not data."
        raise self._fault(f"{cause} {remedy}", wrong[0])

    def _tagged(self, line: int, header: int | None) -> bool:
        """Whether a comment could be a row that starts like #7."""
        if line == header or not splitting.TAG.match(self.comments[line]):
            return False
        cells = self.cells(line)
        return len(cells) == self.width and n_numbers(cells) > 0

    def _fault(self, message: str, line: int) -> ValueError:
        return fault(self.path, message, self.numbering.where(line))


def read_sheet(path: Path, name: str | None = None) -> Sheet:
    """A text file, or a workbook's sheet of this name, cut into cells."""
    return cut(Source(path), name)


def cut(source: Source, name: str | None) -> Sheet:
    path, lines = source.path, source.lines(name)
    if len(lines) > MOST_POINTS * 3:  # with room for line breaks; the exact count comes later
        raise too_large(path)
    comments = set() if source.is_workbook else splitting.comments_among(lines)
    plain = [line for n, line in lines.items() if n not in comments]
    if not plain:
        raise fault(path, f"it is empty of data. {_ONE_A_LINE}")
    if source.is_workbook:
        separator, numbering = WORKBOOK, Numbering(word="row")
    else:
        separator = splitting.find_separator(path, plain)
        lines, numbering = splitting.join_records(path, lines, comments, separator)
    records = {n: line for n, line in lines.items() if n not in comments}
    rows, width = splitting.split_rows(records, separator)
    if not width:
        raise fault(path, f"it holds no rows of numbers, and no table of words. {_ONE_A_LINE}")
    remarks = {n: line for n, line in lines.items() if n in comments}
    return Sheet(path, separator, width, rows, remarks, numbering)
