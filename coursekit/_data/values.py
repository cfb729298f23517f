"""A table's chosen columns as numbers and classes, and what stands in the way of that.

`read_points` and notebook 08 both use these. Each gives its own remedy: an argument, or a list.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from coursekit._data.cells import (
    MISSING,
    TRUTHS,
    decimal_marks,
    fold,
    is_gap,
    is_number,
    measurement,
    number,
    reads_two_ways,
    shorten,
    some,
)
from coursekit._data.table import WORKBOOK, Table

# Pairs of labels that need no explanation, each with its class 1.
USUAL_CLASSES = [({"0", "1"}, "1"), ({"-1", "1"}, "1"), ({"false", "true"}, "true"), ({*"-+"}, "+")]
# The decimal mark that goes with a separator. Tabs, bars and spaces go with either.
_USUAL_MARK = {",": ".", ";": ",", WORKBOOK: "."}


def classes_of(table: Table, column: int) -> dict[str, str]:
    """The different labels in a column, gaps apart: each one folded, and as it is best shown."""
    spellings = list(dict.fromkeys(table.column(column)))
    found: dict[str, str] = {}
    for cell in spellings:
        found.setdefault(fold(cell), cell if number(cell) is None else fold(cell))
    gaps = MISSING - {"-"} if found.keys() - MISSING == {"+"} else MISSING
    found = {value: shown for value, shown in found.items() if value not in gaps}
    words = [cell for cell in spellings if fold(cell) in found and number(cell) is None]
    if len(found) == 1 and len(words) > 1:
        raise table.fault(
            f"the labels {some(repr(shorten(word)) for word in words)} count as one, since letter "
            "case and spaces are ignored. Give each class one name of its own."
        )
    return found


def usual_positive(classes: set[str]) -> str | None:
    """Which label is class 1, if these folded labels are of a pair such as 0/1 or true/false."""
    return next((one for both, one in USUAL_CLASSES if classes <= both), None)


def are_truths(cells: Iterable[str]) -> bool:
    """Whether cells hold yes and no, or true and false, and nothing else but gaps."""
    found = {fold(cell) for cell in set(cells) if not is_gap(cell)}
    return bool(found) and found <= TRUTHS.keys()


def as_numbers(table: Table, features: Sequence[int]) -> Table:
    """The table with 0 and 1 for each feature's no and yes. A feature of other words is refused."""
    for i in features:
        cells = table.column(i)
        words = [cell for cell in dict.fromkeys(cells) if not is_gap(cell)]
        if are_truths(words):
            digits = {word: str(int(TRUTHS[fold(word)])) for word in words}
            rows = table.rows.items()
            changed = {n: [*row[:i], digits.get(row[i], row[i]), *row[i + 1 :]] for n, row in rows}
            table = replace(table, rows=changed)
        elif words and not any(re.match(r"\W*\d", word) for word in words):
            raise table.fault(
                f"column {table.describe(i)} holds categories, such as {shorten(words[0])!r}, and "
                "not measurements. Notebook 12 takes such columns, with coursekit.read_table."
            )
    return table


def find_gaps(
    table: Table, features: Sequence[int], label: int, classes: Mapping[str, str]
) -> dict[int, int]:
    """The lines that lack a measurement or a label, each with the first column that it lacks.

    A cell like "<5" or "(0.58)" is no gap but a fault: to leave out such rows would bias the rest.
    """
    labels = {cell for cell in set(table.column(label)) if fold(cell) in classes}
    gaps, garbled = {}, {}
    for line, row in table.rows.items():
        lacking = [i for i in features if not is_number(row[i])]
        if lacking or row[label] not in labels:
            gaps[line] = lacking[0] if lacking else label
        if with_digits := [i for i in lacking if re.match(r"(?!#).*\d", row[i])]:
            garbled[line] = with_digits[0]
    if garbled:
        remedy = "Write plain numbers, with no units or other signs, or choose another column."
        raise cells_fault(table, garbled, label, remedy)
    if len(gaps) == len(table.rows):
        raise cells_fault(table, gaps, label, "No row is whole: choose other columns.")
    return gaps


def gaps_fault(table: Table, gaps: dict[int, int], label: int, way_out: str) -> ValueError:
    """`way_out` says how to go on without these rows."""
    remedy = f"Fill in or delete {'those rows' if len(gaps) > 1 else 'that row'}, or {way_out}."
    words = (table.rows[line][label] for line, column in gaps.items() if column == label)
    if word := next(filter(None, words), ""):
        remedy += f" If {word!r} is the name of a class, rename it."
    return cells_fault(table, gaps, label, remedy)


