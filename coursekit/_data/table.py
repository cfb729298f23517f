"""The table that a file holds, and how a message points into it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path

from coursekit._data.cells import shorten, some

MOST_POINTS, MOST_BYTES = 100_000, 50_000_000
LABEL_NAMES = {"label", "labels", "class", "target", "outcome", "y"}
NO_HEADER = 0  # in place of the header's line, since lines are counted from 1
WORKBOOK = ""  # in place of a separator

_MOST_LINES_NAMED = 100

Lines = dict[int, str]  # by line number
Rows = dict[int, list[str]]


@dataclass(frozen=True)
class Numbering:
    """A spreadsheet's rows fall behind the text's lines at each line break within a cell."""

    breaks: dict[int, int] = field(default_factory=dict)  # how many, by the row's first line
    word: str = "line"  # a workbook has only rows

    def row(self, line: int) -> int:
        return self.rows([line])[0]

    def rows(self, lines: Iterable[int]) -> list[int]:
        starts, behind = list(self.breaks), [0, *accumulate(self.breaks.values())]
        return [line - behind[bisect_left(starts, line)] for line in lines]

    def where(self, *lines: int) -> str:
        """These lines for a message, so that they can be found in a spreadsheet or an editor."""
        plural = "s" if len(lines) > 1 else ""
        named, rest = lines[:_MOST_LINES_NAMED], lines[_MOST_LINES_NAMED:]
        text = f"{self.word}{plural} {', '.join(map(str, named))}"
        if (rows := tuple(self.rows(named))) != named:
            text = f"row{plural} {', '.join(map(str, rows))} ({text} in a text editor)"
        return f"{text} and {len(rest):,} more" if rest else text


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    names: list[str]  # empty strings where there is no header
    rows: Rows
    places: list[int]  # of the columns in the file, where empty ones count too
    commented: Lines  # the lines like #7,1.5,2,0, which may be comments or rows
    above: list[int]  # the lines taken for a header or a title
    header: int  # the line that the names came from
    numbering: Numbering
    titles: list[str] | None = None  # for messages to someone who does not count columns from 0

    def column(self, column: int) -> list[str]:
        return [row[column] for row in self.rows.values()]

    def without(self, lines: Container[int]) -> "Table":
        return replace(self, rows={n: row for n, row in self.rows.items() if n not in lines})

    def describe(self, column: int) -> str:
        name = (self.titles or self.names)[column]
        return repr(shorten(name)) if name else str(column)

    def listing(self) -> str:
        names = enumerate(self.names)
        return some(f"{i} ({self.describe(i)})" if name else i for i, name in names)

    def fault(self, message: str, line: int | None = None) -> ValueError:
        return fault(self.path, message, self.numbering.where(line) if line else "")

    def row_fault(self, message: str, line: int) -> ValueError:
        """A fault in a row which, if it is the first, may never have been meant as one."""
        if line == next(iter(self.rows)) and not any(self.names):
            message += f" It may be a header or a title: if so, {self.way_to_mark_a_header}."
        return self.fault(message, line)

    @property
    def way_to_mark_a_header(self) -> str:
        if self.separator == WORKBOOK:  # whose cells are never comments
            return "put a letter in each name that is a number, or delete the row"
        return "start it with '# '"


def distinct_names(names: list[str], places: list[int]) -> list[str]:
    """A different name for each column: its own, or its letter in a spreadsheet, or both."""
    times, distinct = Counter(names), []
    for name, place in zip(names, places, strict=True):
        if not name:
            distinct.append(f"column {letters(place)}")
        elif times[name] > 1:
            distinct.append(f"column {letters(place)} ({name})")
        else:
            distinct.append(name)
    return distinct


def letters(place: int) -> str:
    """A to Z, then AA, AB and so on."""
    rounds, rest = divmod(place, 26)
    last = chr(ord("A") + rest)
    return letters(rounds - 1) + last if rounds else last


def fault(path: Path, message: str, where: str = "") -> ValueError:
    return ValueError(f"{path}, {where}: {message}" if where else f"{path}: {message}")


def too_large(path: Path) -> ValueError:
    limit = f"{MOST_POINTS:,} points or {MOST_BYTES // 10**6} MB"
    return fault(path, f"it is over the limit of {limit}. Use a random sample of its rows.")
