"""Each check hands back its argument, fit for use, or raises a ValueError that names the cause."""

import contextlib
import datetime
import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _helpers import Array, Energy

# The cure for a posterior too sharp for the numerical methods. Either half alone may not do.
RESCALE = "Standardise the features, and keep s at 10 or less."
MOST_FEATURES = 100
_TRANSPOSED = "x needs a row for each point: is it transposed?"
_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


def numbers(values: ArrayLike, name: str) -> Array:
    """An array of floats, from a list, an array or a data frame."""
    if type(values) is np.ndarray and values.dtype == float:  # a chain asks this at every step
        return values
    if np.ma.is_masked(values):  # NumPy would use whatever lies under the mask
        raise ValueError(f"{name} has masked values: leave those rows out, or fill them in")
    try:
        if not _has_times(np.asarray(values)):
            return np.asarray(values, dtype=float)
        cause = "it has dates or times: turn them into numbers, such as days since the first"
    except (TypeError, ValueError) as error:
        cause = str(error)
    raise ValueError(f"{name} must be all numbers, with none missing ({cause})")


def _has_times(values: np.ndarray) -> bool:
    """NumPy would count them in whatever unit they are stored in, and a missing one as -9e18."""
    if values.dtype == object:
        return any(isinstance(value, _TIMES) for value in values.flat)
    return values.dtype.kind in "mM"


def column_names(values: Any) -> list[str]:
    """The names along the last axis of a data frame, or of a series, if it has any."""
    labels = list(values.axes[-1]) if hasattr(values, "axes") else getattr(values, "columns", [])
    return list(labels) if all(isinstance(label, str) for label in labels) else []


def by_name(x: Any, names: list[str]) -> Any:
    """These columns of x in this order, if both they and x have names. Otherwise x itself."""
    found = column_names(x)
    if not names or not found or found == names:
        return x
    if odd := [name for name in names if found.count(name) != 1 or names.count(name) > 1]:
        count = "more than one" if odd[0] in found else "no"
        raise ValueError(f"there is {count} column {odd[0]!r}, which the training data had")
    return x[names]


def same_rows(x: Any, y: Any) -> None:
    """Rows are paired by position, so two pandas objects must agree on which row is which."""
    both = hasattr(x, "axes") and hasattr(y, "axes")
    if both and len(x) == len(y) and not x.index.equals(y.index):
        raise ValueError(
            "x and y have different indexes, as when only one of them was sorted. Pass "
            "y.loc[x.index] to pair the rows by index, or y.to_numpy() to pair them as they stand."
        )


def weights(w: ArrayLike, size: int = 3) -> Array:
    """One set of weights, or many. The default size is that of a network in the plane."""
    w = numbers(w, "w")
    if w.ndim not in (1, 2) or w.shape[-1] != size:
        raise ValueError(f"w must have shape ({size},) or (K, {size}), not {w.shape}")
    return w


def network(w: ArrayLike, size: int = 3) -> Array:
    """One set of weights."""
    w = numbers(w, "w")
    if w.shape != (size,):
        raise ValueError(f"w must have shape ({size},), not {w.shape}")
    return w


def ensemble(samples: ArrayLike) -> Array:
    """Many sets of three weights, one a row."""
    samples = numbers(samples, "samples")
    if samples.ndim != 2 or samples.shape[1] != 3:
        raise ValueError(f"samples must have shape (K, 3), not {samples.shape}")
    return samples


def points(x: ArrayLike) -> Array:
    """One point, or one a row."""
    x = numbers(x, "x")
    if x.ndim not in (1, 2) or not x.shape[-1]:
        raise ValueError(f"x must have shape (d,) or (n, d), for d features, not {x.shape}")
    if x.shape[-1] > MOST_FEATURES:
        limit = f"x has {x.shape[-1]:,} features, and the limit is {MOST_FEATURES}"
        raise ValueError(f"{limit}. {_TRANSPOSED}")
    if not np.isfinite(x).all():
        raise ValueError("x contains NaN or infinity")
    return x


