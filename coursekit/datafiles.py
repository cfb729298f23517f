"""Training points from a data file: choosing the columns, and reading numbers and labels."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from coursekit.textfiles import MISSING, Table, fold, looks_grouped, number, read_table

Column = str | int
_CLASS_ONE = [({"0", "1"}, "1"), ({"-1", "1"}, "1"), ({"false", "true"}, "true")]
_LABEL_NAMES = {"label", "labels", "class", "target", "outcome", "y"}


def read_points(
    path: str | os.PathLike[str],
    *,
    features: Sequence[Column] | None = None,
    label: Column | None = None,
    positive: str | float | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Read a table saved as text. Returns x, of shape (n, 2), and y, of n zeros and ones.

    Three columns mean x1, x2, label. Otherwise `features` (two columns) and `label` choose, by
    name or by position counted from 0. `positive` names class 1 unless the labels are 0/1, -1/+1
    or true/false. A fault raises a ValueError with the file, the line and the remedy.
    """
    table = read_table(Path(path).expanduser())
    feature_columns, label_column = _choose(table, features, label)
    if label is None:
        _doubt_label(table, label_column)
    y = _labels(table, label_column, positive)
    return _measurements(table, feature_columns), y


def _choose(
    table: Table, features: Sequence[Column] | None, label: Column | None
) -> tuple[list[int], int]:
    columns = range(len(table.names))
    if len(columns) < 3:
        raise table.fault(f"it has {len(columns)} column(s). Save three: x1, x2 and the label.")
    if features is None and len(columns) > 3:
        raise table.fault(
            f"it has {len(columns)} columns: {table.listing()}. "
            "Choose by name or position, with features=(first, second) and label=."
        )
    if features is None:
        first = [row[0] for row in table.rows.values()]
        if not table.names[0] and any(table.names) and all(map(str.isdecimal, first)):
            raise table.fault(
                "column 0 has no name, and looks like row numbers, which leaves one feature. "
                "Save two, or pass features=(0, 1) if it is a measurement."
            )
        at = columns[-1] if label is None else _find(table, label)
        return [i for i in columns if i != at], at
    if isinstance(features, str | int) or len(features) != 2:
        raise table.fault(f"features= takes two columns, such as (0, 1), not {features!r}.")
    pair = [_find(table, feature) for feature in features]
    at = max(set(columns) - set(pair)) if label is None else _find(table, label)
    if len({*pair, at}) < 3:
        raise table.fault("features= and label= must be three different columns.")
    return pair, at


def _find(table: Table, column: Column) -> int:
    width = len(table.names)
    if isinstance(column, int | np.integer):
        found = [column % width] if -width <= column < width else []
    else:
        found = [i for i, name in enumerate(table.names) if fold(name) == fold(str(column))]
    if len(found) != 1:
        count = "more than one" if found else "no"
        raise table.fault(f"it has {count} column {column!r}. Choose from {table.listing()}.")
    return int(found[0])


def _doubt_label(table: Table, column: int) -> None:
    """Refuse to take the last column for the label if another looks more like it."""
    values = [set(map(fold, cells)) for cells in zip(*table.rows.values(), strict=True)]
    named = [fold(name) in _LABEL_NAMES for name in table.names]
    n_classes = len(values[column] - MISSING)
    for other, found in enumerate(values):
        if other == column or len(found) != 2 or len(table.rows) <= 2:
            continue
        # Among two or three stray labels, a two-valued feature is no reason to blame the columns.
        if n_classes != 2 and (n_classes > 3 or any(found == both for both, _ in _CLASS_ONE)):
            reason = "is not two-valued, but"
        elif named[other] and not named[column]:
            reason = "is the last, but"
        else:
            continue
        raise table.fault(
            f"column {table.describe(column)} {reason} column {table.describe(other)} looks "
            f"like the label. Pass label={other} if it is, or label={column} if not."
        )


def _measurements(table: Table, columns: list[int]) -> NDArray[np.float64]:
    cells = [(line, i, row[i]) for line, row in table.rows.items() for i in columns]
    values = [number(cell) for _, _, cell in cells]
    for (line, i, cell), value in zip(cells, values, strict=True):
        if value is None:
            what = f"has {cell!r}, which is not a measurement" if cell else "has no value"
            raise table.fault(
                f"column {table.describe(i)} {what}. Put a plain number there, delete the line, "
                "or choose other columns with features=.",
                line,
            )
    commas = [(line, cell) for line, _, cell in cells if "," in cell]
    points = any("." in cell for _, _, cell in cells)
    grouped = [(line, cell) for line, cell in commas if looks_grouped(cell)]
    if grouped and (points or (grouped == commas and table.separator != ";")):
        line, cell = grouped[0]
        raise table.fault(
            f"the comma in {cell!r} could mark decimals or thousands. "
            "Save the numbers with decimal points and no thousands separators.",
            line,
        )
    for line, _, cell in cells if commas else []:
        if "." in cell and looks_grouped(cell):
            raise table.fault(
                f"other numbers have decimal commas, so the point in {cell!r} could mark "
                "thousands. Save the numbers with no thousands separators.",
                line,
            )
    return np.array(values, dtype=float).reshape(-1, 2)


def _labels(table: Table, column: int, positive: str | float | None) -> NDArray[np.int64]:
    labels = {line: fold(row[column]) for line, row in table.rows.items()}
    classes = Counter(labels.values())
    name = table.describe(column)
    wanted = None if positive is None else fold(str(positive))
    for line, value in labels.items():
        if value in MISSING:
            cell = table.rows[line][column]
            found = f" ({cell!r})" if cell else ""
            remedy = "Fill it in, or delete the line."
            raise table.fault(f"the label in column {name} is missing{found}. {remedy}", line)
    shown = ", ".join(map(repr, list(classes)[:6])) + (", ..." if len(classes) > 6 else "")
    if len(classes) > 2:
        standard = [both for both, _ in _CLASS_ONE if both <= classes.keys()]
        usual = standard[0] if len(standard) == 1 else set(dict(classes.most_common(2)))
        line = next(line for line, value in labels.items() if value not in usual)
        raise table.fault(
            f"{table.rows[line][column]!r} is a third class: column {name} holds {shown}. "
            "Keep the rows of two classes only, or choose another column with label=.",
            line,
        )
    known = [(both, one) for both, one in _CLASS_ONE if {*classes, wanted} - {None} <= both]
    if wanted is None and known:
        wanted = known[0][1]
    if wanted not in classes and not known:
        cause = "" if positive is None else f", and none is {positive!r}"
        raise table.fault(
            f"the labels are {shown}{cause}. Say which is class 1, as in positive={max(classes)!r}."
        )
    return np.array([value == wanted for value in labels.values()], dtype=np.int64)
