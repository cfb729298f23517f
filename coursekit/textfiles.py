"""Finding the table in a text file, however it was saved, without losing a row."""

import csv
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

MOST_POINTS, MOST_BYTES = 100_000, 50_000_000
MISSING = {"", "na", "n/a", "#n/a", "nan", "inf", "-inf", "+inf", "null", "?", "-"}

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .ods and .numbers; .xls
_SEPARATORS = "\t;,| "  # a tie goes to the earlier
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
# A line that starts with # is a comment, unless that is a spreadsheet's #N/A, #DIV/0! or ####.
_COMMENT = re.compile(r'\s*"?#(?!N/A|NV\b|[A-Z/0]+[!?]|#+\s*[,;\t]\s*[-\d])')
_REMARK = re.compile(r"(?<=\d)\s+#[ a-z].*")  # after the last number of a row


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    names: list[str]  # empty strings where there is no header
    rows: dict[int, list[str]]  # by line number

    def describe(self, column: int) -> str:
        return f"{column} ({self.names[column]!r})" if self.names[column] else str(column)

    def listing(self) -> str:
        return ", ".join(self.describe(i) for i in range(len(self.names)))

    def fault(self, message: str, line: int | None = None) -> ValueError:
        return _fault(self.path, message, line)


def number(cell: str) -> float | None:
    """The finite number in a cell, with a decimal point or comma; None for anything else."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if _NUMBER.fullmatch(cell) and math.isfinite(value := float(cell.replace(",", "."))):
        return value
    return None


def looks_grouped(cell: str) -> bool:
    """Whether the mark in a number could be a thousands separator, as in 1,234 or 40.000."""
    return bool(re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}", cell))


def fold(cell: str) -> str:
    """One spelling for cells that mean the same: 1, +1 and 1.0, or 'Class A' and 'classa'."""
    cell = "".join(cell.split())
    return cell.casefold() if (value := number(cell)) is None else f"{value + 0.0:.15g}"


def read_table(path: Path) -> Table:
    """The rows of a file, without its title, comments, empty rows and empty columns."""
    lines, comments = _read_lines(path)
    n, last = max(lines.items())
    if re.fullmatch(r"\s*[\[{(].*[\]})][,;]?\s*", last):
        remedy = "Save a plain table, as numpy.savetxt does, or delete the brackets."
        raise _fault(path, f"its rows are in brackets, like a printed list. {remedy}", n)
    sample = list(lines.values())[:: len(lines) // 200 + 1]
    separator = max(_SEPARATORS, key=lambda separator: _fit(sample, separator))
    rows = {n: cells for n, line in lines.items() if any(cells := _split(line, separator))}
    widths = Counter(len(cells) for cells in rows.values() if _numbers(cells))
    if not widths:
        raise _fault(path, "it holds no rows of numbers. Save one point a line: x1, x2, label.")
    width = max(widths, key=lambda width: (widths[width], width == 3))

    first, header = _find_start(rows, width, separator)
    if header is None:  # numpy.savetxt writes its header as a comment
        above = [_split(line, separator) for n, line in comments.items() if n < first]
        header = next((cells for cells in above[-1:] if len(cells) == width), [""] * width)
    rows = {n: cells for n, cells in rows.items() if n >= first}
    if not any(header) and width > 2 and rows[first] == [str(i) for i in range(width)]:
        below = {fold(cells[-1]) for n, cells in rows.items() if n > first}
        if len(below) < 2 or str(width - 1) in below:
            remedy = "Delete it if it is a header, or else put a line of column names above it."
            raise _fault(path, f"this could be a point, or column numbers. {remedy}", first)
        del rows[first]  # the header that pandas gives to columns with no names
    if len(rows) > MOST_POINTS:
        raise _too_large(path)

    used = [i for i in range(width) if header[i] or any(any(c[i : i + 1]) for c in rows.values())]
    for n, cells in rows.items():
        if len(cells) <= used[-1] or any(cells[width:]):
            raise _fault(
                path,
                f"it has {len(cells)} value(s) where other lines have {width}. Correct or delete "
                "the line, or start it with # if it is not data.",
                n,
            )
    rows = {n: [cells[i] for i in used] for n, cells in rows.items()}
    return Table(path, separator, [header[i] for i in used], rows)


def _read_lines(path: Path) -> tuple[dict[int, str], dict[int, str]]:
    """The lines with content, and the comments, each by line number."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise _too_large(path)
        raw = path.read_bytes()
    except OSError as error:
        remedy = f"Check the name of the file; a relative path starts from {Path.cwd()}."
        raise _fault(path, f"cannot read it ({error.strerror}). {remedy}") from None
    if raw.startswith(_WORKBOOKS):
        raise _fault(path, "it is a spreadsheet workbook or an archive. Save the sheet as CSV.")
    readings = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1.0)
    # The library ranks readings as prose, which a table is not. Valid UTF-8 is never an accident.
    text = max(
        readings, key=lambda r: r.encoding == "utf_8" and r.multi_byte_usage > 0, default=None
    )
    if text is None or "\0" in str(text):
        raise _fault(path, "it is not text in an encoding we know. Save it as CSV, in UTF-8.")
    lines, comments = {}, {}
    for n, line in enumerate(re.split(r"\r\n?|\n", str(text).lstrip("\ufeff")), start=1):
        if _COMMENT.match(line):
            comments[n] = line.lstrip("# \t")
        elif line.strip(_SEPARATORS + "\xa0"):
            lines[n] = _REMARK.sub("", line)
        if len(lines) > MOST_POINTS + 1000:  # with room for a title; the exact count comes later
            raise _too_large(path)
    if not lines:
        raise _fault(path, "it is empty of data. Save one point a line: x1, x2, label.")
    return lines, comments


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a field of over 128 kB, which is no measurement either
        cells = [line[:40]]
    return [cell.strip() for cell in cells]


