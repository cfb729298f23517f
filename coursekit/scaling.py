"""Measuring each feature by the training points' own spread, so that its units do not matter."""

from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _helpers import Array, check
from coursekit._nearness import Neighbourhood


def standardiser(x: Array) -> tuple[Array, Array]:
    """The centre and scale that give each feature mean 0 and sd 1. A constant one keeps scale 1."""
    return x.mean(axis=0), np.where(is_constant(x), 1.0, x.std(axis=0))


def is_constant(x: Array) -> NDArray[np.bool_]:
    """For each column, whether its values differ by no more than a computer's rounding."""
    spread = np.ptp(x, axis=0)
    # What is left of a - b, or of a sum in single precision, is a few steps of one power of two.
    steps = np.ldexp(x - x.min(axis=0), 6 - np.frexp(spread)[1])
    leftovers = (spread < 1e-6) & (steps % 1 == 0).all(axis=0)
    return leftovers | (spread <= 1e-13 * abs(x).max(axis=0))


@dataclass(frozen=True)
class Units:
    """The way from a file's units to the model's and back. A reader sees only the file's."""

    centre: Array
    scale: Array
    standardised: bool
    names: list[str] = field(default_factory=list)  # of the columns, if they came in a data frame

    def convert(self, x: ArrayLike) -> Array:
        """One point or many, from the file's units to the model's. A data frame goes by name."""
        return (self._points(x) - self.centre) / self.scale

    def in_file(self, x: ArrayLike) -> Array:
        """One point or many, from the model's units to the file's."""
        return self._points(x) * self.scale + self.centre

    def weights_in_file(self, w: ArrayLike) -> Array:
        """The weights that give the same p1 from a point in the file's units."""
        w = np.asarray(w, dtype=float)
        slopes = w[..., :-1] / self.scale
        return np.concatenate([slopes, (w[..., -1] - slopes @ self.centre)[..., None]], axis=-1)

    def as_typed(self, point: ArrayLike) -> list[float]:
        """One point in the file's units, without what the round trip left, such as 2e-16."""
        if not self.standardised:
            return self.in_file(point).tolist()
        places = 9 - np.floor(np.log10(self.scale)).astype(int)
        return [value + 0.0 for value in map(round, self.in_file(point).tolist(), places.tolist())]

    def label(self, point: ArrayLike) -> str:
        """A point in the model's units, written in the file's: "(−1, 3.5)"."""
        text = ", ".join(f"{value:.8g}" for value in self.as_typed(point))
        return f"({text})".replace("-", "\N{MINUS SIGN}")

    def points(self, named: Mapping[str, ArrayLike]) -> "NamedPoints":
        """These points, which are in the file's units, in the model's."""
        points = NamedPoints(self)
        points.update(named)
        return points

    def _points(self, x: ArrayLike) -> Array:
        x, d = check.points(check.by_name(x, self.names)), len(self.centre)
        if x.shape[-1] != d:
            raise ValueError(f"x must have shape ({d},) or (n, {d}), not {x.shape}")
        return x


class Point(tuple[float, ...]):
    """Coordinates in the model's units, which print as they were typed, in the file's."""

    label = ""

    def __str__(self) -> str:
        return self.label


class NamedPoints(MutableMapping[str, Any]):
    """Points that are put in, however late, in the file's units, and come out in the model's."""

    def __init__(self, units: Units) -> None:
        self.units = units
        self._converted: dict[str, Point] = {}

    def __setitem__(self, name: str, point: ArrayLike) -> None:
        d = len(self.units.centre)
        if np.shape(point) != (d,):
            wanted = "two numbers (x1, x2)" if d == 2 else f"{d} number(s), one a feature"
            raise ValueError(f"the point {name} must be {wanted}, not {point!r}")
        if isinstance(point, Point):  # one of ours, put back under another name
            self._converted[name] = point
            return
        converted = Point(self.units.convert(point).tolist())
        converted.label = self.units.label(converted)
        self._converted[name] = converted

    def __getitem__(self, name: str) -> Point:
        return self._converted[name]

    def __delitem__(self, name: str) -> None:
        del self._converted[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._converted)

    def __len__(self) -> int:
        return len(self._converted)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{name!r}: {point}" for name, point in self.items()) + "}"


def choose_units(x: ArrayLike, *, standardise: bool) -> tuple[Array, Units]:
    """A file's points as the model is to see them, and the units that take test points along."""
    names, x = check.column_names(x), check.points(x)
    if x.ndim != 2 or not x.size:
        raise ValueError(f"x must have shape (n, d), with a row for each point, not {x.shape}")
    centre, scale = standardiser(x) if standardise else (np.zeros(x.shape[1]), np.ones(x.shape[1]))
    units = Units(centre, scale, standardise, names)
    return units.convert(x), units


def unchanged(n_features: int = 2) -> Units:
    """The units of a model that sees the file's numbers as they are."""
    return Units(np.zeros(n_features), np.ones(n_features), standardised=False)


def units_of(points: Mapping[str, ArrayLike]) -> Units:
    """The units that made these test points. A plain dict is in the file's units already."""
    return points.units if isinstance(points, NamedPoints) else unchanged()


def far_from(x: ArrayLike, points: Mapping[str, ArrayLike]) -> list[str]:
    """The points that are far from every training point, beside how far those are from each other.

    Of new points that are like the training points, about one in a hundred is far, or fewer.
    """
    z, units = choose_units(x, standardise=True)
    cases = np.reshape([units.convert(point) for point in points.values()], (-1, z.shape[1]))
    return list(compress(points, Neighbourhood(z).excludes(cases)))
