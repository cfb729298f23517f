"""Self-checks for the exercises. They judge behaviour, so any seed or order of draws will pass.

Each statistical tolerance is six standard errors: correct code fails about once in 10^7 runs.
"""

import contextlib
import io
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from helpers import TEST_POINTS, Array, Energy, p1

_WIDTH, _SIGMAS = 0.05, 6
_REJECTIONS = "rejected steps are missing from your chain: after a rejection, keep w as it was"
_SIGN = "your sampler prefers higher energy: check the sign of the energy difference in rho"


def check_step(metropolis_step: Callable[..., Any]) -> None:
    """Try the step on landscapes that are level, except for one cliff at the starting point."""
    __tracebackhide__ = True
    n, rng = 10_000, np.random.default_rng(0)

    def moves(rise: float, floor: float = 3.0) -> Array:
        def E(w: Array) -> float:
            return floor if tuple(w) == (1, 1, 1) else floor + rise

        with _quietly():
            ends = [metropolis_step(E, np.ones(3), rng) for _ in range(n)]
        _need(all(w is not None for w in ends), f"the step returned None. Perhaps {_REJECTIONS}")
        _need(
            all(_numbers(w).shape == (3,) for w in ends),
            "the step must return the next w alone, as three numbers",
        )
        return np.array(ends, dtype=float) - 1

    down, level, up = moves(-1.0), moves(0.0), moves(1.0)
    rate_down, rate_level, rate_up = (dw.any(axis=1).mean() for dw in (down, level, up))
    _need(
        len(np.unique(down, axis=0)) > 2 or not down.any(),
        "every call proposes the same move: seed the generator once, outside the step",
    )
    _need(rate_down >= rate_up - _SIGMAS / n**0.5, _SIGN)
    _need(
        abs(moves(0.0, floor=0.0).any(axis=1).mean() - rate_level) < _SIGMAS / n**0.5,
        "adding a constant to E changed your step: rho must depend on the difference "
        "E(w + dw) - E(w) alone, so check its brackets",
    )
    _need(
        rate_down == rate_level == 1,
        "a move that does not raise the energy was rejected. Does the step use the E it is given?",
    )
    _check_reach(level)
    sd = _WIDTH / 12**0.5
    _need(
        abs(level.mean(axis=0)).max() < _SIGMAS * sd / n**0.5,
        "your proposal is lopsided: its moves do not average to zero",
    )
    _need(
        abs(level.T @ level / n / sd**2 - np.eye(3)).max() < _SIGMAS / n**0.5,
        f"each weight needs a fresh random number of its own, over a range of width {_WIDTH}",
    )
    _need(
        rate_up < 1,
        "every uphill step moved. A rejection must return the old w, unchanged; note that after "
        "w_new = w, the line w_new += dw changes w too",
    )
    _need(rate_up > 0, "no uphill move was ever accepted: that is descent, not sampling")
    for rise, dw in [(1.0, up), (0.4, moves(0.4)), (2.0, moves(2.0))]:
        taken, expected = dw[dw.any(axis=1)], np.e**-rise
        _need(
            abs(len(taken) / n - expected) < _SIGMAS * (expected * (1 - expected) / n) ** 0.5,
            f"a rise in energy of {rise:g} was accepted {len(taken) / n:.1%} of the time, not "
            f"{expected:.1%}: check rho, and how you compare it with r",
        )
        _need(
            abs(taken.mean(axis=0)).max() < _SIGMAS * sd / len(taken) ** 0.5,
            "acceptance depends on the direction of the move: r must be a separate random number",
        )
    print("Passed: the step proposes evenly, and accepts as often as it should.")


def check_chain(run_chain: Callable[..., Any]) -> None:
    """Run the loop in a narrow harmonic well, where equipartition says that <E> = 3/2."""
    __tracebackhide__ = True
    K, width = 40_000, 0.015

    def E(w: Array) -> float:
        return float(np.sum(np.subtract(w, 1) ** 2)) / (2 * width**2)

    with _quietly():
        rows = run_chain(E, np.ones(3), K, np.random.default_rng(0))
    _need(rows is not None, "the loop returned None: it must end by returning the samples")
    samples = _check_rows(rows, E)
    _need(
        len(samples) in (K, K + 1),
        f"asked for {K:,} rows, the loop gave {len(samples):,}: keep every one",
    )
    # Here E has variance 3/2, and a correct chain's autocorrelation time is about 10 steps.
    mean = np.mean([E(w) for w in samples])
    _need(
        abs(mean - 1.5) < _SIGMAS * (1.5 * 12 / K) ** 0.5,
        f"in a harmonic well your chain's mean energy is {mean:.2f}, not 1.50: "
        "check the step first, then that the loop stores every result of it",
    )
    print("Passed: the loop keeps every step, and samples a harmonic well correctly.")


