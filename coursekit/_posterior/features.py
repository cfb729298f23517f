"""What the estimator asks of X and y beyond scikit-learn's own checks. A refusal names a column."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from _helpers import Array, check
from coursekit._data.cells import shorten, some


def check_columns(X: Any) -> None:
    """Refuse a data frame with a column that is not numbers."""
    if not isinstance(X, pd.DataFrame):
        return
    for name, dtype in X.dtypes.items():
        is_numeric = pd.api.types.is_numeric_dtype(dtype)
        if not is_numeric and not all(map(pd.api.types.is_number, X[name].dropna().unique())):
            raise ValueError(
                f"column {name!r} holds {shorten(str(X[name].dropna().iloc[0]))!r}, and not "
                "numbers. Leave it out, or put a OneHotEncoder before the classifier in a pipeline."
            )


def check_width(names: Sequence[str]) -> None:
    """Refuse too many columns. An encoder names each after the column that it came from."""
    if len(names) <= check.MOST_FEATURES:
        return
    cause = f"X has {len(names):,} columns, and the limit is {check.MOST_FEATURES}."
    stems = Counter(
        name[: cut.start()] for name in names for cut in re.finditer("(?<!_)_(?!_)", name)
    )
    if not stems:
        remedy = (
            'To see which column an encoder made them from, use set_output(transform="pandas").'
        )
        raise ValueError(f"{cause} {remedy}")
    stem = max(stems, key=lambda stem: (stems[stem], len(stem)))
    raise ValueError(
        f"{cause} {stems[stem]:,} of them come from {stem!r}. Leave that column out if it is an "
        "identifier, or merge its rare categories with OneHotEncoder(max_categories=10)."
    )


def check_filled(x: Array, names: Sequence[str]) -> None:
    if not np.isfinite(x).all():
        name = names[int(np.isfinite(x).all(axis=0).argmin())]
        raise ValueError(
            f"column {name!r} has a gap (NaN or infinity). Leave those rows out, "
            "or put a SimpleImputer before the classifier in a pipeline."
        )


def plain_labels(y: Any) -> Any:
    """Labels with no gap, in a type that NumPy keeps: it would make 1.0 of pandas's True."""
    if not isinstance(y, pd.Series):
        return y
    if y.hasnans:
        raise ValueError(f"{name_of(y)} has a gap (NaN). Leave out the rows that have no label.")
    return np.array(y.tolist())


def two_classes(y: np.ndarray, name: str) -> tuple[np.ndarray, Array]:
    """The classes in order, and 0 or 1 for each label."""
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    shown = some((shorten(repr(label)) for label in classes.tolist()), 6)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. There are {len(classes):,} classes in "
            f"{name}: {shown}. Keep the rows of two, or merge the others."
        )
    if len(classes) < 2:
        raise ValueError(f"There is only one class in {name}: {shown}. It takes two.")
    return classes, labels.astype(float)


def name_of(y: Any) -> str:
    return "y" if getattr(y, "name", None) is None else f"column {y.name!r}"
