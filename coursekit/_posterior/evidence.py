"""log Z for any number of weights: roughly, to choose s, and then closely, from the ensemble."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import multivariate_normal

import helpers
from coursekit._posterior.tuned import Ensemble, sample_posterior
from helpers import Array

NARROWEST, WIDEST = 0.01, 10.0  # the range in which s is chosen
MOST_ERROR = 0.1  # in a log Z that is given out
_WIDTHS = np.unique([float(f"{s:.2g}") for s in np.geomspace(NARROWEST, WIDEST, 1000)])
_LOG_WIDTHS = np.log(_WIDTHS)
_RUNGS = 10  # widths at which Laplace's approximation is worked out
_WORTH_MOVING = 0.02  # a gain in log Z
_GOOD_ERROR = 0.02
_DRAWS = 64  # from each chain, at most


def laplace_log_evidence(x: Array, y: Array, widths: Array) -> Array:
    """For each s: the best fit, and the posterior's share of the prior's volume, were it Gaussian.

    It is quickest with the widths in order, since each search for w* begins where the last ended.
    """
    w, log_Z = np.zeros(x.shape[1] + 1), []
    for s in helpers.progress_bar(widths, desc="choosing s", unit=" widths"):
        w, axes = _near_the_optimum(w, x, y, s)
        log_Z.append(np.linalg.slogdet(axes / s).logabsdet - helpers.loss(w, x, y, s))
    return np.array(log_Z)


def _near_the_optimum(w: Array, x: Array, y: Array, s: float) -> tuple[Array, Array]:
    """Newton's method as in helpers.find_optimum, but from w, and only to a hundredth of an sd."""
    for _ in range(300):
        axes = helpers.laplace_axes(w, x, s)
        slope = axes.T @ helpers.gradient(w, x, y, s)
        dw, loss = -axes @ slope, helpers.loss(w, x, y, s)
        if np.linalg.norm(slope) < 0.01:
            break
        while helpers.loss(w + dw, x, y, s) > loss:
            dw /= 2
        w = w + dw
    return w, axes


def sample_at_best_width(x: Array, y: Array, rng: np.random.Generator) -> tuple[float, Ensemble]:
    """The s with the greatest evidence, to two figures, and the ensemble there.

    Laplace's approximation proposes s, but it chooses too small a one where the classes nearly
    part. The ensemble gives the true slope of log Z against log s, which is <|w|^2> / s^2 less the
    number of weights. So tilt Laplace's curve to that slope, and move if there is enough to gain.
    """
    ladder = np.linspace(np.log(NARROWEST), np.log(WIDEST), _RUNGS)
    laplace = CubicSpline(ladder, laplace_log_evidence(x, y, np.exp(ladder)))
    curve = laplace(_LOG_WIDTHS)
    best, tried, errors = int(curve.argmax()), [], []
    while True:
        s, here = float(_WIDTHS[best]), _LOG_WIDTHS[best]
        ensemble = sample_posterior(x, y, s, seed=rng)
        squares = ensemble.summary.mean**2 + ensemble.summary.sd**2
        tried.append(best)
        errors.append(np.sum(squares / s**2 - 1) - laplace(here, 1))
        order = np.argsort(tried)
        tilts = np.interp(_LOG_WIDTHS, _LOG_WIDTHS[tried][order], np.array(errors)[order])
        tilted = curve + cumulative_trapezoid(tilts, _LOG_WIDTHS, initial=0)
        gain, best = tilted.max() - tilted[best], int(tilted.argmax())
        if gain < _WORTH_MOVING or best in tried or not ensemble.converged:
            return s, ensemble


def bridged_log_evidence(
    x: Array, y: Array, s: float, samples: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """log Z and its error, from converged chains of shape (chains, draws, weights).

    This is bridge sampling, which is Bennett's acceptance ratio: the free energy between the
    posterior and a Gaussian that is fitted to it, from samples of both. Unlike importance sampling,
    it sees any part of the posterior that the Gaussian misses. Half of the chains fit the Gaussian
    and the others are scored, or it would seem to fit better than it does.
    """
    fitting, scored = np.array_split(samples, 2)
    fitting, size = np.vstack(list(fitting)), samples.shape[-1]
    centre = fitting.mean(axis=0)
    R = np.linalg.qr(fitting - centre, mode="r") / np.sqrt(len(fitting))  # R.T @ R: the covariance
    E, unit = helpers.energy_function(x, y, s), multivariate_normal(np.zeros(size))
    log_prior_volume = size * np.log(np.sqrt(2 * np.pi) * s)  # E leaves the prior unnormalised
    offset = np.linalg.slogdet(R).logabsdet - log_prior_volume

    def log_ratio(u: Array) -> Array:
        return offset - E(centre + u @ R) - unit.logpdf(u)

    for n_draws in (_DRAWS // 4, _DRAWS):  # well spaced, so that they are nearly independent
        w = np.vstack(list(scored[:, :: max(1, scored.shape[1] // n_draws)]))
        u = np.linalg.solve(R.T, (w - centre).T).T
        log_Z, error = _bridge(log_ratio(u), log_ratio(rng.standard_normal((len(u), size))))
        if error < _GOOD_ERROR:
            break
    return log_Z, error


def _bridge(of_posterior: Array, of_gaussian: Array) -> tuple[float, float]:
    """Bennett's estimate and its error, from equally many log ratios under each distribution."""
    ratios, n = np.append(of_posterior, of_gaussian), len(of_posterior)
    log_Z = brentq(lambda c: expit(ratios - c).sum() - n, ratios.min() - 1, ratios.max() + 1)
    overlap = expit(ratios - log_Z) @ expit(log_Z - ratios)
    return float(log_Z), float(np.sqrt(max(1 / max(overlap, 1e-9) - 2 / n, 0)))
