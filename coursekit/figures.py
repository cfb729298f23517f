"""One look for every figure, plain curves, and the plane of training points."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from cycler import cycler
from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.ticker import AutoLocator
from matplotlib_inline.backend_inline import set_matplotlib_formats
from numpy.typing import ArrayLike

from _helpers import check
from coursekit._display.pictures import Described, description_of, read_aloud
from coursekit.scaling import Units, units_of
from helpers import Array

# Okabe and Ito's colour-blind-safe palette. Samples are sky blue, w* red, exact answers black.
BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, BLACK, GREY = "#56B4E9", "#D55E00", "#000000", "#777777"

Points = Mapping[str, Sequence[float]]


def use_style() -> None:
    """Apply the shared look to every figure from here on, in place of any style set before."""
    if hasattr(get_ipython(), "kernel"):
        set_matplotlib_formats("retina")
    # Figures lay themselves out, but a habitual plt.tight_layout() does no harm.
    warnings.filterwarnings("ignore", "The figure layout has changed to tight")
    plt.style.use("default")
    plt.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PURPLE, SKY, RED]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "axes.titley": 1.0,
            "figure.constrained_layout.use": True,
            "figure.figsize": (6.4, 3.2),
            "font.size": 10,
            "legend.fontsize": 9,
            "legend.frameon": False,
            "lines.linewidth": 1.4,
        }
    )


def show(key: str) -> None:
    """Show the figure just drawn, with the description that coursekit/descriptions has for it."""
    describe(description_of(key))


def describe(description: str) -> None:
    """Show the figure just drawn, with what a screen reader says in its place."""
    if not plt.get_fignums():
        raise ValueError(
            "There is no figure to describe. Draw it in this cell, with no plt.show()."
        )
    figure = plt.gcf()
    plt.close(figure)  # or the notebook would show it a second time
    display(Described(figure, description))
    read_aloud(description)


def plane(
    x: Array,
    y: ArrayLike,
    points: Points | None = None,
    *,
    ax: Axes | None = None,
    axis_names: Sequence[str] = ("$x_1$", "$x_2$"),
    class_names: Sequence[str] = ("class 0", "class 1"),
    names_on_top: bool = False,
    units: Units | None = None,
) -> Axes:
    """The training points by class, with any named points marked. The view is then fixed.

    For points in the thick of the data, `names_on_top` lifts their names clear of it.
    `x` and `points` are in the model's units, as is whatever else is drawn on these axes. The ticks
    read in the file's, given `units`, or `points` that `units.points` made.
    """
    x, units = (
        check.plane(x, "a figure of the plane"),
        units or units_of({} if points is None else points),
    )
    ax = ax or plt.subplots(figsize=(6.2, 4))[1]
    for label, (colour, marker) in enumerate([(BLUE, "o"), (ORANGE, "^")]):
        x1, x2 = x[np.equal(y, label)].T
        ax.scatter(x1, x2, s=18, c=colour, marker=marker, lw=0, zorder=3, label=class_names[label])
    if points:
        x1, x2 = np.transpose(list(points.values()))
        ax.scatter(x1, x2, s=45, c="white", marker="D", edgecolors=BLACK, zorder=5)
    ax.margins(0.08)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), xlabel=axis_names[0], ylabel=axis_names[1])
    if units.standardised:
        for feature, axis in enumerate([ax.xaxis, ax.yaxis]):
            ticks = _FileTicks(units, feature)
            axis.set_major_locator(ticks)
            axis.set_major_formatter(ticks.label)
    if names_on_top:
        _name_points_from_top(ax, points or {})
    else:
        _name_points(ax, points or {})
    return ax


class _FileTicks(AutoLocator):
    """Ticks on a standardised axis that fall on round numbers of the file's, and read as those."""

    def __init__(self, units: Units, feature: int) -> None:
        super().__init__()
        self._units, self._feature = units, feature

    def tick_values(self, vmin: float, vmax: float) -> Any:
        centre, scale = self._units.centre[self._feature], self._units.scale[self._feature]
        low, high = centre + scale * vmin, centre + scale * vmax
        self.set_params(nbins=5 if max(abs(low), abs(high)) >= 1e4 else "auto")  # long labels
        return (np.asarray(super().tick_values(low, high)) - centre) / scale

    def label(self, tick: float, _position: float) -> str:
        value = self._units.as_typed((tick, tick))[self._feature]
        return f"{value + 0.0:.10g}".replace("-", "\N{MINUS SIGN}")


