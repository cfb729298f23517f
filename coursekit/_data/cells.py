"""What one cell of a table holds, and how to quote cells in a message."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = {"", "na", "n/a", "#n/a", "nan", "inf", "-inf", "+inf", "null", "?", "-"}
TRUTHS = {"no": False, "yes": True, "false": False, "true": True}

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_ERROR = re.compile(r"#(NV|[A-Z/0]+[!?]|##+)")
_EITHER_WAY = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}")
# A number with thousands separators, by its decimal mark: 1,234.5 and 1.234,5.
_GROUPED = {
    ".": re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def number(cell: str) -> float | None:
    """The finite number in a cell, with a decimal point or comma; None for anything else."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if _NUMBER.fullmatch(cell) and math.isfinite(value := float(cell.replace(",", "."))):
        return value
    return None


def measurement(cell: str, decimal: str | None = None) -> float | None:
    """As `number`, with thousands separators too. 1.234 has one only if `decimal` is a comma."""
    plain = number(cell)
    if plain is not None and decimal is None:
        return plain
    for mark, grouped in _GROUPED.items():
        if (plain is None or mark == decimal) and grouped.fullmatch(cell):
            return number(cell.replace("," if mark == "." else ".", ""))
    return plain


def is_number(cell: str) -> bool:
    return measurement(cell) is not None


def is_gap(cell: str) -> bool:
    """Whether a cell is blank, says that it has no value, or shows a spreadsheet's error."""
    return "".join(cell.split()).casefold() in MISSING or bool(_ERROR.fullmatch(cell))


def n_numbers(cells: Iterable[str]) -> int:
    return sum(map(is_number, cells))


def reads_two_ways(cell: str) -> bool:
    """Whether the mark in a number could be for decimals or thousands, as in 1,234 or 40.000."""
    return bool(_EITHER_WAY.fullmatch(cell))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells show beyond doubt, as 0.25 and 1,234,567 show a point."""
    marks = set()
    for cell in cells:
        if number(cell) is None:
            marks |= {mark for mark, grouped in _GROUPED.items() if grouped.fullmatch(cell)}
        elif not reads_two_ways(cell):
            marks |= {mark for mark in ".," if mark in cell}
    return marks


def fold(cell: str) -> str:
    """One spelling for cells that mean the same: 1, +1 and 1.0, or 'Class A' and 'classa'."""
    cell = unicodedata.normalize("NFC", "".join(cell.split()))
    return cell.casefold() if (value := number(cell)) is None else f"{value + 0.0:.15g}"


def shorten(cell: str, most: int = 40) -> str:
    """A cell on one line, and short enough for a message."""
    cell = " ".join(cell.split())
    return cell if len(cell) <= most else cell[: most - 3] + "..."


def some(items: Iterable[object], most: int = 12) -> str:
    """A list for a message: the first few items, and a count of the rest."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
