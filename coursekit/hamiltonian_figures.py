"""Pictures of Hamiltonian dynamics, and of the random walk that it replaces."""

from collections.abc import Callable, Collection, Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.stats import norm

import helpers
from coursekit._display.pictures import description_of
from coursekit._display.sliders import Scale
from coursekit._display.widgets import Explorer
from coursekit._posterior.importance import ImportancePosterior
from coursekit.chain_figures import energy_contours
from coursekit.chains import Summary
from coursekit.ensemble_figures import histogram
from coursekit.figures import BLACK, BLUE, ORANGE, RED, legend
from helpers import Array, Energy

Integrator = Callable[..., tuple[Array, Array]]  # (force, w, p, dt, n_steps) -> (w, p)


def progress(curves: Mapping[int, ArrayLike], too_short: Collection[int] = ()) -> None:
    """For each number of weights, rows of (acceptance rate, mean squared move), and their limit.

    `too_short` has the numbers of weights whose rows come from chains that cannot be trusted.
    """
    _, ax = plt.subplots(figsize=(6, 3.2))
    for (size, rows), marker in zip(curves.items(), "os^Dv", strict=False):
        label = f"{size} weights" + (",\ntoo short" if size in too_short else "")
        ax.plot(*np.transpose(rows), marker=marker, ms=4, lw=1, label=label)
    length = np.linspace(0, 8, 801)
    accepted = 2 * norm.cdf(-length / 2)
    moved = length**2 * accepted
    ax.plot(accepted, moved, color=BLACK, lw=1, label="infinitely many")
    ax.axvline(best := accepted[moved.argmax()], color=BLACK, ls=":", lw=1)
    ax.text(best + 0.01, 0.05, f"{best:.3f}")
    ax.set(xlabel="acceptance rate", ylabel="mean squared move", xlim=(0, 1), ylim=(0, None))
    legend(ax)


def race(E: Energy, w_star: Array, paths: Mapping[str, ArrayLike]) -> None:
    """Two named paths side by side, on the same contours."""
    figure, axes = plt.subplots(1, 2, figsize=(8, 3.6), sharex=True, sharey=True)
    around = np.vstack([np.asarray(path) for path in paths.values()])
    for ax, (name, path), colour in zip(axes, paths.items(), (ORANGE, BLUE), strict=True):
        energy_contours(E, w_star, around, ax)
        _path(ax, np.asarray(path), colour)
        ax.set_title(name)
        ax.label_outer()
    legend(ax)


def explorer(
    integrate: Integrator, x: Array, y: ArrayLike, s: float, start: Array, p: ArrayLike
) -> Explorer:
    """Choose the time step and the number of steps; watch the path and its error in energy."""
    x, y, state = np.array(x), np.array(y), np.array([start, p], dtype=float)
    E, w_star = helpers.energy_function(x, y, s), helpers.find_optimum(x, y, s)
    L = helpers.laplace_axes(w_star, x, s)
    sigma, reach = np.linalg.svd(L, compute_uv=False).min(), np.linalg.norm(L, axis=1)
    around = np.array([w_star - 2 * reach, w_star + 3 * reach])
    well = energy_contours(E, w_star, around, Figure().subplots())  # too slow to do at every move

    def force(w: Array) -> Array:
        return -helpers.gradient(w, x, y, s)

    def draw(left: Axes, right: Axes, dt: float, n_steps: int) -> None:
        states = [state]
        for _ in range(n_steps):
            states.append(np.array(integrate(force, *states[-1], dt * sigma, 1)))
        w, momentum = np.swapaxes(states, 0, 1)
        H = E(w) + (momentum**2).sum(axis=1) / 2
        _copy_contours(well, left)
        left.plot(*w_star[:2], "*", color=RED, mec=BLACK, mew=0.5, ms=12, zorder=6)
        _path(left, w, BLUE)
        right.axhline(0, color=BLACK, lw=0.6)
        right.plot(H - H[0], ".-", color=BLUE, lw=0.8)
        right.set_yscale("symlog", linthresh=1)
        right.set_yticks([-1, 0, 1, 10, 100, 1000], ["−1", "0", "1", "10", "100", "1000"])
        right.set(xlabel="step", ylabel=r"error in energy, $\Delta H$")
        right.set(xlim=(0, 41), ylim=(-2, 3000))
        rise = H[-1] - H[0]
        left.figure.suptitle(
            f"{n_steps} steps of {dt:g} σ change H by {rise:+z,.2f}, so the move is accepted with "
            f"probability {np.exp(-max(rise, 0)):.2f}".replace("-", "−")
        )

    steps, counts = [0.25, 0.5, 1.0, 1.25, 1.5, 1.75, 2.0, 2.25, 2.5], [2, 5, 10, 20, 30, 40]
    return Explorer(
        description_of("leapfrog-explorer"),
        draw,
        in_book={"dt": steps, "n_steps": counts},
        dt=Scale("δt / σ", steps, 1.0),
        n_steps=Scale("steps", counts, 20),
    )


