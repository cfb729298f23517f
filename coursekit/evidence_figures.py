"""Pictures of the free energy: how it is integrated, what it prefers, and two rival models."""

from collections.abc import Callable, Mapping
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.lines import Line2D

from coursekit.figures import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, Points, legend, plane
from helpers import Array

_LOOKS = [(GREEN, "solid", ""), (PURPLE, "dashed", "////")]  # a model's colour, line and hatching
_SIDE = 60


def integrand(ladder: Array, U: Array) -> None:
    """The mean misfit on each rung against beta, and the same area on the ladder's own scale."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 2.8))
    for ax, along, height in [(left, ladder - ladder[0], U), (right, np.log(ladder), ladder * U)]:
        ax.fill_between(along, height, color=SKY, alpha=0.4, lw=0, label="area: $F$")
        ax.plot(along, height, "o-", color=BLUE, ms=4, lw=1.1, label="the rungs")
        ax.set_ylim(bottom=0)
    left.set(xlabel=r"$\beta$", ylabel=r"$U(\beta)$")
    right.set(xlabel=r"$t = \log(\beta + \beta_0)$", ylabel=r"$(\beta + \beta_0)\, U(\beta)$")
    legend(left)


def free_energy(widths: Array, F: Array, U: Array, s: float) -> None:
    """F and its two terms against the prior's width, with the least F and our own s marked."""
    _, ax = plt.subplots(figsize=(6.4, 3.4))
    ax.plot(widths, F, color=BLACK, lw=1.8, label="$F = U - S$")
    ax.plot(widths, U, color=BLUE, ls="--", label="misfit, $U$")
    ax.plot(widths, F - U, color=ORANGE, ls="-.", label="lost entropy, $-S$")
    ax.plot(widths[F.argmin()], F.min(), "o", color=BLACK, label="least $F$")
    ax.axvline(s, color=GREY, ls=":", label=f"$s$ = {s:g}")
    ax.set(xscale="log", xlabel="width of the prior, $s$", ylabel="in units of $k_B T$")
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_formatter("{x:g}")
    legend(ax)


def rivals(
    x: Array, y: Array, points: Points, name: str, models: Mapping[str, Callable[[Array], Array]]
) -> None:
    """Each model's boundary, and its histogram at the named point.

    A model takes rows of points, and gives a row of p1 for each of its networks.
    """
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.7), width_ratios=[5, 4])
    plane(x, y, points, ax=left)
    x1, x2 = (np.linspace(low, high, _SIDE) for low, high in (left.get_xlim(), left.get_ylim()))
    keys, bins = [], np.linspace(0, 1, 21)
    for (model, predict), (colour, line, hatch) in zip(models.items(), cycle(_LOOKS)):
        rows = (np.column_stack([x1, np.full_like(x1, height)]) for height in x2)
        mean = [predict(row).mean(axis=0) for row in rows]
        left.contour(x1, x2, mean, [0.5], colors=colour, linestyles=line, linewidths=1.8)
        p = predict(np.array([points[name]]))[:, 0]
        heights, _ = np.histogram(p, bins, density=True)
        right.stairs(heights, bins, color=colour, ls=line, lw=1.5, hatch=hatch)
        keys.append(Line2D([], [], color=colour, ls=line, lw=1.8, label=model))
    left.set_title("where the mean of $p_1$ is one half")
    right.set_title(f"predictions at {name}", parse_math=False)
    right.set(xlabel="$p_1$", ylabel="probability density")
    right.locator_params(axis="y", nbins=4)
    figure.legend(handles=[*left.collections[:2], *keys], loc="outside upper center", ncols=4)
