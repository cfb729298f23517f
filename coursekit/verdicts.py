"""Conclusions drawn by rule from computed results, so that they stay true for any run and data."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

import helpers
from coursekit import _advice as advice
from coursekit._data.shipped import is_shipped
from coursekit._posterior.exact import ExactPosterior
from coursekit._posterior.tuned import Ensemble
from coursekit.chains import Summary, reliable
from coursekit.report import Markdown, counted, literal, roughly, with_error
from coursekit.scaling import Units, standardiser
from helpers import Array, Chain

_SIMILAR = 1.0  # sds of the posterior
_THE_TWO = r"The mean and $\mathbf{w}^*$"
_NO_VERDICT = Markdown("**No verdict**: the samples cannot be trusted yet.")


def chain_length(
    chain: Chain, summary: Summary, exact: ExactPosterior, *, units: Units
) -> Markdown:
    """Whether a chain was long enough and, if not, what to do."""
    samples = counted(roughly(summary.ess.min()), "independent sample")
    worth = f"{len(chain.samples):,} steps are worth about {samples}"
    if reliable(summary, exact):
        return Markdown(f"The chain is long enough: its {worth}.")
    if not chain.acceptance_rate:
        return Markdown(
            "**This chain is too short for this data**: it never moved. "
            + advice.faster_chain(exact.cov, units)
        )
    return Markdown(
        f"**This chain is too short for this data.** Its {worth}, so neither its averages nor "
        "their error bars can be trusted. " + advice.longer_chain(chain, summary, exact.cov, units)
    )


def estimate(summary: Summary, form: str) -> str:
    """One quantity's mean ± its error bar, if its chain is long enough to have one."""
    if summary.too_short:
        return "none, since the chain is too short"
    return f"{summary.mean[0]:{form}} ± {summary.mcse[0]:{form}}"