def against_importance(summary: Summary, weighted: ImportancePosterior, w_star: Array) -> None:
    """How far each weight's mean in a chain, and its value at w*, lie from the independent mean."""
    _, ax = plt.subplots(figsize=(7, 3))
    number, bars = np.arange(1, len(w_star) + 1), 2 * summary.mcse / weighted.sd
    chain, peak = (np.array([summary.mean, w_star]) - weighted.mean) / weighted.sd
    ax.axhline(0, color=BLACK, lw=0.8, label="importance sampling")
    ax.plot(number, peak, "*", color=RED, ms=7, label=r"$\mathbf{w}^*$")
    if summary.too_short:
        ax.plot(number, chain, "o", color=BLUE, mfc="white", ms=4, label="the chain, too short")
    else:
        label = "the chain, ± 2 error bars"
        ax.errorbar(number, chain, bars, fmt="o", color=BLUE, ms=3, label=label)
    ax.set(xlabel="weight (the last is the bias)", ylabel="distance from the mean, in sds")
    legend(ax)


def patients(predictions: Mapping[str, tuple[Array, Array]]) -> None:
    """For each named case, the histogram of p1 from two measurements, over that from thirty."""
    _, axes = plt.subplots(2, len(predictions), figsize=(8, 4), sharex=True, squeeze=False)
    for column, (name, pair) in zip(axes.T, predictions.items(), strict=True):
        for ax, p in zip(column, pair, strict=True):
            histogram(ax, p, np.linspace(0, 1, 41))
            ax.set(xlabel="", ylabel="", xticks=[0, 0.5, 1], yticks=[])
        column[0].set_title(name)
        column[1].set_xlabel("$p_1$")
    axes[0, 0].set_ylabel("density, with\ntwo measurements")
    axes[1, 0].set_ylabel("density, with\nthirty")


def _path(ax: Axes, w: Array, colour: str) -> None:
    ax.plot(*w[:, :2].T, ".-", color=colour, lw=1, ms=5, zorder=4)
    ax.plot(*w[0, :2], "o", color="white", mec=BLACK, ms=7, zorder=5, label="start")
    ax.plot(*w[-1, :2], "s", color=BLACK, ms=7, zorder=5, label="end")


def _copy_contours(source: Axes, ax: Axes) -> None:
    for lines in source.collections:
        ax.add_collection(PathCollection(lines.get_paths(), fc="none", ec="0.25", lw=0.7))
    for label in source.texts:
        copy = ax.text(*label.get_position(), label.get_text(), size=8, clip_on=True)
        copy.set(ha="center", va="center", rotation=label.get_rotation())
    ax.set(xlim=source.get_xlim(), ylim=source.get_ylim())
    ax.set(xlabel=source.get_xlabel(), ylabel=source.get_ylabel())