def _name_points_from_top(ax: Axes, points: Points) -> None:
    """Put each name on a row of its own at the top of the view, with a line down to its point."""
    for row, (name, (x1, x2)) in enumerate(reversed(list(points.items()))):
        ax.annotate(
            name,
            (x1, x2),
            xytext=(x1, 0.94 - 0.07 * row),
            textcoords=("data", "axes fraction"),
            ha="center",
            arrowprops={"arrowstyle": "-", "lw": 0.6, "shrinkB": 4},
            path_effects=[withStroke(linewidth=3, foreground="white")],
            weight="bold",
            parse_math=False,
            zorder=5,
        )


def _name_points(ax: Axes, points: Points) -> None:
    """Put each name beside its point, or on a line leading to it where points nearly coincide."""
    at = {name: ax.transLimits.transform(point) for name, point in points.items()}
    for name, here in at.items():
        crowd = [other for other, there in at.items() if abs(there - here).max() < 0.05]
        crowd.sort(key=lambda other: at[other][1])
        inwards = np.where(here < 0.5, 1, -1)
        rank = crowd.index(name) if inwards[1] > 0 else crowd[::-1].index(name)
        ax.annotate(
            name,
            (points[name][0], points[name][1]),
            xytext=(26 * inwards[0], 14 * rank * inwards[1]) if crowd[1:] else (7, -7),
            textcoords="offset points",
            ha="right" if crowd[1:] and inwards[0] < 0 else "left",
            arrowprops={"arrowstyle": "-", "lw": 0.6, "shrinkB": 4} if crowd[1:] else None,
            path_effects=[withStroke(linewidth=3, foreground="white")],
            weight="bold",
            parse_math=False,
            zorder=5,
        )


def boundaries(ax: Axes, w: ArrayLike, label: str | None = None, colour: str = RED) -> None:
    """The line where p1 = 1/2: bold for one set of weights, faint for each row of many."""
    rows, view = np.atleast_2d(check.weights(w)), np.array([ax.get_xlim(), ax.get_ylim()])
    rows = rows[rows[:, :2].any(axis=1)]  # with w1 = w2 = 0 there is no line
    centre, size = view.mean(axis=1), view[:, 1] - view[:, 0]
    # In units where the view is a unit square, go one unit each way from the line's nearest point.
    normal = rows[:, :2] * size
    length = np.linalg.norm(normal, axis=1, keepdims=True)
    nearest = -(rows[:, :2] @ centre + rows[:, 2])[:, None] * normal / length**2
    along = normal[:, ::-1] * (1, -1) / length
    ends = list(centre + size * np.stack([nearest - along, nearest + along], axis=1))
    if np.ndim(w) == 1:
        lines = LineCollection(ends, colors=colour, linewidths=1.8, zorder=4, label=label)
    else:
        lines = LineCollection(ends, colors=GREY, linewidths=0.7, alpha=0.3, label=label)
    ax.add_collection(lines, autolim=False)


def curves(
    x: ArrayLike,
    lines: Mapping[str, ArrayLike],
    level: Mapping[str, float] | None = None,
    *,
    marker: str = "",
    **axes: Any,
) -> None:
    """Named curves over a common x, and named levels to compare them with. `axes` go to ax.set."""
    _, ax = plt.subplots(figsize=(6, 3))
    dashes = cycle(["-", "--", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5))])  # for a page without colour
    for name, y in lines.items():
        ax.plot(x, y, label=name, ls=next(dashes), marker=marker, ms=4, lw=1.2)
    for name, height in (level or {}).items():
        ax.axhline(height, color=BLACK, ls=":", lw=1.3, label=name)
    ax.set(**axes)
    legend(ax)


def readable_ticks(ax: Axes) -> None:
    """Write the x axis's numbers in full, with no offset beside its label. Slant long ones."""
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    ax.locator_params(axis="x", nbins=4)
    if max(len(label.get_text()) for label in ax.get_xticklabels()) > 5:
        plt.setp(ax.get_xticklabels(), rotation=30, ha="right", rotation_mode="anchor")


def legend(ax: Axes) -> None:
    """This panel's legend in one row above the figure, where it can hide no data."""
    handles, labels = ax.get_legend_handles_labels()
    ax.figure.legend(handles, labels, loc="outside upper center", ncols=len(labels))
