"""Measuring the plane by the training points' own spread, so that their units do not matter."""

from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _helpers import Array, check

_FAR = 2.0  # sds of the data


def standardiser(x: Array) -> tuple[Array, Array]:
    """The centre and scale that give each feature mean 0 and sd 1. A constant one keeps scale 1."""
    return x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)


@dataclass(frozen=True)
class Units:
    """The way from a file's units to the model's, for training points and test points alike."""

    centre: Array
    scale: Array
    standardised: bool

    def convert(self, x: ArrayLike) -> Array:
        return (check.points(x) - self.centre) / self.scale

    def points(self, named: Mapping[str, ArrayLike]) -> "NamedPoints":
        """These points, which are in the file's units, in the model's."""
        points = NamedPoints(self)
        points.update(named)
        return points


class NamedPoints(MutableMapping[str, Any]):
    """Points that are put in, however late, in the file's units, and come out in the model's."""

    def __init__(self, units: Units) -> None:
        self._units = units
        self._converted: dict[str, tuple[float, float]] = {}

    def __setitem__(self, name: str, point: ArrayLike) -> None:
        if np.shape(point) != (2,):
            raise ValueError(f"the point {name} must be two numbers (x1, x2), not {point!r}")
        x1, x2 = self._units.convert(point).tolist()
        self._converted[name] = (x1, x2)

    def __getitem__(self, name: str) -> tuple[float, float]:
        return self._converted[name]

    def __delitem__(self, name: str) -> None:
        del self._converted[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._converted)

    def __len__(self) -> int:
        return len(self._converted)

    def __repr__(self) -> str:
        return repr(self._converted)


def choose_units(x: Array, *, standardise: bool) -> tuple[Array, Units]:
    """A file's points as the model is to see them, and the units that take test points along."""
    centre, scale = standardiser(x) if standardise else (np.zeros(2), np.ones(2))
    units = Units(centre, scale, standardise)
    return units.convert(x), units


def far_from(x: Array, points: Mapping[str, ArrayLike]) -> list[str]:
    """The points that are over two sds from every training point.

    The sd is the data's own in that direction (Mahalanobis's distance), so a point can be far by
    lying off the line along which two correlated features go together.
    """
    centre, scale = standardiser(x)
    z = (x - centre) / scale
    metric = np.linalg.inv(z.T @ z / len(z) + 1e-6 * np.eye(2))  # collinear data has no width
    gaps = {name: (x - np.asarray(point)) / scale for name, point in points.items()}
    return [name for name, gap in gaps.items() if np.vecdot(gap @ metric, gap).min() > _FAR**2]
