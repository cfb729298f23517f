"""Conclusions drawn by rule from computed results, so that they stay true for any data."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

import helpers
from coursekit.chains import LEAST_ESS, Summary, steps_needed
from coursekit.exact import ExactPosterior
from coursekit.report import literal, roughly
from coursekit.tuned import Ensemble
from helpers import Array, Chain


def chain_length(chain: Chain, summary: Summary, exact: ExactPosterior, step: float = 0.05) -> str:
    """Whether a chain was long enough and, if not, about how long it must be."""
    n, ess = len(chain.samples), summary.ess.min()
    worth = f"{n:,} steps are worth about {roughly(ess)} independent sample{'s' * (round(ess) > 1)}"
    if not summary.too_short and (abs(summary.mean - exact.mean) < 5 * summary.mcse).all():
        return f"The chain is long enough: its {worth}."
    needed = max(steps_needed(exact.cov, chain.acceptance_rate, step), n * LEAST_ESS / ess)
    return (
        f"**This chain is too short for this data.** Its {worth}, so neither its averages nor "
        f"their error bars can be trusted. It needs about {roughly(needed)} steps."
    )


def similarity(w: Array, w_star: Array, sd: Array) -> str:
    """Whether w is close to w*, as measured by the width of the posterior."""
    gap = abs((w - w_star) / sd).max()
    verdict = "They are similar" if gap < 1 else "They are not similar"
    return f"**{verdict}**: the largest gap is {gap:.2f} of the posterior's standard deviation."


def trust(predictions: Mapping[str, Array]) -> str:
    """For each named point, how broad its histogram is and whether its class is settled."""
    lines = []
    for name, p in predictions.items():
        low, high = np.quantile(p, [0.025, 0.975])
        if low <= 0.5 <= high:
            advice = "The networks disagree on the class, so do not trust it."
        elif min(p.mean(), 1 - p.mean()) > 0.05:
            advice = f"The networks favour class {int(low > 0.5)}, but it is no certainty."
        else:
            advice = f"The networks agree on class {int(low > 0.5)}, so trust it."
        shape = "broad" if high - low > 0.2 else "narrow"
        lines.append(
            f"- **{literal(name)} is {shape}**: 95% of the networks give $p_1$ between "
            f"{low:.3f} and {high:.3f}. {advice}"
        )
    return "\n".join(lines)


def convergence(ensemble: Ensemble) -> str:
    """The tuned sampler's diagnostics, in a sentence."""
    verdict = "converged" if ensemble.converged else "did not converge; do not rely on what follows"
    return (
        f"**The sampler {verdict}.** The smallest effective sample size is "
        f"{roughly(ensemble.summary.ess.min())}, and the largest R-hat is "
        f"{ensemble.summary.rhat.max():.3f}."
    )


def standardiser(x: Array) -> tuple[Array, Array]:
    """The centre and scale that give each feature mean 0 and sd 1. A constant one keeps scale 1."""
    return x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)


def prior_influence(x: Array, y: ArrayLike, s: float) -> str:
    """Whether the prior overrules the data, and whether the features' scale is to blame."""
    centre, scale = standardiser(x)
    z = (x - centre) / scale
    w_star = helpers.find_optimum(x, y, s)
    # Of the curvature in the least constrained direction, this fraction comes from the prior.
    share = np.linalg.norm(helpers.laplace_axes(w_star, x, s), ord=2) ** 2 / s**2
    gain = helpers.loss(w_star, x, y, s) - helpers.loss(helpers.find_optimum(z, y, s), z, y, s)
    if gain > 3 or (share > 2 / 3 and gain > 1):
        return (
            f"> **On this scale the prior, s = {s:g}, dominates the data.** Fitting these features "
            "takes weights far larger than it allows: standardising them would lower the loss by "
            f"{gain:.1f}. Set `standardise = True`, or raise `s`."
        )
    if share > 2 / 3:
        return (
            f"> **The prior, s = {s:g}, dominates the data** in one direction of the weights, "
            f"where it supplies {share:.0%} of the curvature. Set `standardise = True` if you "
            "have not, and see how much the results change with `s`."
        )
    return f"The prior, s = {s:g}, does not dominate the data on this scale."
