"""What notebook 10 concludes from log Z, by rule, so that it stays true for any run and data."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from coursekit._data.shipped import is_shipped
from coursekit.report import Markdown, literal, roughly
from helpers import Array, p1

_CLEAR = np.log(8)  # of the odds; anything less is a mild preference
_TOO_SHORT = Markdown("**No verdict**: a chain on the ladder is too short. Raise `K`.")


def agreement(log_Z: float, error: float, exact: float, *, reliable: bool = True) -> Markdown:
    """Whether a thermodynamic integration found the grid's log Z."""
    if not reliable:
        return _TOO_SHORT
    bars = abs(log_Z - exact) / error
    verdict = "agrees" if bars < 4 else "disagrees"
    return Markdown(
        f"**The integration {verdict} with the grid**: it is {bars:.1f} error bars off."
    )


def best_width(widths: Array, F: Array, s: float, F_at_s: float) -> Markdown:
    """Which of these widths of the prior has the least free energy, and how s compares."""
    best, gain = widths[F.argmin()], F_at_s - F.min()
    if gain < np.log(1.5):
        return Markdown(f"**None of these widths does much better than s = {s:g}.**")
    text = f"**The data prefers s = {best:.2g} to s = {s:g}**, by {_odds(gain)}."
    if best in (widths.min(), widths.max()):
        text += " That is the end of the range in `widths`, so the best may lie beyond it."
    return Markdown(text)


def best_model(
    log_Z: Mapping[str, float],
    error: float,
    *,
    best_straight: float = -np.inf,
    reliable: bool = True,
) -> Markdown:
    """Whether "straight" or "curved" has the higher log Z, and whether a better s would do as much.

    `error` is the curved model's, and `best_straight` is the straight model's log Z at its best s.
    """
    if not reliable:
        return _TOO_SHORT
    straight, curved = log_Z["straight"], log_Z["curved"]
    gap, winner = abs(curved - straight), "curved" if curved > straight else "straight"
    size = f"log Z differs by {gap:.2f} ± {error:.2f}"
    if gap < 2 * error:
        return Markdown(f"**At this s, the run cannot tell which model the data prefers**: {size}.")
    strength = "clearly" if gap - 2 * error > _CLEAR else "only mildly"
    text = f"**At this s the data {strength} prefers the {winner} model**, by {_odds(gap)}: {size}."
    if winner == "curved" and best_straight > curved - 2 * error:
        text += (
            " But the straight model could close that gap with a better s, so we cannot judge "
            "until each model has its own best s."
        )
    return Markdown(text)


def truth(x: Array, y: Array, w_true: ArrayLike, name: str, point: ArrayLike) -> Markdown:
    """What the weights that made the shipped data say of a point. Other data has no known truth."""
    if not is_shipped(x, y):
        return Markdown(
            "These are not the shipped points in their own units, so those weights do not apply."
        )
    p = p1(point, w_true)
    return Markdown(f"**The true $p_1$ at {literal(name)} is {p:.4f}.**")


def _odds(log_odds: float) -> str:
    if log_odds > np.log(1e6):
        return "over a million to one"
    odds = np.exp(log_odds)
    return f"about {odds:.2g} to one" if odds < 10 else f"about {roughly(odds)} to one"
