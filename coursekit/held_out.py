"""The shares in which an ensemble's networks count, once one training case is taken away."""

import numpy as np
from arviz_stats.base import array_stats

from helpers import Array

_EVEN = np.log(2)  # in the log likelihood


def smoothed_shares(log_likelihood: Array) -> tuple[Array, float]:
    """Shares in proportion to 1 / likelihood, with the largest smoothed; and Pareto's k.

    If no network's share is twice another's, none can dominate, and k is given as 0. A fit would
    raise false alarms there, for the very cases that every network is sure of.
    """
    if np.ptp(log_likelihood) < _EVEN:
        ratios = np.exp(log_likelihood.min() - log_likelihood)
        return ratios / ratios.sum(), 0.0
    with np.errstate(all="ignore"):  # a fit that fails gives k = NaN, which is not trusted
        log_shares, k = array_stats.psislw(log_likelihood)  # which takes the reciprocal itself
    return np.exp(log_shares), float(k)
