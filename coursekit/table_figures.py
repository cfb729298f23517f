"""Pictures of a whole table's model: its named weights, its honesty, and its new cases."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import binom

from coursekit._data.cells import shorten
from coursekit.chains import thin
from coursekit.figures import BLACK, BLUE, GREY, RED, SKY, legend

_MOST_CASES = 25


def weights(networks: pd.DataFrame) -> None:
    """Each named weight's mean, and the range that holds 95% of the networks."""
    low, high = networks.quantile([0.025, 0.975]).to_numpy()
    ax = _intervals(list(networks), networks.mean().to_numpy(), low, high)
    ax.axvline(0, color=BLACK, lw=0.8)
    ax.set(xlabel="weight, for the standardised column", ylabel="column")
    legend(ax)


def twins(networks: pd.DataFrame, first: str, second: str) -> None:
    """The ensemble in the plane of two weights, with each one's own 95% interval."""
    _, ax = plt.subplots(figsize=(5.4, 3.9))
    pair = networks[[first, second]].to_numpy()
    ax.plot(*thin(pair, 1500).T, ".", color=SKY, ms=2.5, label="networks")
    ax.plot(0, 0, "X", color=RED, ms=9, zorder=4, label="both weights zero")
    ax.axhline(0, color=GREY, lw=0.6)
    ax.axvline(0, color=GREY, lw=0.6)
    across, up = np.quantile(pair, [0.025, 0.975], axis=0).T
    left, bottom = ax.get_xlim()[0], ax.get_ylim()[0]
    ax.plot(across, [bottom] * 2, color=BLUE, lw=4, label="95% intervals")
    ax.plot([left] * 2, up, color=BLUE, lw=4)
    ax.set_xlabel(f"weight of {shorten(first)}", parse_math=False)
    ax.set_ylabel(f"weight of {shorten(second)}", parse_math=False)
    legend(ax)


def calibration(p: pd.Series, y: pd.Series) -> None:
    """Cases grouped by their held-out prediction: the share in class 1, and its range if honest."""
    groups = np.digitize(p, [0.05, 0.2, 0.4, 0.6, 0.8, 0.95])
    size = p.groupby(groups).size().to_numpy()
    predicted, observed = p.groupby(groups).mean(), y.groupby(groups).mean()
    low, high = np.array(binom.interval(0.95, size, predicted)) / size
    _, ax = plt.subplots(figsize=(5.2, 3.4))
    ax.plot([0, 1], [0, 1], color=BLACK, lw=0.8)
    ax.vlines(predicted, low, high, color="0.85", lw=11, label="95% range, if calibrated")
    ax.plot(predicted, observed, "o", label="held-out cases")
    ax.set_xlabel(f"held-out probability of {shorten(str(y.name))}", parse_math=False)
    ax.set_ylabel("share that were of class 1")
    legend(ax)


def cases(spread: pd.DataFrame, outcome: str) -> None:
    """Each new case's mean prediction and 95% range. Of many cases, an even sample by mean."""
    ranked = spread.sort_values("mean")
    shown = ranked.iloc[np.linspace(0, len(ranked) - 1, min(len(ranked), _MOST_CASES)).astype(int)]
    names = [f"{row} (far)" if far else str(row) for row, far in shown["far"].items()]
    ax = _intervals(names, *(shown[column].to_numpy() for column in ("mean", "low", "high")))
    ax.axvline(0.5, color=BLACK, ls=":", lw=1)
    ax.set(xlim=(-0.02, 1.02), ylabel="row of the file")
    ax.set_xlabel(f"probability of {shorten(outcome)}", parse_math=False)
    if len(shown) < len(ranked):
        ax.set_title(f"{len(shown)} of the {len(ranked):,} cases, from the lowest to the highest")
    legend(ax)


def _intervals(names: list[str], mean: np.ndarray, low: np.ndarray, high: np.ndarray) -> Axes:
    # A long name loses its middle, since its start is the column and its end is the category.
    names = [name if len(name) <= 50 else f"{name[:24]}...{name[-23:]}" for name in names]
    size = (5.4 + 0.05 * max(map(len, names)), 1.1 + 0.22 * max(len(names), 4))
    _, ax = plt.subplots(figsize=size)
    rows = np.arange(len(names))
    ax.hlines(rows, low, high, color=SKY, lw=4, label="95% of the networks")
    ax.plot(mean, rows, "o", color=BLUE, ms=5, label="their mean")
    ax.set_yticks(rows, names, parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax
