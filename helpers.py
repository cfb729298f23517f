"""What the assignment itself needs: the network, its loss, and the means to explore it.

Throughout, w = (w1, w2, w3) are the weights, x holds one training point (x1, x2) per row,
y holds their labels (0 or 1), and s is the width of the Gaussian prior on each weight.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.display import display
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from tqdm import tqdm

Array = NDArray[np.float64]
Energy = Callable[[Array], Any]

TEST_POINTS = {"A": (-1.0, -4.0), "B": (-1.0, -1.0), "C": (-1.0, 3.0)}


# --- The network and its loss


def p1(x: ArrayLike, w: ArrayLike) -> Array:
    """The probability of class 1 at x, 1 / (1 + exp(-(w1 x1 + w2 x2 + w3))).

    One point and K rows of weights give shape (K,); n points and K rows give (K, n).
    """
    x, w = _rows(x, 2, "x"), _rows(w, 3, "w")
    if not np.isfinite(x).all():
        raise ValueError("x contains NaN or infinity")
    return expit(w @ np.insert(x, 2, 1.0, axis=-1).T)


def loss(w: ArrayLike, x: ArrayLike, y: ArrayLike, s: float = 1.0) -> Any:
    """E(w) = -log likelihood + |w|^2 / (2 s^2), for one w or for each row of an (n, 3) array."""
    return energy_function(x, y, s)(w)


def energy_function(x: ArrayLike, y: ArrayLike, s: float = 1.0) -> Callable[[ArrayLike], Any]:
    """The loss as a function E(w) of the weights alone. It checks the data once, not per call.

    With z = -a for a label 1 and z = a for a label 0, E = sum(log(1 + e^z)) + |w|^2 / (2 s^2).
    """
    inputs = _signed_inputs(x, y, s)
    blocks = [inputs[i : i + 256] for i in range(0, len(inputs), 256)]

    @np.errstate(over="raise")
    def E(w: ArrayLike) -> Any:
        w = _rows(w, 3, "w")
        if len(w) > 128:  # small batches keep memory flat, however long the chain
            return np.concatenate([E(w[i : i + 128]) for i in range(0, len(w), 128)])
        total = np.vecdot(w, w) / (2 * s**2)
        for block in blocks:
            z = block.dot(w.T)  # each label has probability 1 / (1 + e^z)
            try:  # one logarithm, of the product, is much the fastest
                total += np.log(np.multiply.reduce(1 + np.exp(z)))
            except FloatingPointError:  # the product overflowed; the sum of logarithms cannot
                total += np.logaddexp(0, z).sum(axis=0)
        return total

    return E


def find_optimum(x: ArrayLike, y: ArrayLike, s: float = 1.0) -> Array:
    """w*, the weights of least loss, by Newton's method. The loss is convex, so w* is unique."""
    inputs = _signed_inputs(x, y, s)

    def gradient(w: Array) -> Array:
        return inputs.T @ expit(inputs @ w) + w / s**2

    w = np.zeros(3)
    for _ in range(300):
        axes = laplace_axes(w, x, s)
        slope = axes.T @ gradient(w)  # its length is the distance still to go, in posterior sds
        if np.linalg.norm(slope) <= 1e-10 * min(1.0, math.hypot(*w) / s):
            break
        dw = -axes @ slope
        while gradient(w + dw) @ dw > 0:  # past the bottom of the valley: go half as far
            dw /= 2
        w = w + dw
    if not np.linalg.norm(slope) < 1e-4:
        raise ValueError("w* is lost in rounding error: standardise x, or use a smaller s")
    return w


def laplace_axes(w: Array, x: ArrayLike, s: float) -> Array:
    """A matrix L such that L @ L.T is the inverse of the loss's curvature (Hessian) at w."""
    inputs = np.insert(np.asarray(x, dtype=float), 2, 1.0, axis=1)
    a = (inputs @ w)[:, None]
    # Factoring the Hessian's square root keeps twice the digits, which unscaled data needs.
    root = np.vstack([np.sqrt(expit(a) * expit(-a)) * inputs, np.eye(3) / s])
    return np.linalg.inv(np.linalg.qr(root, mode="r"))


def _signed_inputs(x: ArrayLike, y: ArrayLike, s: float) -> Array:
    """Rows (x1, x2, 1), negated for class 1: z = row @ w is positive when w gets a point wrong."""
    x, y = np.asarray(x, dtype=float), np.asarray(y)
    if not 0 < s < math.inf:
        raise ValueError(f"s must be positive and finite, not {s}")
    if x.ndim != 2 or x.shape[1] != 2 or y.shape != x.shape[:1]:
        raise ValueError(f"x must have shape (n, 2) and y shape (n,), not {x.shape} and {y.shape}")
    if not np.isfinite(x).all():
        raise ValueError("x contains NaN or infinity")
    if (odd := y[(y != 0) & (y != 1)]).size:
        raise ValueError(f"the labels y must be 0 or 1, not {odd.tolist()[0]!r}")
    return np.column_stack([x, np.ones(len(x))]) * np.where(y == 1, -1.0, 1.0)[:, None]