def plane(x: ArrayLike, what: str) -> Array:
    """Points with two features, for something that makes sense only in a plane."""
    x = points(x)
    if x.shape[-1] != 2:
        raise ValueError(f"{what} needs two features, so x must have shape (n, 2), not {x.shape}")
    return x


def matching(x: ArrayLike, w: ArrayLike) -> tuple[Array, Array]:
    """Points, and weights of the right length for them."""
    features, weighted = column_names(x), column_names(w)[:-1]
    if features != weighted and sorted(features) == sorted(weighted):
        raise ValueError(f"x has its columns in another order than the weights: pass x[{weighted}]")
    x, w = points(x), numbers(w, "w")
    size = x.shape[-1] + 1
    if w.ndim not in (1, 2) or w.shape[-1] != size:
        hint = f" {_TRANSPOSED}" if w.shape[-1:] == (len(x) + 1,) else ""
        raise ValueError(
            f"for x of shape {x.shape}, w must have shape ({size},) or (K, {size}), not {w.shape}:"
            f" a weight for each feature, and then the bias.{hint}"
        )
    return x, w


def data(x: ArrayLike, y: ArrayLike, s: float) -> tuple[Array, Array]:
    same_rows(x, y)
    x, y = numbers(x, "x"), numbers(y, "the labels y must be 0 or 1, so y")
    positive(s, "s")
    if x.ndim != 2 or y.shape != x.shape[:1]:
        shapes = f"x must have shape (n, d) and y shape (n,), not {x.shape} and {y.shape}"
        if x.shape == y.shape[:1]:
            raise ValueError(f"{shapes}. For one feature, make x a column: np.c_[x]")
        raise ValueError(f"{shapes}. {_TRANSPOSED}" if x.shape[1:] == y.shape else shapes)
    if (odd := y[(y != 0) & (y != 1)]).size:
        raise ValueError(f"the labels y must be 0 or 1, not {odd[0]:g}")
    return points(x), y.copy()


def positive(value: float, name: str) -> float:
    with contextlib.suppress(TypeError):  # text, None and pandas's NA cannot be compared
        if 0 < value < math.inf:
            return value
    raise ValueError(f"{name} must be positive and finite, not {value}")


def count(n: float, name: str, least: int = 1) -> int:
    """A whole number, however it was typed: 1e6 will do."""
    if not (isinstance(n, Real) and least <= n < math.inf and n == int(n)):
        raise ValueError(f"{name} must be an integer of at least {least}, not {n!r}")
    return int(n)


def starting_energy(energy: Energy, w: Array, step: float, vectorized: bool = False) -> float:
    """E(w), once the arguments have been found fit to start a chain."""
    positive(step, "step")
    if w.ndim != 1 or not w.size or not np.isfinite(w).all():
        raise ValueError(f"start must be one vector of finite numbers, not {w} (shape {w.shape})")
    batch = np.tile(w, (len(w) + 1, 1)) if vectorized else w
    e = np.asarray(energy(batch), dtype=float)
    if e.shape != batch.shape[:-1]:
        each = "row, since vectorized=True" if vectorized else "call"
        raise ValueError(f"energy must return one number per {each}; it gave shape {e.shape}")
    if not np.isfinite(e).all():
        raise ValueError(f"the energy at the start is {e.flat[0]}; it must not be NaN or infinite")
    return float(e.flat[0])


def arrived(slope: Array, w: Array, s: float) -> bool:
    """Whether Newton's method may stop. A w* far smaller than s is wanted to as many digits."""
    return math.hypot(*slope) <= 1e-10 * min(1.0, math.hypot(*w) / s)


def optimum(w: Array, slope: Array) -> Array:
    """w, if it is within 1e-4 posterior sd of the minimum."""
    if not math.hypot(*slope) < 1e-4:
        raise ValueError(f"w* is lost in rounding error. {RESCALE}")
    return w