def acceptance(rise: Array, accepted: ArrayLike) -> Markdown:
    """Whether proposals that raised the energy by `rise` were accepted as the rule demands."""
    accepted, uphill = np.asarray(accepted), rise > 0
    rho = np.exp(-rise[uphill])
    count, expected, error = accepted[uphill].sum(), rho.sum(), np.sqrt(rho @ (1 - rho))
    if refused := np.sum(~accepted[~uphill]):
        proposals = counted(f"{refused:,}", "downhill proposal")
        return Markdown(f"**The rule is broken**: it rejected {proposals}.")
    if error < 5:
        return Markdown(
            "**This run cannot test the rule**: almost no uphill proposal had a middling chance. "
            + advice.middling_rises(rise)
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
    verdict = "similar" if gap < _SIMILAR else "not similar"
    return Markdown(
        f"**{_THE_TWO} are {verdict}**: the largest gap is {gap:.2f} of the cloud's sd."
    )


def gap(summary: Summary, w_star: Array, exact: ExactPosterior) -> Markdown:
    """Part (c)'s one answer: whether the mean is close to w*, and whether it differs at all."""
    if not reliable(summary, exact):
        return _NO_VERDICT
    sds = max(abs(summary.mean - w_star) / exact.sd)
    bars = max(abs(summary.mean - w_star) / summary.mcse)
    in_sds = f"The gap is at most {sds:.2f} of the cloud's sd"
    in_bars = f"{bars:.1f} times the chain's error bar"
    if sds >= _SIMILAR:
        return similarity(summary.mean, w_star, exact.sd)
    if bars > 4:
        return Markdown(
            f"**{_THE_TWO} are similar, but not equal.** {in_sds}, which is small. Yet it "
            f"reaches {in_bars}, so it is no accident, and a longer chain would not close it."
        )
    return Markdown(
        f"**{_THE_TWO} are similar, and this chain cannot tell them apart.** {in_sds}, and at "
        f"most {in_bars}, so it may be no more than sampling error."
    )


def trust(
    predictions: Mapping[str, Array], *, reliable: bool = True, far: Collection[str] = ()
) -> Markdown:
    """For each named point, how broad its histogram is and whether to act on its class.

    The mean decides that, being the chance of class 1. `far` names points far from all the data.
    """
    if not reliable and far:
        return Markdown(f"{_NO_VERDICT} Far from all the data: {', '.join(map(literal, far))}.")
    if not reliable:
        return _NO_VERDICT
    lines = []
    for name, p in predictions.items():
        (low, high), mean = np.quantile(p, [0.025, 0.975]), p.mean()
        shape = "broad" if high - low > 0.2 else "narrow"
        sure = min(mean, 1 - mean) <= 0.05
        ending = "." if name in far else ", so trust it."
        if sure and shape == "broad":
            verdict = (
                f"The width comes from a few doubtful networks. The chance that class {mean:.0f} "
                f"is wrong is only {min(mean, 1 - mean):.1%}{ending}"
            )
        elif sure:
            verdict = f"The networks agree on class {mean:.0f}{ending}"
        elif low <= 0.5 <= high and shape == "narrow":
            verdict = "The networks agree that it is a toss-up, so do not trust either class."
        elif low <= 0.5 <= high:
            verdict = "The networks disagree on the class, so do not trust it."
        else:
            verdict = f"The networks favour class {mean:.0f}, but it is no certainty."
        if name in far:
            verdict += " **It is far from all the data**, so this rests on the model, untested."
        lines.append(
            f"- **{literal(name)} is {shape}**: 95% of the networks give $p_1$ between "
            f"{low:.3f} and {high:.3f}, and the mean is {mean:.3f}. {verdict}"
        )
    return Markdown("\n".join(lines))


def averaging(gains: Mapping[str, Sequence[float] | Array]) -> Markdown:
    """For each named set of trials, whether their mean gain is over two standard errors from 0."""
    lines = []
    for name, gain in gains.items():
        mean, error = np.mean(gain), np.std(gain, ddof=1) / np.sqrt(len(gain))
        verdict = "no clear difference"
        if abs(mean) > 2 * error:
            verdict = "averaging gains" if mean > 0 else "averaging loses"
        lines.append(f"- {name}: **{verdict}** ({with_error(float(mean), error)}).")
    return Markdown("\n".join(lines))


def convergence(ensemble: Ensemble) -> Markdown:
    """The tuned sampler's diagnostics, in a sentence."""
    verdict = "converged" if ensemble.converged else "did not converge; do not rely on what follows"
    return Markdown(
        f"**The sampler {verdict}.** The smallest effective sample size is "
        f"{roughly(ensemble.summary.ess.min())}, and the largest R-hat is "
        f"{ensemble.summary.rhat.max():.3f}."
    )


def prior_influence(x: Array, y: ArrayLike, s: float) -> Markdown:
    """Whether the prior overrules the data, in a notebook with a `standardise` variable."""
    return Markdown(
        _dominant_prior(x, y, s, "Set `standardise = True`.")
        or f"The prior, s = {s:g}, does not dominate the data on this scale."
    )


def data_notice(x: Array, y: Array, s: float, units: Units) -> Markdown | None:
    """What a reader who has changed the data, its units or s must know first, if anything."""
    notes = []
    if not is_shipped(units.in_file(x) if units.standardised else x, y):
        notes.append(
            "> **This is not the shipped data.** Every result comes from your "
            f"{counted(f'{len(y):,}', 'point')}. The captions, and what the text says of the "
            "stored run, may not hold."
        )
    if units.standardised:
        notes.append(
            "> **The features are standardised.** You still type and read points in the file's "
            "units. The weights multiply the standardised features, which `x` now holds, and so "
            "differ from those of the stored run."
        )
    if dominant := _dominant_prior(x, y, s, advice.STANDARDISE):
        notes.append(dominant)
    return Markdown("\n\n".join(notes)) or None


def _dominant_prior(x: Array, y: ArrayLike, s: float, remedy: str) -> str:
    """A warning, if one is due. It offers the remedy only where standardising would help."""
    centre, scale = standardiser(x)
    loss, share = _fit(x, y, s)
    loss_standardised, share_standardised = _fit((x - centre) / scale, y, s)
    gain = loss - loss_standardised
    if gain > 3 or (share > 2 / 3 and gain > 1):
        return (
            f"> **On this scale the prior, s = {s:g}, dominates the data.** Fitting these features "
            "takes weights far larger than it allows: standardising them would lower the loss by "
            f"{gain:.1f}. {remedy}"
        )
    if share <= 2 / 3:
        return ""
    if share_standardised > 2 / 3:
        remedy = f"To see what the results owe to it, compare them with those for `s = {10 * s:g}`."
    return (
        f"> **The prior, s = {s:g}, dominates the data** in one direction of the weights, "
        f"where it supplies {share:.0%} of the curvature. {remedy}"
    )


def _fit(x: Array, y: ArrayLike, s: float) -> tuple[float, float]:
    """The least loss, and the prior's share of the curvature in the least constrained direction."""
    w_star = helpers.find_optimum(x, y, s)
    share = np.linalg.norm(helpers.laplace_axes(w_star, x, s), ord=2) ** 2 / s**2
    return helpers.loss(w_star, x, y, s), float(share)
