"""A whole data file as a DataFrame, in which each column holds one kind of thing."""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from coursekit._data import values
from coursekit._data.cells import TRUTHS, fold, is_gap, is_number, shorten
from coursekit._data.sheet import read_sheet
from coursekit._data.table import Table, distinct_names

_CODE = re.compile(r"0\d+|\d{16,}")  # digits that a number would lose, as in the postcode 02134
_MANY = 10  # different values


def read_table(
    path: str | os.PathLike[str], *, decimal: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Read a table, saved as text or .xlsx. The index holds the file's row numbers.

    A column is numbers, truth values (from yes/no or true/false) or text, and a gap is missing.
    Spellings that differ only in letter case or spaces become one. `decimal`, "." or ",", settles
    a number like 40.000 where the file does not. `sheet` names one of a workbook's sheets.

    A fault, or a file that could mean two things, raises a ValueError with the line and the remedy.
    """
    table = read_sheet(Path(path).expanduser(), sheet).table()
    _check_header(table)
    numeric = [i for i in range(len(table.names)) if _holds_numbers(table, i)]
    values.check_comments(table, numeric)
    values.check_decimal(table, numeric, decimal)
    columns = {
        name: _numbers(table, i, decimal) if i in numeric else _words(table.column(i))
        for i, name in enumerate(distinct_names(table.names, table.places))
    }
    rows = pd.Index(table.numbering.rows(table.rows), name="row")
    return pd.DataFrame(columns).set_axis(rows)


def _check_header(table: Table) -> None:
    """A header with numbers for names, as in name,2019,2020, must not pass for a row."""
    if any(table.names):
        return
    line, top = next(iter(table.rows.items()))
    for i, cell in enumerate(top):
        if not is_number(cell) and not is_gap(cell) and table.column(i).count(cell) == 1:
            raise table.fault(
                f"is this the header? It has {shorten(cell)!r}, unlike any other row. If so, "
                f"{table.way_to_mark_a_header}. If not, put a row of column names above it.",
                line,
            )


def _holds_numbers(table: Table, column: int) -> bool:
    """Whether a column is all numbers and gaps. One that was clearly meant to be is refused."""
    counts = Counter(table.column(column))
    filled = [cell for cell in counts if not is_gap(cell)]
    numbers = {cell for cell in filled if is_number(cell)}
    odd = {*filled} - numbers
    if not odd:
        return not (all(map(str.isdecimal, filled)) and any(map(_CODE.fullmatch, filled)))
    names = [cell for cell in odd if re.match(r"[^\W\d].*\d", cell)]  # such as the ticket PC 17599
    if not numbers or len(names) >= _MANY or odd == {*names} and len(names) > len(numbers):
        return False
    with_digits = sum(counts[cell] for cell in filled if re.match(r"\W*\d", cell))
    if 2 * with_digits < sum(counts[cell] for cell in filled) and len(numbers) < _MANY:
        return False
    bad = {line: column for line, row in table.rows.items() if row[column] in odd}
    remedy = (
        "Write plain numbers, with no units or other signs, and leave a gap blank. If the column "
        "holds categories, give them all names that are not numbers. If it is unused, delete it."
    )
    raise values.cells_fault(table, bad, None, remedy)


def _numbers(table: Table, column: int, decimal: str | None) -> pd.Series:
    numbers = values.measurements(table, [column], decimal)[:, 0]
    are_whole = (numbers % 1 == 0).all() and abs(numbers).max() < 2**53
    return pd.Series(numbers.astype(np.int64) if are_whole else numbers)


def _words(cells: list[str]) -> pd.Series:
    """Truth values, or else text with each category in its commonest spelling."""
    counts = Counter(cells)
    filled = [cell for cell, _ in counts.most_common() if not is_gap(cell)]
    if "+" in filled and "-" in counts:  # as in a blood group, where the dash is no gap
        filled.append("-")
    if values.are_truths(filled):
        truths = pd.Series(cells).map({cell: TRUTHS[fold(cell)] for cell in filled})
        return truths.astype("boolean" if truths.hasnans else bool)
    keys = {cell: spelling_key(cell) for cell in filled}
    commonest = {keys[cell]: " ".join(cell.split()) for cell in reversed(filled)}
    return pd.Series(cells).map({cell: commonest[key] for cell, key in keys.items()})


def spelling_key(text: str) -> str:
    """One key for a category's spellings. Unlike `fold`, it keeps the codes 07 and 007 apart."""
    return text if is_number(text) else fold(text)