def _numbers(cells: list[str]) -> int:
    return sum(number(cell) is not None for cell in cells)


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """How many lines this separator cuts into equal rows with two numbers; failing that, one."""
    rows = [_split(line, separator) for line in lines]
    widths = Counter(len(cells) for cells in rows if _numbers(cells) >= 2)
    if widths:
        return max(widths.values()), 0
    return 0, sum(len(cells) > 1 and _numbers(cells) > 0 for cells in rows)


def _find_start(
    rows: dict[int, list[str]], width: int, separator: str
) -> tuple[int, list[str] | None]:
    """The first line of data, and the header above it if there is one.

    A damaged first row must not pass for a title or header, so any line that might be data counts
    as data, and is then either read or reported.
    """
    full = {n: cells for n, cells in rows.items() if len(cells) == width and _numbers(cells)}
    sure = next((n for n, c in full.items() if _numbers(c) > min(1, width - 1)), min(full))
    below = [cells for n, cells in full.items() if n >= sure][:200]
    columns = [{fold(cell) for cell in column} for column in zip(*below, strict=True)]
    labels = {value for values in columns if len(values) <= 2 for value in values} - {""}

    def might_be_data(cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        datalike = [number(c) is not None or fold(c) in labels | MISSING for c in filled]
        if all(datalike) or len(filled) != width:
            return all(datalike) or (len(cells) == width and fold(cells[-1]) in labels)
        return fold(cells[-1]) in labels or _numbers(cells[:1] if separator == " " else cells) > 0

    first, header = sure, None
    for n, cells in rows.items():
        if n >= sure:
            break
        if might_be_data(cells) or (header and _numbers(cells)):
            first = min(first, n)
        elif width - 1 <= sum(map(bool, cells)) <= width <= len(cells) and not _numbers(cells):
            first, header = sure, cells[:width]  # what stands above a header is a title
    return first, header


def _too_large(path: Path) -> ValueError:
    limit = f"{MOST_POINTS:,} points or {MOST_BYTES // 10**6} MB"
    return _fault(path, f"it is over the limit of {limit}. Use a random sample of its rows.")


def _fault(path: Path, message: str, line: int | None = None) -> ValueError:
    return ValueError(f"{path}, line {line}: {message}" if line else f"{path}: {message}")
