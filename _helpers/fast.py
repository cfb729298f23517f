"""Quicker ways to the same loss and the same chain as the plain code in helpers.py."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _helpers import Array, Energy, check
from _helpers.progress import progress_bar

_BATCH = 128  # rows of weights at a time


def in_batches(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a function of rows of weights take any number of them, in little memory."""

    @functools.wraps(function)
    def batched(w: ArrayLike, *args: Any, **options: Any) -> Any:
        w = check.numbers(w, "w")
        if w.ndim != 2 or len(w) <= _BATCH:
            return function(w, *args, **options)
        starts = range(0, len(w), _BATCH)
        return np.concatenate([function(w[i : i + _BATCH], *args, **options) for i in starts])

    return batched


def in_place(function: np.ufunc, values: Any) -> Any:
    """function(values), with no second array. The values are lost."""
    return function(values, out=values if np.ndim(values) else None)


@np.errstate(over="ignore")
def sigmoid(a: Array) -> Array:
    """1 / (1 + e^-a), written over a. On a large array it is several times as fast as expit."""
    np.exp(np.negative(a, out=a), out=a)
    a += 1
    return np.reciprocal(a, out=a)


def exp(value: float) -> float:
    """e to this power, or infinity where that is too large for a float."""
    return math.exp(value) if value < 709 else math.inf


def energy(inputs: Array, y: Array, s: float) -> Energy:
    """The loss as sum(log(1 + e^z)) + |w|^2 / (2 s^2), with z = -a for a label 1 and a for a 0."""
    signed = inputs * (1 - 2 * y)[:, None]
    blocks = [signed[i : i + 256] for i in range(0, len(signed), 256)]

    @in_batches
    @np.errstate(over="raise")
    def E(w: Array) -> Any:
        w = check.weights(w, signed.shape[1])
        total = np.vecdot(w, w) / (2 * s**2)
        for block in blocks:
            z = block.dot(w.T)
            try:  # one logarithm, of the product, is much the fastest
                total += np.log(np.multiply.reduce(1 + np.exp(z)))
            except FloatingPointError:  # the product overflowed; the sum of logarithms cannot
                total += np.logaddexp(0, z).sum(axis=0)
        return total

    return E


def fill_chain(samples: Array, energy: Energy, rng: np.random.Generator, step: float) -> None:
    """Fill samples[1:] with the Metropolis chain that starts at samples[0]."""
    mostly_accepted = True
    with progress_bar(total=len(samples) - 1, unit=" steps", unit_scale=True) as bar:
        for first in range(0, len(samples) - 1, 1024):
            rows = samples[first : first + 1025]
            _look_ahead(energy, rows, rng, step, mostly_accepted)
            mostly_accepted = bool((rows[1:, 0] != rows[:-1, 0]).mean() > 0.5)
            bar.update(len(rows) - 1)


def _look_ahead(
    energy: Energy, rows: Array, rng: np.random.Generator, step: float, guess: bool
) -> None:
    """Fill rows[1:] with the chain that starts at rows[0].

    Guess that the next steps are all accepted (or, with guess=False, all rejected), score them
    in one batch, and keep everything up to the first wrong guess.
    """
    draws = rng.random((len(rows) - 1, rows.shape[1] + 1))
    rows[1:] = step * (draws[:, :-1] - 0.5)  # each row holds its dw until its turn comes
    allowed_rise = (-np.log(draws[:, -1])).tolist()  # r < rho means that E rises by less than this
    k = 0
    while k < len(draws):
        ahead = rows[k : k + 27]  # a longer run of right guesses is too rare to pay
        path = np.add.accumulate(ahead) if guess else np.vstack([ahead[0], ahead[0] + ahead[1:]])
        e = np.asarray(energy(path)).tolist()
        for i in range(1, len(e)):
            accepted = -math.inf < e[i] - e[i - 1 if guess else 0] < allowed_rise[k + i - 1]
            if accepted != guess:
                break
        ahead[1:i] = path[1:i] if guess else path[0]
        ahead[i] = path[i] if accepted else ahead[i - 1]
        k += i
