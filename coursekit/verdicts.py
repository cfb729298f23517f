"""Conclusions drawn by rule from computed results, so that they stay true for any run and data."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike

import helpers
from coursekit.chains import LEAST_ESS, Summary, effective_step, reliable, steps_needed
from coursekit.exact import ExactPosterior
from coursekit.report import Markdown, literal, roughly
from coursekit.scaling import standardiser
from coursekit.shipped import is_shipped
from coursekit.tuned import Ensemble
from helpers import Array, Chain

_MOST_STEPS = 1e8  # minutes to run, and 2.4 GB to store
_STANDARDISE = "`x = (x - x.mean(axis=0)) / x.std(axis=0)` after `read_points`"
_NO_VERDICT = Markdown("**No verdict**: the samples cannot be trusted yet.")


def chain_length(
    chain: Chain, summary: Summary, exact: ExactPosterior, step: float | None = None
) -> Markdown:
    """Whether a chain was long enough and, if not, what to do. It shows its own step's size."""
    n, ess = len(chain.samples), summary.ess.min()
    worth = f"{n:,} steps are worth about {roughly(ess)} independent sample{'s' * (round(ess) > 1)}"
    if reliable(summary, exact):
        return Markdown(f"The chain is long enough: its {worth}.")
    if not chain.acceptance_rate:
        return Markdown(
            "**This chain is too short for this data**: it never moved. Use a smaller step, or "
            f"standardise the features: put {_STANDARDISE}."
        )
    diffusion = steps_needed(
        exact.cov, chain.acceptance_rate, step or effective_step(chain.samples)
    )
    needed = max(diffusion, 4 * n * LEAST_ESS / ess if summary.too_short else 2 * n)
    if needed <= _MOST_STEPS:
        advice = f"It needs about {roughly(needed)} steps."
    elif np.linalg.cond(exact.cov) > 30**2:  # the cloud is 30 times as long as it is thin
        advice = (
            "No chain that you could store would do, since the weights differ so much in scale. "
            f"Standardise the features: put {_STANDARDISE}."
        )
    else:
        change = "larger" if chain.acceptance_rate > 0.5 else "smaller"
        advice = f"No chain that you could store would do. Use a {change} step."
    return Markdown(
        f"**This chain is too short for this data.** Its {worth}, so neither its averages nor "
        f"their error bars can be trusted. {advice}"
    )


def acceptance(rise: Array, accepted: ArrayLike) -> Markdown:
    """Whether proposals that raised the energy by `rise` were accepted as the rule demands."""
    accepted, uphill = np.asarray(accepted), rise > 0
    rho = np.exp(-rise[uphill])
    count, expected, error = accepted[uphill].sum(), rho.sum(), np.sqrt(rho @ (1 - rho))
    if refused := np.sum(~accepted[~uphill]):
        return Markdown(f"**The rule is broken**: {refused:,} downhill proposals were rejected.")
    if error < 5:
        return Markdown(
            "**This run cannot test the rule**: almost no uphill proposal had a middling chance. "
            f"Try a {'larger' if accepted.mean() > 0.9 else 'smaller'} step."
        )
    verdict = "holds" if abs(count - expected) < 4 * error else "is broken"
    return Markdown(
        f"**The rule {verdict}**: all {np.sum(~uphill):,} downhill proposals were accepted, and "
        f"{count:,} of {uphill.sum():,} uphill, where it expects {expected:,.0f} ± {error:.0f}."
    )


def similarity(w: Array, w_star: Array, sd: Array, *, reliable: bool = True) -> Markdown:
    """Whether w is close to w*, as measured by the width of the posterior."""
    if not reliable:
        return _NO_VERDICT
    gap = abs((w - w_star) / sd).max()
    verdict = "They are similar" if gap < 1 else "They are not similar"
    return Markdown(
        f"**{verdict}**: the largest gap is {gap:.2f} of the posterior's standard deviation."
    )


