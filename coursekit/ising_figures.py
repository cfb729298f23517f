"""Pictures of the Ising lattice, and an explorer of its temperature."""

from collections.abc import Callable, Mapping

import matplotlib.pyplot as plt
import numpy as np
from ipywidgets import SelectionSlider
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike

from coursekit._display.pictures import description_of
from coursekit._display.widgets import Explorer
from coursekit.chains import Summary
from coursekit.figures import BLACK, BLUE, GREY, ORANGE, legend
from coursekit.ising import LatticeRun
from helpers import Array


def snapshots(lattices: Mapping[str, ArrayLike]) -> None:
    """Named lattices side by side: up is light orange and down is dark blue."""
    _, axes = plt.subplots(1, len(lattices), figsize=(8, 0.6 + 7 / len(lattices)), squeeze=False)
    for ax, (name, spins) in zip(axes[0], lattices.items(), strict=True):
        _lattice(ax, spins, name)
        ax.label_outer()


def against_theory(
    summaries: Mapping[float, Summary], theory: Callable[[float], Array], T_c: float
) -> None:
    """Each temperature's mean energy and magnetisation, over the curves of theory(T)."""
    _, axes = plt.subplots(1, 2, figsize=(8, 3.1))
    fine = np.linspace(0.95 * min(summaries), 1.05 * max(summaries), 1500)
    exact = np.array([theory(T) for T in fine])
    kinds = {False: (BLUE, "chain, ± 2 error bars"), True: ("white", "chain too short")}
    for i, (ax, name) in enumerate(zip(axes, ["energy", "magnetisation"], strict=True)):
        ax.plot(fine, exact[:, i], color=BLACK, lw=1, label="exact, infinite lattice")
        ax.axvline(T_c, color=GREY, ls=":", label="$T_c$")
        for short, (face, label) in kinds.items():
            rows = [
                (T, summary.mean[i], 0 if short else 2 * summary.mcse[i])
                for T, summary in summaries.items()
                if summary.short[i] == short
            ]
            T, mean, error = np.reshape(rows, (-1, 3)).T
            ax.errorbar(T, mean, error, fmt="o", ms=4, color=BLUE, mfc=face, label=label)
        ax.set(xlabel="temperature $T$", ylabel=f"{name} per spin")
    legend(axes[0])


def slowing(
    T: ArrayLike, tau: Array, crossing: Array, too_short: ArrayLike, n_sweeps: int, T_c: float
) -> None:
    """The autocorrelation time and its estimate. For a chain that is too short, a lower bound."""
    _, ax = plt.subplots(figsize=(6.4, 3.3))
    T, short = np.asarray(T), np.asarray(too_short)
    measured, estimated = np.where(short, np.nan, [tau, crossing])  # a gap in each line
    ax.plot(T, measured, "o-", color=BLUE, ms=4, lw=1.2, label=r"autocorrelation time $\tau$")
    ax.plot(T, estimated, "s--", color=ORANGE, ms=4, lw=1.2, label=r"$(2\,\mathrm{sd} / \delta)^2$")
    if short.any():
        least, label = tau[short], "too short: a lower bound"
        ax.errorbar(T[short], least, least, lolims=True, fmt="none", color=BLUE)  # upward arrows
        ax.plot(T[short], least, "o", color=BLUE, mfc="white", ms=4, label=label)
    ax.axvline(T_c, color=GREY, ls=":", label="$T_c$", zorder=0)
    ax.axhline(n_sweeps, color=GREY, lw=0.8)
    ax.annotate("length of the run", (T.max(), 1.25 * n_sweeps), ha="right", size=9)
    ax.set(xlabel="temperature $T$", ylabel="sweeps", yscale="log")
    legend(ax)


def explorer(runs: Mapping[float, LatticeRun]) -> Explorer:
    """Choose a temperature; see its last lattice, and its magnetisation sweep by sweep."""
    runs = dict(sorted(runs.items()))

    def draw(left: Axes, right: Axes, T: float) -> None:
        _lattice(left, runs[T].spins, f"T = {T:g}")
        right.plot(runs[T].magnetisation, color=BLUE, lw=0.7)
        right.set(xlabel="sweep", ylabel="magnetisation per spin", ylim=(-1.05, 1.05))

    options = list(runs)
    slider = SelectionSlider(
        options=options, value=options[len(runs) // 2], description="T", continuous_update=False
    )
    return Explorer(description_of("lattice-explorer"), draw, in_book={"T": options}, T=slider)


def _lattice(ax: Axes, spins: ArrayLike, title: str) -> None:
    ax.imshow(spins, cmap=ListedColormap([BLUE, ORANGE]), vmin=-1, vmax=1, interpolation="nearest")
    ax.set(title=title, xlabel="column", ylabel="row")
    ax.locator_params(integer=True, nbins=5)
