"""Pictures of the ensemble's mean prediction: over the plane, and against what then happened."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.special import logit

from coursekit.figures import BLACK, GREEN, PURPLE, RED, SKY, Points, boundaries, legend, plane
from helpers import Array

_SIDE = 41
_LEVELS = np.array([0.02, 0.1, 0.5, 0.9, 0.98])


def grid(x: Array, points: Points) -> Array:
    """Points, one a row, that cover the data and the named points with a wide margin."""
    everything = np.vstack([x, *points.values()])
    margin = 1.1 * np.where(np.ptp(everything, axis=0), np.ptp(everything, axis=0), 1)
    sides = np.linspace(everything.min(axis=0) - margin, everything.max(axis=0) + margin, _SIDE)
    return np.stack(np.meshgrid(*sides.T), axis=-1).reshape(-1, 2)


def maps(
    x: Array, y: Array, points: Points, grid: Array, *, best: Array, mean: Array, exact: Array
) -> None:
    """Contours of p1 under w*, beside those of the ensemble's mean and the exact mean."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 5), sharex=True, sharey=True)

    def contours(ax: Axes, p: Array, colour: str, width: float, labelled: bool = True) -> None:
        # In log odds the map is nearly a plane, so a coarse grid gives smooth lines.
        odds = logit(p.clip(1e-12, 1 - 1e-12))
        x1, x2, z = (values.reshape(_SIDE, _SIDE) for values in (*grid.T, odds))
        lines = ax.contour(x1, x2, z, logit(_LEVELS), colors=colour, linewidths=width)
        lines.set_linestyle("solid")
        if labelled:
            _label_ends(ax, lines.allsegs)

    for ax in (left, right):
        plane(x, y, points, ax=ax)
        ax.set(xlim=grid[[0, -1], 0], ylim=grid[[0, -1], 1])
    contours(left, best, RED, 1.2)
    contours(right, mean, SKY, 3, labelled=False)
    contours(right, exact, BLACK, 0.7)
    left.set_title(r"$p_1$ under $\mathbf{w}^*$")
    right.set(title="mean of $p_1$ over the ensemble", ylabel="")
    keys = [(RED, 1.2, r"$\mathbf{w}^*$"), (SKY, 3, "samples"), (BLACK, 0.7, "exact")]
    handles = [Line2D([], [], color=colour, lw=lw, label=name) for colour, lw, name in keys]
    figure.legend(handles=[*left.collections[:2], *handles], loc="outside upper center", ncols=5)


def calibration(predicted: Array, observed: Array, low: Array, high: Array) -> None:
    """Groups of cases: the fraction that were malignant, and its range if p1 is honest."""
    _, ax = plt.subplots(figsize=(5.2, 3.4))
    ax.plot([0, 1], [0, 1], color=BLACK, lw=0.8)
    ax.vlines(predicted, low, high, color="0.85", lw=7, label="95% range, if calibrated")
    ax.plot(predicted, observed, "o", label="held-out cases")
    ax.set(xlabel="predicted probability of malignancy", ylabel="fraction that were malignant")
    legend(ax)


def spread_against_mean(
    x: Array, y: Array, networks: Array, predictions: Mapping[str, Array], **names: Any
) -> None:
    """A small training set's boundaries, and each case's sd against its mean in two ensembles."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.3))
    boundaries(plane(x, y, ax=left, **names), networks[:100])
    left.set_title(f"trained on {len(y)} cases")
    looks = [(GREEN, "x"), (PURPLE, "s")]
    for (name, p), (colour, marker) in zip(predictions.items(), looks, strict=True):
        right.plot(
            p.mean(axis=0),
            p.std(axis=0),
            marker,
            ms=3.5,
            mfc="none",
            mew=0.7,
            color=colour,
            label=name,
        )
    right.set(xlabel="mean of $p_1$", ylabel="sd of $p_1$", title="each held-out case")
    figure.legend(loc="outside upper center", ncols=4)


def _label_ends(ax: Axes, contours: list[list[Array]]) -> None:
    """Write each level on its line, near alternate ends, where the lines are furthest apart."""
    box = {"fc": "white", "ec": "none", "pad": 0.5}
    for n, (level, pieces) in enumerate(zip(_LEVELS, contours, strict=True)):
        line = max(pieces, key=len, default=np.empty((0, 2)))
        if len(line):
            line = line[np.argsort(line[:, 0])]
            x1, x2 = line[round((len(line) - 1) * (0.07, 0.93)[n % 2])]
            ax.text(x1, x2, f"{level:g}", size=8, ha="center", va="center", bbox=box)
