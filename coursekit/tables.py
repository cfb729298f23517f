"""From a whole table to what notebook 12 fits and predicts: its labels, columns and new cases."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from coursekit._data.cells import TRUTHS, fold, measurement, shorten, some
from coursekit._data.frames import spelling_key
from coursekit._data.values import usual_positive
from coursekit.report import counted
from coursekit.scaling import is_constant

_MOST_CATEGORIES = 20
_FEW = 5  # training rows of a category, below which its weight is mostly the prior's guess


class TableError(ValueError):
    """What the reader must change. A notebook shows the message without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def word_columns(X: pd.DataFrame) -> list[str]:
    """The columns that hold categories. Yes and no count as the numbers 1 and 0."""
    return [name for name in X if not is_numeric_dtype(X[name])]


def objection(column: pd.Series) -> str:
    """Why a column is unlikely to be a measurement, if that shows in its values."""
    filled = column.dropna()
    is_numeric = is_numeric_dtype(column)
    if 2 * len(filled) < len(column):
        return "mostly gaps"
    if filled.nunique() < 2 or (is_numeric and is_constant(filled.to_numpy(float))):
        return "a constant"
    if not is_numeric and filled.nunique() > min(_MOST_CATEGORIES, max(2, len(filled) / 2)):
        return "too many categories"
    return "counts the rows" if is_numeric and _are_serial_numbers(filled) else ""


def _are_serial_numbers(column: pd.Series) -> bool:
    """Whether values go up in ones and never repeat. Some rows may have been deleted since."""
    steps = np.diff(np.sort(column.to_numpy(float)))
    return bool(len(steps) > 8 and steps.all() and np.mean(steps == 1) > 0.7)


def training_data(
    table: pd.DataFrame, label: str, positive: object, columns: Sequence[str] | None
) -> tuple[pd.DataFrame, pd.Series]:
    """X and y for the rows that have a label. y is 1 for `positive`, and is named after it.

    `columns=None` takes every column to which there is no objection.
    """
    label = _find(table, label)
    y = _labels(table[label].dropna(), positive)
    if columns is None:
        columns = [name for name in table if name != label and not objection(table[name])]
    if isinstance(columns, str) or not len(columns):
        raise TableError('Set columns to a list of at least one name, such as ["age", "town"].')
    names = list(dict.fromkeys(_find(table, name) for name in columns))
    if label in names:
        raise TableError(f"{label!r} is the label, so take it out of columns.")
    X = table.loc[y.index, names]
    if empty := [name for name in X if X[name].isna().all()]:
        raise TableError(f"{empty[0]!r} has no value in any labelled row. Take it out of columns.")
    return X.astype({name: float for name in X if name not in word_columns(X)}), y


def _find(table: pd.DataFrame, name: str, which: str = "The table") -> str:
    """The column of this name, whatever its letter case and spaces."""
    found = (
        [name] if name in table else [other for other in table if fold(other) == fold(str(name))]
    )
    if len(found) == 1:
        return found[0]
    near = get_close_matches(str(name), list(table), 1)
    remedy = f"Did you mean {near[0]!r}?" if near else f"It has {some(map(repr, table))}."
    raise TableError(f"{which} has no column {name!r}. {remedy}")


def _labels(column: pd.Series, positive: object) -> pd.Series:
    classes = {_key(value): value for value in column.drop_duplicates().tolist()}
    if len(classes) != 2:
        counts = column.value_counts().items()
        held = some((f"{shorten(str(value))!r} in {n:,} rows" for value, n in counts), 6)
        raise TableError(
            f"The label must have two classes, but {column.name!r} has {held or 'none'}. Choose "
            "another label, correct any misspelt class, or keep only the rows of two classes."
        )
    wanted = usual_positive({*classes}) if positive is None else _key(positive)
    if wanted not in classes:
        ways = " or ".join(f"positive = {value!r}" for value in classes.values())
        raise TableError(f"Say which value of {column.name!r} is class 1: {ways}.")
    one = classes[wanted]
    return (column == one).astype(int).rename(f"{column.name} = {as_text(one)}")


