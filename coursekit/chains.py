"""How far a chain can be trusted. The diagnostics themselves come from arviz-stats."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import ArrayLike, NDArray

from helpers import Array

LEAST_ESS = 100  # below this, the error bar is itself unreliable
_MOST_DRAWS = 20_000


@dataclass(frozen=True)
class Summary:
    """One entry per quantity: mean, sd, effective sample size, and split R-hat."""

    mean: Array
    sd: Array
    ess: Array
    rhat: Array

    @property
    def mcse(self) -> Array:
        """The Monte Carlo standard error of the mean."""
        return self.sd / np.sqrt(self.ess)

    @property
    def short(self) -> NDArray[np.bool_]:
        """For each quantity, whether the chain is too short to give it an error bar."""
        return ~((self.ess >= LEAST_ESS) & (self.rhat < 1.05))

    @property
    def too_short(self) -> bool:
        return bool(self.short.any())


def thin(samples: Array, n: int) -> Array:
    """At most n evenly spaced rows. Neighbours in a chain are so alike that little is lost."""
    return samples[:: -(-len(samples) // n)]


def summarise(samples: ArrayLike) -> Summary:
    """Summarise draws of shape (draws,), (draws, quantities) or (chains, draws, quantities).

    Means and sds use every draw. ESS and R-hat use at most 20,000 a chain, evenly spaced. That
    cannot measure an autocorrelation time as short as the spacing, so blocks are averaged instead.
    """
    draws = np.asarray(samples, dtype=float)
    draws = draws[:, None] if draws.ndim == 1 else draws
    draws = draws[None] if draws.ndim == 2 else draws
    if draws.ndim != 3 or draws.shape[1] < 8 or not np.isfinite(draws).all():
        raise ValueError(f"need at least 8 draws a chain, all finite; got shape {draws.shape}")
    rows = []
    for quantity in np.moveaxis(draws, -1, 0):
        mean, sd = quantity.mean(), quantity.std()
        spaced = thin(quantity.T, _MOST_DRAWS).T
        if not np.ptp(spaced, axis=1).all() or not sd:  # arviz would call a stuck chain perfect
            rows.append((mean, sd, 1.0, np.inf))
            continue
        z, half = (spaced - mean) / sd, spaced.shape[1] // 2
        halves = np.concatenate([z[:, :half], z[:, -half:]])  # so that one chain has an R-hat too
        with np.errstate(divide="ignore"):
            rhat = array_stats.rhat(halves, method="identity")
        ess = array_stats.ess(z, method="mean")
        if spaced.size < quantity.size and ess > spaced.size / 2:
            ess = _ess_of_blocks((quantity - mean) / sd)
        rows.append((mean, sd, ess, rhat))
    return Summary(*np.array(rows, dtype=float).T)


def _ess_of_blocks(z: Array) -> float:
    """The ESS of chains whose sd is 1. The means of their blocks have the same error bar."""
    size = -(-z.shape[1] // _MOST_DRAWS)
    means = z[:, : z.shape[1] // size * size].reshape(len(z), -1, size).mean(axis=2)
    return float(array_stats.ess(means, method="mean") / means.var())


class Answer(Protocol):
    """What a chain is checked against, such as the grid's posterior."""

    @property
    def mean(self) -> Array: ...


def reliable(summary: Summary, exact: Answer) -> bool:
    """Whether a chain of weights passes its own diagnostics, and has found the exact mean."""
    return not summary.too_short and bool((abs(summary.mean - exact.mean) < 5 * summary.mcse).all())


def effective_step(samples: Array) -> float:
    """The width of uniform moves that would be as large, in rms, as those that the chain made."""
    moves = np.diff(samples[-100_000:], axis=0)
    moves = moves if moves.any() else np.diff(samples, axis=0)
    return float(np.sqrt(12 * np.mean(moves[moves.any(axis=1)] ** 2)))


def steps_needed(cov: Array, acceptance_rate: float, step: float = 0.05, ess: int = 400) -> float:
    """About how many Metropolis steps give every weight this ESS, to an order of magnitude.

    With small steps the chain diffuses, with variance acceptance_rate * step**2 / 12 a step,
    across a posterior of covariance `cov`. Scaling up a short chain's own ESS instead would
    underestimate many times over, since that chain has not seen how wide the posterior is.
    """
    widest = (np.diag(cov @ cov) / np.diag(cov)).max()
    return float(ess * 4 * widest / (step**2 / 12) / max(acceptance_rate, 1e-9))