def cells_fault(table: Table, bad: dict[int, int], label: int | None, remedy: str) -> ValueError:
    """The first of these cells in full, and then the lines of them all."""
    line, column = next(iter(bad.items()))
    cell, name = table.rows[line][column], table.describe(column)
    if column == label:
        cause = f"the label in column {name} is missing" + (f" ({cell!r})." if cell else ".")
    elif cell:
        cause = f"column {name} has {shorten(cell)!r}, which is not a measurement."
    else:
        cause = f"column {name} has no value."
    if 1 < len(bad) < len(table.rows):
        texts = dict.fromkeys(table.rows[n][i] for n, i in bad.items())
        kinds = some((repr(shorten(text)) if text else "a blank" for text in texts), 6)
        cause += (
            f" In all, {len(bad):,} rows are like this ({kinds}): {table.numbering.where(*bad)}."
        )
    return table.row_fault(f"{cause} {remedy}", line)


def check_comments(table: Table, features: Sequence[int]) -> None:
    """A # before a measurement can only hide the row. Before anything else it may be data."""
    if table.commented and not any(table.places[i] == 0 for i in features):
        line, text = next(iter(table.commented.items()))
        cause = f"{shorten(text)!r} could be a comment, or a row with a name like #1."
        if len(table.commented) > 1:
            cause += f" There are such on {table.numbering.where(*table.commented)}."
        remedy = "Delete the # to keep the row, or put a space after it to leave the row out."
        raise table.fault(f"{cause} {remedy}", line)


def unsettled_number(table: Table, features: Sequence[int]) -> tuple[int, int] | None:
    """The line and column of a number like 40.000, if the file does not settle what its mark is."""
    in_file: set[str] | None = None
    for i in features:
        cells = [cell for cell in table.column(i) if not is_gap(cell)]
        doubtful = [cell for cell in cells if reads_two_ways(cell)]
        marks = {cell[-4] for cell in doubtful}
        if not doubtful or marks == (in_column := decimal_marks(cells)) and len(marks) == 1:
            continue
        if in_file is None:
            in_file = decimal_marks({cell for row in table.rows.values() for cell in row})
        likely = in_file or {_USUAL_MARK.get(table.separator, "")}
        # Whatever pads 40 to 40.000 would have padded 950 too, and a workbook pads only text.
        padded = any(cell.endswith("0") for cell in doubtful)
        uneven = padded and (len(doubtful) < len(cells) or table.separator == WORKBOOK)
        if in_column or uneven or len(marks) > 1 or marks != likely:
            return list(table.rows)[table.column(i).index(doubtful[0])], i
    return None


def check_decimal(table: Table, features: Sequence[int], decimal: str | None) -> None:
    """Refuse a number like 40.000, unless the file or the caller's `decimal` settles it."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if decimal is None and (unsettled := unsettled_number(table, features)):
        line, column = unsettled
        uses = both_readings(table.rows[line][column])
        ways = ", or ".join(f"decimal={mark!r} for {use}" for mark, use in uses.items())
        raise table.fault(f"{two_ways(table, line, column)} Pass {ways}.", line)


def two_ways(table: Table, line: int, column: int) -> str:
    cell = table.rows[line][column]
    mark = "point" if "." in cell else "comma"
    name = table.describe(column)
    return f"in column {name}, the {mark} in {cell!r} could mark decimals or thousands."


def both_readings(cell: str) -> dict[str, str]:
    """What the mark in a number like 40.000 is for, under each choice of decimal mark."""
    mark, whole = cell[-4], cell[:-4] + cell[-3:]
    return {mark: "decimals", "," if mark == "." else ".": f"thousands, making {whole}"}


def measurements(table: Table, features: Sequence[int], decimal: str | None) -> NDArray[np.float64]:
    """Columns as an (n, d) array, with NaN for a gap. A column that shows its own mark keeps it."""
    columns = []
    for i in features:
        cells = table.column(i)
        shown = decimal_marks(cells) if decimal else set()
        told = None if len(shown) == 1 and decimal not in shown else decimal
        columns.append([measurement(cell, told) for cell in cells])
    return np.array(columns, dtype=float).T.copy()