def _key(value: object) -> str:
    """One spelling for a label however it was typed: "Yes" and True, or 1, 1.0 and "1"."""
    key = fold(str(value))
    return str(TRUTHS[key]).lower() if key in TRUTHS else key


def as_text(value: object) -> str:
    """A cell's value as a person would write it."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def new_cases(new: pd.DataFrame, X: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The rows of `new` that can be predicted, in X's columns and spellings; and each row's note.

    A row is set aside if it has a category that X has not, or if most of its values are gaps.
    """
    if new.empty:
        raise TableError(
            "There is nothing to predict, since every row has a label. To ask about other cases, "
            'set new = read_table("data/your_file.csv") in the first cell.'
        )
    given = pd.DataFrame({name: new[_find(new, name, "The table of new cases")] for name in X})
    cases, refusals, remarks = {}, {}, {}
    for name in X:
        if name in word_columns(X):
            cases[name], refusals[name] = _as_categories(given[name], X[name])
            remarks[name] = _rare_categories(cases[name], X[name])
        else:
            cases[name] = _as_numbers(given[name])
            remarks[name] = _fillings(cases[name], X[name])
    reasons = _joined(refusals, new.index)
    reasons[given.isna().mean(axis=1) > 0.5] = "most of its values are gaps"
    notes = ("not predicted: " + reasons).where(reasons != "", _joined(remarks, new.index))
    if (reasons != "").all():
        raise TableError(f"No new case can be predicted. In row {new.index[0]}, {reasons.iloc[0]}.")
    return pd.DataFrame(cases)[reasons == ""], notes


def _as_categories(given: pd.Series, known: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each value as training spelt it, and what is wrong with those that it never saw."""
    categories = known.dropna().unique()
    spellings = {spelling_key(as_text(category)): category for category in categories}
    # A file with only some of the categories may have been read as numbers, or as yes and no.
    meanings = {_key(category): category for category in categories}

    def category(value: object) -> str | None:
        if isinstance(value, str):
            return spellings.get(spelling_key(value))
        return meanings.get(_key(value))

    values = given.astype(object)
    found = values.map(category, na_action="ignore")
    unseen = values.map(lambda value: "a gap" if pd.isna(value) else repr(as_text(value)))
    reasons = "training never saw " + unseen + f" in {known.name}"
    is_known = found.notna() | (given.isna() & known.hasnans)
    return found.astype(known.dtype).where(found.notna()), reasons.where(~is_known, "")


def _rare_categories(given: pd.Series, known: pd.Series) -> pd.Series:
    counts = given.astype(object).map(known.value_counts()).fillna(known.isna().sum())
    return counts.map(lambda n: _rarity(n, f"with this {known.name}") if n < _FEW else "")


def _fillings(given: pd.Series, known: pd.Series) -> pd.Series:
    remark = f"{known.name} was filled in"
    if 0 < (n := known.isna().sum()) < _FEW:  # the pipeline gave these gaps a weight of their own
        remark += f", and {_rarity(n, 'that lacked it')}"
    return given.isna().map({True: remark, False: ""})


def _rarity(n: float, which: str) -> str:
    return f"the prediction leans on only {counted(f'{n:.0f}', 'training row')} {which}"


def _as_numbers(given: pd.Series) -> pd.Series:
    if is_numeric_dtype(given) or is_bool_dtype(given):
        return given.astype(float)
    numbers = given.map(lambda value: measurement(str(value)), na_action="ignore").astype(float)
    if len(odd := given[numbers.isna() & given.notna()]):
        raise TableError(
            f"In training, {given.name!r} held numbers, or yes and no. But row {odd.index[0]} of "
            f"the new cases has {shorten(str(odd.iloc[0]))!r} there. Correct it, or leave it blank."
        )
    return numbers


def _joined(remarks: dict[str, pd.Series], index: pd.Index) -> pd.Series:
    """Each row's remarks on all its columns, as one text."""
    rows = pd.DataFrame(remarks, index).to_numpy().tolist()
    return pd.Series(["; ".join(filter(None, row)) for row in rows], index, dtype=object)