def gap(summary: Summary, w_star: Array, exact: ExactPosterior) -> Markdown:
    """Whether a chain can tell its mean from w*, and how far it is from the exact mean."""
    if not reliable(summary, exact):
        return _NO_VERDICT
    seen, miss = (max(abs(summary.mean - w) / summary.mcse) for w in (w_star, exact.mean))
    verdict = "The gap is real" if seen > 4 else "This chain cannot tell the gap from its own error"
    return Markdown(
        rf"**{verdict}**: the mean is up to {seen:.1f} error bars from $\mathbf{{w}}^*$, "
        f"and up to {miss:.1f} from the exact mean."
    )


def trust(
    predictions: Mapping[str, Array], *, reliable: bool = True, far: Collection[str] = ()
) -> Markdown:
    """For each named point, how broad its histogram is and whether to act on its class.

    The mean decides that, being the chance of class 1. `far` names points far from all the data.
    """
    if not reliable:
        names = ", ".join(map(literal, far))
        return Markdown(_NO_VERDICT + f" Far from all the data: {names}." * bool(far))
    lines = []
    for name, p in predictions.items():
        (low, high), mean = np.quantile(p, [0.025, 0.975]), p.mean()
        shape = "broad" if high - low > 0.2 else "narrow"
        if min(mean, 1 - mean) <= 0.05:
            advice = f"The networks agree on class {mean:.0f}{', so trust it' * (name not in far)}."
        elif low <= 0.5 <= high and shape == "narrow":
            advice = "The networks agree that it is a toss-up, so do not trust either class."
        elif low <= 0.5 <= high:
            advice = "The networks disagree on the class, so do not trust it."
        else:
            advice = f"The networks favour class {mean:.0f}, but it is no certainty."
        if name in far:
            advice += " **It is far from all the data**, so this rests on the model, untested."
        lines.append(
            f"- **{literal(name)} is {shape}**: 95% of the networks give $p_1$ between "
            f"{low:.3f} and {high:.3f}, and the mean is {mean:.3f}. {advice}"
        )
    return Markdown("\n".join(lines))


def averaging(gains: Mapping[str, Array]) -> Markdown:
    """For each named set of trials, whether their mean gain is over two standard errors from 0."""
    lines = []
    for name, gain in gains.items():
        mean, error = np.mean(gain), np.std(gain, ddof=1) / np.sqrt(len(gain))
        verdict = "no clear difference"
        if abs(mean) > 2 * error:
            verdict = "averaging gains" if mean > 0 else "averaging loses"
        size = f"{mean:+.3f} ± {error:.3f}".replace("-", "\N{MINUS SIGN}")
        lines.append(f"- {name}: **{verdict}** ({size}).")
    return Markdown("\n".join(lines))


def convergence(ensemble: Ensemble) -> Markdown:
    """The tuned sampler's diagnostics, in a sentence."""
    verdict = "converged" if ensemble.converged else "did not converge; do not rely on what follows"
    return Markdown(
        f"**The sampler {verdict}.** The smallest effective sample size is "
        f"{roughly(ensemble.summary.ess.min())}, and the largest R-hat is "
        f"{ensemble.summary.rhat.max():.3f}."
    )


def prior_influence(
    x: Array, y: ArrayLike, s: float, *, remedy: str = "Set `standardise = True`"
) -> Markdown:
    """Whether the prior overrules the data. `remedy` says how the reader can standardise."""
    return Markdown(
        _dominant_prior(x, y, s, remedy)
        or f"The prior, s = {s:g}, does not dominate the data on this scale."
    )


def data_notice(x: Array, y: Array, s: float) -> Markdown | None:
    """What a reader who has changed the data or s must know first, if anything."""
    notes = [_dominant_prior(x, y, s, f"Put {_STANDARDISE}")]
    if not is_shipped(x, y):
        notes.insert(
            0,
            f"> **This is not the shipped data.** Every result comes from these {len(y):,} points, "
            "and what the text says of the shipped run may not hold for them.",
        )
    return Markdown("\n\n".join(notes).strip()) or None


def _dominant_prior(x: Array, y: ArrayLike, s: float, remedy: str) -> str:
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
            f"{gain:.1f}. {remedy}, or raise `s`."
        )
    if share > 2 / 3:
        return (
            f"> **The prior, s = {s:g}, dominates the data** in one direction of the weights, "
            f"where it supplies {share:.0%} of the curvature. {remedy} if you "
            "have not, and see how much the results change with `s`."
        )
    return ""
