"""Training points from a data file, by arguments that choose its columns and classes."""

import os
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from _helpers.check import MOST_FEATURES
from coursekit._data import values
from coursekit._data.cells import MISSING, fold, shorten, some
from coursekit._data.sheet import read_sheet
from coursekit._data.table import LABEL_NAMES, Table

Column = str | int


def read_points(
    path: str | os.PathLike[str],
    *,
    features: Sequence[Column] | None = None,
    label: Column | None = None,
    positive: str | float | None = None,
    decimal: str | None = None,
    leave_out_gaps: bool = False,
    sheet: str | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Read a table, saved as text or .xlsx. Returns x, of shape (n, d), and y, of n zeros and ones.

    Three columns mean x1, x2, label. Otherwise `features` (1 to 100 columns) and `label` choose, by
    name or by position counted from 0. `positive` names class 1 unless the labels are 0/1, -1/+1
    or true/false. `decimal`, "." or ",", settles a number like 40.000 where the file does not.
    `leave_out_gaps` drops the rows that lack a measurement or a label. `sheet` names one of a
    workbook's sheets. A feature of yes and no, or of true and false, is read as 1 and 0.

    A fault, or a file that could mean two things, raises a ValueError with the line and the remedy.
    """
    table = read_sheet(Path(path).expanduser(), sheet).table()
    chosen, at = _choose(table, features, label)
    if label is None:
        _doubt_label(table, at)
    values.check_comments(table, chosen)
    table = values.as_numbers(table, chosen)

    gaps = values.find_gaps(table, chosen, at, values.classes_of(table, at))
    if gaps and not leave_out_gaps:
        raise values.gaps_fault(table, gaps, at, "pass leave_out_gaps=True")
    table = table.without(gaps)
    y = _labels(table, at, positive)
    values.check_decimal(table, chosen, decimal)
    return values.measurements(table, chosen, decimal), y


def _choose(
    table: Table, features: Sequence[Column] | None, label: Column | None
) -> tuple[list[int], int]:
    """Where the features and the label are."""
    columns = range(len(table.names))
    if features is None:
        _check_three_columns(table)
        at = columns[-1] if label is None else _find(table, label)
        _check_positions(table, [label])
        return [i for i in columns if i != at], at
    if isinstance(features, str | int) or not 1 <= len(features) <= MOST_FEATURES:
        raise table.fault(f"features= takes a list of 1 to {MOST_FEATURES} columns, as in [0, 1].")
    chosen = [_find(table, feature) for feature in features]
    at = max({*columns} - {*chosen}, default=chosen[0]) if label is None else _find(table, label)
    if len({*chosen, at}) <= len(chosen):
        raise table.fault("the features and the label must all be different columns.")
    _check_positions(table, [*features, label])
    return chosen, at


def _check_three_columns(table: Table) -> None:
    width = len(table.names)
    if width < 3:
        alone = ", or pass features=[0] for one feature" if width == 2 else ""
        raise table.fault(f"it has {width} column(s). Save three: x1, x2 and the label{alone}.")
    if width > 3:
        raise table.fault(
            f"it has {width} columns: {table.listing()}. "
            "Choose by name or position, with features=[first, second] and label=."
        )
    if not table.names[0] and any(table.names) and all(map(str.isdecimal, table.column(0))):
        raise table.fault(
            "column 0 has no name, and looks like row numbers, which leaves one feature. "
            "Save two, or pass features=[0, 1] if it is a measurement."
        )


def _find(table: Table, column: Column) -> int:
    width = len(table.names)
    if isinstance(column, int | np.integer):
        found = [column % width] if -width <= column < width else []
    else:
        found = [i for i, name in enumerate(table.names) if fold(name) == fold(str(column))]
    if len(found) != 1:
        count = "more than one" if found else "no"
        near = [] if found else get_close_matches(str(column), table.names, 1)
        remedy = f"Choose from {table.listing()}."
        if near:
            remedy = f"Did you mean {table.describe(table.names.index(near[0]))}?"
        raise table.fault(f"it has {count} column {column!r}. {remedy}")
    return int(found[0])


def _check_positions(table: Table, chosen: Sequence[Column | None]) -> None:
    """Refuse positions that would give other columns to someone who counts the empty ones too."""
    positions = [column for column in chosen if isinstance(column, int | np.integer)]
    in_file = [i if i >= 0 else table.places[-1] + 1 + i for i in positions]
    if {*in_file} <= {*table.places} and in_file != [table.places[i] for i in positions]:
        raise table.fault(
            "it has an empty column, and the positions give other columns if that is counted. "
            "Choose by name, or delete the empty column."
        )


def _doubt_label(table: Table, column: int) -> None:
    """Refuse to take the last column for the label if another looks more like it."""
    columns = [{*map(fold, set(cells))} for cells in zip(*table.rows.values(), strict=True)]
    named = [fold(name) in LABEL_NAMES for name in table.names]
    n_classes = len(columns[column] - MISSING)
    for other, found in enumerate(columns):
        if other == column or len(found) != 2 or len(table.rows) <= 2:
            continue
        # Among two or three stray labels, a two-valued feature is no reason to blame the columns.
        usual = any(found == both for both, _ in values.USUAL_CLASSES)
        if n_classes != 2 and (n_classes > 3 or usual):
            reason = "is not two-valued, but"
        elif named[other] and not named[column]:
            reason = "is the last, but"
        else:
            continue
        raise table.fault(
            f"column {table.describe(column)} {reason} column {table.describe(other)} looks "
            f"like the label. Pass label={other} if it is, or label={column} if not."
        )


def _labels(table: Table, column: int, positive: str | float | None) -> NDArray[np.int64]:
    """A column of two classes as zeros and ones."""
    names = values.classes_of(table, column).values()
    shown = some((repr(shorten(name)) for name in names), 6)
    by_line = {line: fold(row[column]) for line, row in table.rows.items()}
    classes = Counter(by_line.values())
    name = table.describe(column)
    wanted = None if positive is None else fold(str(positive))
    if len(classes) > 2:
        standard = [both for both, _ in values.USUAL_CLASSES if both <= classes.keys()]
        usual = standard[0] if len(standard) == 1 else set(dict(classes.most_common(2)))
        line = next(line for line, value in by_line.items() if value not in usual)
        raise table.row_fault(
            f"{shorten(table.rows[line][column])!r} is a third class: column {name} holds "
            f"{shown}. Keep the rows of two classes only, or choose another column with label=.",
            line,
        )
    known = values.usual_positive({*classes} if wanted is None else {*classes, wanted})
    if wanted is None:
        wanted = known
    if wanted not in classes and not known:
        cause = "" if positive is None else f", and none is {positive!r}"
        ways = " or ".join(f"positive={label!r}" for label in names)
        raise table.fault(f"the labels are {shown}{cause}. Say which is class 1: {ways}.")
    return np.array([value == wanted for value in by_line.values()], dtype=np.int64)