def check_samples(samples: Any, E: Energy) -> None:
    """Look over the chain that parts (c) and (d) will use."""
    __tracebackhide__ = True
    rows = _check_rows(samples, E)
    _need(len(rows) > 10**4, f"K must be more than 10,000, but there are {len(rows):,} rows")
    print(f"Passed: {len(rows):,} samples, from the prescribed start and step.")


def check_mean(w_mean: Any, samples: Any) -> None:
    """The samples must balance about their mean."""
    __tracebackhide__ = True
    mean, rows = _numbers(w_mean), _table(samples)
    _need(mean.shape == (3,), f"w_mean has shape {mean.shape}, not (3,): check the axis")
    _need(
        abs((rows - mean).sum(axis=0)).max() <= 1e-8 * abs(rows).sum(),
        "w_mean is not the mean of all K rows of samples",
    )
    print("Passed: w_mean is the mean of all the samples.")


def check_predictions(predictions: Any, samples: Any) -> None:
    """Spot-check the predictions, network by network."""
    __tracebackhide__ = True
    rows = _table(samples)
    _need(
        isinstance(predictions, Mapping) and predictions.keys() >= TEST_POINTS.keys(),
        "predictions must be a dict with the keys 'A', 'B' and 'C'",
    )
    for name, point in TEST_POINTS.items():
        p = _numbers(predictions[name])
        _need(
            p.shape == (len(rows),),
            f"{name} needs one prediction from each of the {len(rows):,} networks, "
            f"but has shape {p.shape}",
        )
        for k in range(0, len(rows), len(rows) // 200 + 1):
            _need(
                np.isclose(p[k], p1(point, rows[k])),
                f"entry {k} at {name} is not what row {k} of samples predicts at {point}",
            )
    print("Passed: there is one prediction per network at A, B and C.")


def _check_rows(samples: Any, E: Energy) -> Array:
    """What any chain from (1, 1, 1) must look like."""
    __tracebackhide__ = True
    rows = _table(samples)
    dw, empty = np.diff(rows, axis=0), np.count_nonzero(rows, axis=1) == 0
    _need(
        np.asarray(samples).dtype.kind == "f",
        "the samples are integers, so every step was rounded away: use an array of floats",
    )
    _need(
        not empty[3:].all() or len(rows) < 4,
        "the array was never filled: is return inside the loop?",
    )
    _need(not empty[1:-1].any(), f"some rows were left as zeros. Perhaps {_REJECTIONS}")
    _need(not empty[-1], "the last row was never filled: check the range of the loop")
    _need(
        dw.any(),
        "every row is the same. If the chain did move, all its rows are one array that you "
        "changed in place (w += dw): store copies",
    )
    _need(
        abs(rows[0] - 1).max() <= _WIDTH / 2,
        "the first row must be the start, (1, 1, 1): store it, and keep the burn-in too",
    )
    _check_reach(dw)
    _need(E(rows[-1]) < E(rows[0]) + 30, f"{_SIGN}, or it never rejects")
    _need(not dw.any(axis=1).all(), f"no row repeats the one before, so {_REJECTIONS}")
    return rows


def _check_reach(dw: Array) -> None:
    __tracebackhide__ = True
    _need(
        (dw > 0).any(axis=0).all() and (dw < 0).any(axis=0).all(),
        "your proposal is one-sided: every weight must be able to move both up and down",
    )
    _need(
        abs(dw).max() <= _WIDTH / 2 + 1e-9,
        f"a weight moved by {abs(dw).max():.3f} in one step; the most allowed is {_WIDTH / 2}",
    )


def _table(samples: Any) -> Array:
    __tracebackhide__ = True
    rows = _numbers(samples)
    _need(
        rows.ndim == 2 and rows.shape[1] == 3,
        f"the samples must be an array of shape (K, 3), not {rows.shape}",
    )
    _need(np.isfinite(rows).all(), "the samples contain NaN or infinity: was every row filled?")
    return rows


def _numbers(value: Any) -> Array:
    """An array of floats, or an empty one if the value is nothing of the sort."""
    try:
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        return np.empty(0)


def _quietly() -> contextlib.ExitStack:
    """Hide what the student's code prints: nbgrader fails a check that writes to stderr."""
    stack = contextlib.ExitStack()
    stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
    stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
    return stack


def _need(condition: object, mistake: str) -> None:
    __tracebackhide__ = True
    if not condition:
        raise AssertionError(mistake)