def _rows(values: ArrayLike, width: int, name: str) -> Array:
    values = np.asarray(values, dtype=float)
    if values.ndim not in (1, 2) or values.shape[-1] != width:
        raise ValueError(f"{name} must have shape ({width},) or (n, {width}), not {values.shape}")
    return values


# --- Progress


def progress_bar(*args: Any, **options: Any) -> tqdm:
    """A tqdm bar that appears only if the work is slow, and leaves no trace when it ends."""
    where = {"file": _CellLine()} if hasattr(get_ipython(), "kernel") else {"disable": None}
    return tqdm(*args, **{"delay": 1, "leave": False, "mininterval": 0.25, **where, **options})


class _CellLine:
    """A stream that shows its latest line in the running notebook cell."""

    encoding = "utf-8"  # or tqdm would draw the bar in #s
    handle: Any = None

    def write(self, text: str) -> None:
        self.handle = self.handle or display({}, raw=True, display_id=True)
        self.handle.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)


# --- The sampler


class Step(NamedTuple):
    w: Array  # where the chain is after the step
    energy: float  # E there
    proposal: Array
    rho: float
    r: float
    accepted: bool


class Chain(NamedTuple):
    samples: Array  # one row per step, the start first; a rejection repeats the row before
    acceptance_rate: float


def metropolis_step(
    energy: Energy,
    w: ArrayLike,
    rng: np.random.Generator,
    *,
    step: float = 0.05,
    energy_now: float | None = None,
) -> Step:
    """Propose w + step * (q - 0.5), and accept with probability min(1, rho).

    Pass energy_now = E(w), if you know it, to save computing it again.
    """
    w = np.array(w, dtype=float)
    if energy_now is None:
        energy_now = _check_start(energy, w, step)
    draws = rng.random(len(w) + 1)
    proposal, r = w + step * (draws[:-1] - 0.5), draws[-1]
    energy_new = float(energy(proposal))
    drop = energy_now - energy_new
    rho = math.exp(drop) if drop < 709 else math.inf  # e^709 is about the largest float
    if not math.isfinite(energy_new):
        rho = 0.0
    if r < rho:  # r < 1, so this covers rho >= 1 too
        return Step(proposal, energy_new, proposal, rho, r, True)
    return Step(w, energy_now, proposal, rho, r, False)


def metropolis(
    energy: Energy,
    start: ArrayLike,
    n_samples: int,
    *,
    step: float = 0.05,
    seed: int | np.random.Generator | None = None,
    vectorized: bool = False,
) -> Chain:
    """A chain of n_samples states that settles to exp(-energy), in any number of dimensions.

    vectorized=True says that energy takes an (n, d) batch. The chain is the same, and faster.
    """
    w, rng = np.array(start, dtype=float), np.random.default_rng(seed)
    energy_now = _check_start(energy, w, step, vectorized)
    if not isinstance(n_samples, int | np.integer) or n_samples < 1:
        raise ValueError(f"n_samples must be an integer of at least 1, not {n_samples!r}")
    samples = np.full((n_samples, len(w)), w)
    moved = np.zeros(n_samples, dtype=bool)
    with progress_bar(total=n_samples - 1, unit=" steps", unit_scale=True) as bar:
        for first in range(1, n_samples, 1024):
            end = min(first + 1024, n_samples)
            if vectorized:
                guess = first == 1 or moved[first - 1024 : first].mean() > 0.5
                _look_ahead(energy, samples[first - 1 : end], rng, step, bool(guess))
            else:
                for k in range(first, end):
                    w, energy_now, *_ = metropolis_step(
                        energy, w, rng, step=step, energy_now=energy_now
                    )
                    samples[k] = w
            moved[first:end] = (samples[first:end] != samples[first - 1 : end - 1]).any(axis=1)
            bar.update(end - first)
    return Chain(samples, float(moved.sum() / (n_samples - 1)) if n_samples > 1 else math.nan)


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


def _check_start(energy: Energy, w: Array, step: float, vectorized: bool = False) -> float:
    """E(w), once the arguments have been found fit to start a chain."""
    if not 0 < step < math.inf:
        raise ValueError(f"step must be positive and finite, not {step}")
    if w.ndim != 1 or not w.size or not np.isfinite(w).all():
        raise ValueError(f"start must be one vector of finite numbers, not {w} (shape {w.shape})")
    batch = np.tile(w, (len(w) + 1, 1)) if vectorized else w
    e = np.asarray(energy(batch), dtype=float)
    if e.shape != batch.shape[:-1]:
        each = "row, since vectorized=True" if vectorized else "call"
        raise ValueError(f"energy must return one number per {each}; it gave shape {e.shape}")
    if not np.isfinite(e).all():
        raise ValueError(f"the energy at the start is {e.flat[0]}; it must not be NaN or infinite")
    return float(e.flat[0])
