"""Self-checks for the exercises. They judge behaviour, so any seed or order of draws will pass.

Each statistical tolerance is six standard errors. Students get this file inside their notebook,
so it needs only NumPy and Python 3.10, and holds nothing that could be copied as an answer.
"""

import contextlib
import io
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from typing import Any

import numpy as np

Array = np.ndarray
Function = Callable[..., Any]
Points = Mapping[str, Any]

WIDTH, SIGMAS = 0.05, 6
_ROUNDING = 0.0051  # an answer may be rounded to two decimals
_JUDGED = 30_000  # steps of a longer chain
_REJECTIONS = "rejected steps are missing from your chain: after a rejection, keep w as it was"
_SIGN = "your sampler prefers higher energy: check the sign of the energy difference in rho"


class CheckFailed(AssertionError):
    def _render_traceback_(self) -> list[str]:  # IPython shows this, and none of our own code
        return textwrap.wrap(f"Not passed: {self}.", 88)


def check_step(metropolis_step: Function) -> None:
    """Try the step on landscapes that are level, except for one cliff at the starting point."""
    n, rng, start = 10_000, np.random.default_rng(0), np.array([0.5, -1.0, 2.0])

    def moves(rise: float, floor: float = 3.0) -> Array:
        def E(w: Array) -> Any:
            return floor + rise * (start != w).any(axis=-1)

        with _quietly():
            ends = [metropolis_step(E, start.copy(), rng) for _ in range(n)]
        _need(all(w is not None for w in ends), f"the step returned None. Perhaps {_REJECTIONS}")
        rows = _numbers([getattr(end, "w", end) for end in ends])  # w, or a record that holds it
        _need(rows.shape == (n, 3), "the step must return the next w alone, as three numbers")
        return rows - start

    down, level, up = moves(-1.0), moves(0.0), moves(1.0)
    rate_down, rate_level, rate_up = (dw.any(axis=1).mean() for dw in (down, level, up))
    _need(
        len(np.unique(down, axis=0)) > 2 or not down.any(),
        "every call proposes the same move: seed the generator once, outside the step",
    )
    _need(rate_down >= rate_up - SIGMAS / n**0.5, _SIGN)
    _need(
        abs(moves(0.0, floor=0.0).any(axis=1).mean() - rate_level) < SIGMAS / n**0.5,
        "adding a constant to E changed your step: rho must depend on the difference "
        "of the two energies alone, so check its brackets",
    )
    _need(
        rate_down == rate_level == 1,
        "a move that does not raise the energy was rejected. Does the step use the E it is given?",
    )
    _check_reach(level)
    sd = WIDTH / 12**0.5
    _need(
        abs(level.sum(axis=0)).max() < SIGMAS * sd * n**0.5,
        "your proposal is lopsided: its moves do not average to zero",
    )
    _need(
        abs(level.T @ level / n / sd**2 - np.eye(3)).max() < SIGMAS / n**0.5,
        f"each weight needs a fresh random number of its own, over a range of width {WIDTH}",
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
            abs(len(taken) / n - expected) < SIGMAS * (expected * (1 - expected) / n) ** 0.5,
            f"a rise in energy of {rise:g} was accepted {len(taken) / n:.1%} of the time, not "
            f"{expected:.1%}: check rho, and how you compare it with r",
        )
        _need(
            abs(taken.sum(axis=0)).max() < SIGMAS * sd * len(taken) ** 0.5,
            "acceptance depends on the direction of the move: r must be a separate random number",
        )
    print("Passed: the step proposes evenly, and accepts as often as it should.")


def check_chain(run_chain: Function) -> None:
    """Run the loop in a narrow harmonic well, where equipartition says that <E> = 3/2."""
    rows = _run(run_chain, 40_000)
    _check_steps(
        rows,
        _well,
        "Check the step first. If the loop keeps E(w) from one step to the next, it must renew it "
        "after each move, and r must be a separate random number",
    )
    # Here E has variance 3/2, and a correct chain's autocorrelation time is about 10 steps.
    mean = _well(rows).mean()
    _need(
        abs(mean - 1.5) < SIGMAS * (1.5 * 12 / len(rows)) ** 0.5,
        f"in a harmonic well your chain's mean energy is {mean:.2f}, not 1.50: "
        "check the step first, then that the loop stores every result of it",
    )
    print("Passed: the loop keeps every step, and samples a harmonic well correctly.")


def check_samples(samples: Any, E: Function) -> None:
    """Judge the chain that parts (c) and (d) will use, step by step, against the energy E."""
    rows = _check_rows(samples, E)
    _check_length(rows)
    _check_steps(rows, E, "Was it run on the network's loss, with the data and s that were given?")
    print(f"Passed: {len(rows):,} samples, from the prescribed start and step.")


def check_mean(w_mean: Any, samples: Any) -> None:
    """The samples must balance about their mean."""
    mean, rows = _numbers(w_mean).squeeze(), _table(samples)
    _need(mean.shape == (3,), f"w_mean has shape {mean.shape}, not (3,): check the axis")
    summed = np.add.reduce(rows.astype(getattr(samples, "dtype", float)))  # float32 adds roughly
    if not (_close(mean, summed / len(rows)) or _close(mean, _tails(rows)[0])):
        left_out = _burn_in(mean, rows)
        _need(
            not left_out,
            f"w_mean seems to leave out a burn-in of about {left_out:,} rows. That is good "
            "practice, but this problem asks for the mean of all K rows",
        )
        raise CheckFailed("w_mean is not the mean of all K rows of samples")
    print("Passed: w_mean is the mean of all the samples.")


def check_predictions(predictions: Any, samples: Any, points: Points) -> None:
    """Check the predictions, network by network."""
    rows, names = _table(samples), ", ".join(points)
    _need(
        hasattr(predictions, "keys") and set(predictions.keys()) >= set(points),
        f"predictions must be a dict with the keys {', '.join(map(repr, points))}",
    )
    for name, point in points.items():
        p = _numbers(predictions[name]).squeeze()
        _need(
            p.shape == (len(rows),),
            f"{name} needs one prediction from each of the {len(rows):,} networks, "
            f"but has shape {p.shape}",
        )
        misfit = abs(2 * p - 1 - np.tanh(rows @ [*point, 1] / 2)) / 2
        wrong = ~(misfit <= _ROUNDING) & np.isfinite(rows).all(axis=1)
        k = wrong.argmax()
        _need(not wrong[k], f"entry {k} at {name} is not what row {k} predicts at {tuple(point)}")
    print(f"Passed: there is one prediction per network at {names}.")


def step_scores(rows: Array, E: Function) -> Array:
    """How many standard errors a chain's steps are from the rule's, in each of 11 traits.

    A short chain's mean says little, since its rows are so alike. But each step starts afresh
    from a known row, so what it did, less what it should do on average, sums as a martingale.
    """
    rows = rows[: _JUDGED + 1]
    here, rng = _energies(E, rows[:-1]), np.random.default_rng(20_250_414)
    outwards = rows[:-1] / (1e-9 + np.linalg.norm(rows[:-1], axis=1, keepdims=True))

    def traits(dw: Array) -> Array:
        rise = _energies(E, rows[:-1] + dw) - here
        along = np.array([*dw.T, (dw * outwards).sum(axis=1)])
        uphill = along * (rise > 0)  # the only moves whose chance depends on the size of the rise
        return np.array([rise, dw.any(axis=1), (dw**2).sum(axis=1), *along, *uphill])

    should, square = np.zeros((2, 11, len(here)))
    for trial in rng.uniform(-WIDTH / 2, WIDTH / 2, (4, len(here), 3)):
        for f in traits(trial), traits(-trial):  # staying put has 0 for every trait
            chance = np.exp(-f[0].clip(min=0))
            should, square = should + chance * f / 8, square + chance * f**2 / 8
    surprise = traits(np.diff(rows, axis=0)) - should
    # Either estimate of the variance can be low when rejections are rare, but not both.
    variance = np.maximum((surprise**2).sum(axis=1), (square - should**2).sum(axis=1))
    return surprise.sum(axis=1) / np.sqrt(variance + 1e-300)


class SelfCheck:
    """The checks of one notebook, which keep their own copy of the problem.

    A check also passes if all that is wrong is a mistake that an earlier check has found.
    """

    def __init__(self, x: Array, y: Array, s: float, points: Points, notebook: dict) -> None:
        self._signed = np.column_stack([x, np.ones(len(x))]).T * (1 - 2 * np.asarray(y))
        self._s, self._points, self._notebook = s, dict(points), notebook
        self._verdicts: dict[str, str] = {}  # by name: "" if it passed, or else the mistake
        self._placeholder = np.random.default_rng(0).normal(0, 1, (1000, 3))

    def __call__(self, name: str) -> None:
        """Check what the notebook calls by this name."""
        value = self._notebook.get(name)
        if name == "samples" and (value is None or value is self._placeholder):
            self._leave_placeholder()
            return
        _need(value is not None, f"{name} is not set yet: complete and run the cell above")
        check = {
            "metropolis_step": check_step,
            "run_chain": self._loop,
            "samples": self._samples,
            "w_mean": lambda mean: check_mean(mean, self._notebook.get("samples")),
            "predictions": self._predictions,
        }[name]
        self._verdicts[name] = "unfinished"
        try:
            with np.errstate(all="ignore"):  # a warning would cost the points
                check(value)
        except NotImplementedError:
            raise CheckFailed("the exercise above still has its `raise` line") from None
        except CheckFailed as mistake:
            self._verdicts[name] = str(_gist(mistake))
            raise
        self._verdicts[name] = ""

    def _passed(self, *names: str) -> bool:
        return all(self._verdicts.get(name) == "" for name in names)

    def _energy(self, w: Array) -> Any:
        return np.logaddexp(0, w @ self._signed).sum(-1) + np.square(w).sum(-1) / 2 / self._s**2

    def _loop(self, run_chain: Function) -> None:
        if self._passed("metropolis_step"):
            return check_chain(run_chain)
        calls, fault = self._lend_step(run_chain, in_place=False)
        if calls and fault and self._step_may_change_w():
            calls, fault = self._lend_step(run_chain, in_place=True)
        if calls and isinstance(fault, CheckFailed):
            raise fault
        # A loop with its own copy of the step may have copied the step's mistake too.
        if (fault or not calls) and not self._copies_mistake(run_chain):
            return check_chain(run_chain)
        print("Passed: the loop is right, apart from the step, which has not passed its check.")

    def _lend_step(self, run_chain: Function, in_place: bool) -> tuple[int, Exception | None]:
        """Run the loop with a step that only wanders. How often did it call, and what failed?"""
        trail, rng = [np.ones(3)], np.random.default_rng(1)

        def wander(E: Function, w: Array, *_: Any, **__: Any) -> Array:
            last = trail[-1]
            trail.append(1 + rng.uniform(-0.01, 0.01, 3) if len(trail) % 3 else last)
            _need(E(last + 1) == _well(last + 1), "the loop must pass on the E that it is given")
            _need(_close(w, last, 1e-3), "each step must start where the last one ended")
            end = w if in_place else np.empty(3)
            end[:] = trail[-1]
            return end

        with self._lending("metropolis_step", wander):
            fault = _fault(_run, run_chain, 1000)
        return len(trail) - 1, fault

    def _step_may_change_w(self) -> bool:
        """A step that stops with an error gets the benefit of the doubt."""
        w, rng = np.zeros(3), np.random.default_rng(1)
        faults = [_fault(self._notebook["metropolis_step"], _well, w, rng) for _ in range(20)]
        return bool(w.any()) or any(faults)

    def _copies_mistake(self, run_chain: Function) -> bool:
        asked = []

        def E(w: Array) -> Any:
            asked.append(w)
            return _well(w)

        _fault(run_chain, E, np.ones(3), 100, np.random.default_rng(1))
        as_step = _fault(check_step, lambda E, w, rng: run_chain(E, w, 2, rng)[-1])
        return len(asked) >= 99 and _gist(as_step) == self._verdicts.get("metropolis_step", "")

    def _differs(self, E: Any) -> bool:
        """Whether E is another energy than ours. A constant added to it changes nothing."""
        probes = np.array([[0.3, -0.7, 0.2], [-1.1, 0.4, 0.9]])
        gaps: list[float] = []
        _fault(lambda: gaps.extend(float(E(w) - self._energy(w)) for w in probes))
        return len(gaps) == 2 and not _close(gaps[0], gaps[1])

    def _samples(self, samples: Any) -> None:
        replaced = self._differs(self._notebook.get("E"))
        if replaced:
            print("Note: E is no longer the loss for this assignment's data and s.")
        if replaced or self._passed("metropolis_step", "run_chain"):
            return check_samples(samples, self._energy)
        mistake = _fault(check_samples, samples, self._energy)
        if not mistake:
            return check_samples(samples, self._energy)
        # Would this student's sampler have done any better, had it been called as it should be?
        K, control = min(max(len(np.atleast_1d(_numbers(samples))), 10_001), _JUDGED), []
        arguments = self._energy, np.ones(3), K, np.random.default_rng(2)
        if _fault(lambda: control.append(self._notebook["run_chain"](*arguments))):
            raise mistake
        if not _fault(_check_length, control[0]):
            _check_length(samples)
        if not _fault(_check_rows, control[0], self._energy):
            _check_rows(samples, self._energy)
            if abs(step_scores(_table(control[0]), self._energy)).max() < SIGMAS / 2:
                raise mistake
        print("Passed, for its own part: the chain is wrong, but so is the sampler that made it.")

    def _leave_placeholder(self) -> None:
        for name, value in reversed(list(self._notebook.items())):
            rows = isinstance(value, np.ndarray) and value.shape[1:] == (3,)
            if rows and len(value) > 10**4 and name[0] != "_" and value is not self._placeholder:
                self._notebook["samples"] = value  # so that (c) and (d) are judged against it
                raise CheckFailed(f"your chain seems to be called {name}: call it samples")
        right = [] if self._passed("metropolis_step", "run_chain") else self._rehearse()
        if self._notebook.get("samples") is None:
            self._notebook["samples"] = self._placeholder
        self._placeholder = self._notebook["samples"]
        notice = (
            "there is no chain in samples yet. So that you can write parts (c) and (d), samples "
            "now holds meaningless numbers. Run them again once you have your chain"
        )
        _need(any(_close(_numbers(self._placeholder), rows) for rows in right), notice)
        print(f"Passed, for its own part: your call is right, but the sampler fails, so {notice}.")

    def _rehearse(self) -> list[Array]:
        """Run the cells that call run_chain again, with a stand-in. What did right calls get?"""
        right, rng = [], np.random.default_rng(1)

        def scatter(E: Function, start: Any, K: int, *_: Any, **__: Any) -> Array:
            rows = rng.normal(0, 1, (int(K), 3))
            if callable(E) and not self._differs(E) and _close(start, [1] * 3) and K > 10**4:
                right.append(rows.copy())
            return rows

        history = reversed(self._notebook.get("In", []))  # IPython's list of the cells that ran
        since = list(takewhile(lambda cell: "def run_chain" not in cell, history))
        with self._lending("run_chain", scatter):
            for cell in (cell for cell in since[::-1] if "run_chain(" in cell):
                _fault(exec, cell, self._notebook)
        return right

    @contextlib.contextmanager
    def _lending(self, name: str, stand_in: Function) -> Iterator[None]:
        own, self._notebook[name] = self._notebook.get(name), stand_in
        try:
            yield
        finally:
            self._notebook[name] = own

    def _predictions(self, predictions: Any) -> None:
        rows = _table(self._notebook.get("samples"))
        if "burn-in" in self._verdicts.get("w_mean", ""):  # the same rows may be left out here
            with contextlib.suppress(LookupError, TypeError):
                rows = rows[-len(predictions[next(iter(self._points))]) :]
        check_predictions(predictions, rows, self._points)


def _well(w: Array) -> Any:
    return np.square(np.subtract(w, 1)).sum(axis=-1) / (2 * 0.015**2)


def _run(run_chain: Function, K: int) -> Array:
    with _quietly():
        samples = run_chain(_well, np.ones(3), K, np.random.default_rng(0))
    _need(samples is not None, "the loop returned None: it must end by returning the samples")
    rows = _check_rows(samples, _well)
    _need(
        len(rows) in (K, K + 1),
        f"asked for {K:,} rows, the loop gave {len(rows):,}: keep every one",
    )
    return rows


def _check_rows(samples: Any, E: Function) -> Array:
    """What any chain from (1, 1, 1) must look like."""
    rows = _numbers(samples)
    _need(rows.shape[1:] == (3,), f"the samples must be an array of shape (K, 3), not {rows.shape}")
    _need(np.isfinite(rows).all(), "the samples contain NaN or infinity: was every row filled?")
    dw, empty = np.diff(rows, axis=0), np.count_nonzero(rows, axis=1) == 0
    _need(
        np.asarray(samples).dtype.kind not in "iu",
        "the samples are integers, so every step was rounded away: use an array of floats",
    )
    _need(
        not empty[3:].all() or len(rows) < 4,
        "the array was never filled: is return inside the loop?",
    )
    _need(not empty[1:-1].any(), f"some rows were left as zeros. Perhaps {_REJECTIONS}")
    _need(not empty[-1:].any(), "the last row was never filled: check the range of the loop")
    _need(
        dw.any(),
        "every row is the same. If the chain did move, all its rows are one array that you "
        "changed in place (w += dw): store copies",
    )
    _need(
        abs(rows[0] - 1).max() <= WIDTH / 2 + 1e-3,
        "the first row must be the start, (1, 1, 1): store it, and keep the burn-in too",
    )
    _check_reach(dw)
    _need(E(rows[-1]) < E(rows[0]) + 30, f"{_SIGN}, or it never rejects, or it has another E")
    if dw.any(axis=1).all():  # which only a nearly level energy can excuse
        climbed = np.diff(_energies(E, rows[:_JUDGED])).clip(0, 1).sum()
        _need(climbed < 20, f"no row repeats the one before, so {_REJECTIONS}")
    return rows


def _check_length(samples: Any) -> None:
    K = len(_table(samples))
    _need(K > 10**4, f"K must be more than 10,000, but there are {K:,} rows")


def _check_reach(dw: Array) -> None:
    _need(
        (dw > 0).any(axis=0).all() and (dw < 0).any(axis=0).all(),
        "your proposal is one-sided: every weight must be able to move both up and down",
    )
    _need(
        abs(dw).max() <= WIDTH / 2 + 1e-3,  # rows may be rounded as they are stored
        f"a weight moved by {abs(dw).max():.3f} in one step; the most allowed is {WIDTH / 2}",
    )


def _check_steps(rows: Array, E: Function, advice: str) -> None:
    z, dw = step_scores(rows, E), np.diff(rows, axis=0)
    _need(
        abs(dw).max(axis=0).min() > 0.9 * WIDTH / 2 or abs(z).max() < SIGMAS,
        f"your moves are too small: each weight's should cover a range of width {WIDTH}",
    )
    how = "drifts in a way that the rule does not"
    if abs(z[1]) >= SIGMAS:
        how = f"rejects {'fewer' if z[1] > 0 else 'more'} moves than the rule does"
    _need(abs(z).max() < SIGMAS, f"on this energy, your chain {how}. {advice}")


def _energies(E: Function, rows: Array) -> Array:
    """E at each row: many rows a call, if E can do that."""
    if _fault(lambda: _need(_close(E(rows[:5]), [E(w) for w in rows[:5]], 1e-6))):
        return np.array([E(w) for w in rows])
    return np.concatenate([E(rows[i : i + 500]) for i in range(0, len(rows), 500)])


def _tails(rows: Array) -> Array:
    """Row k is where the rows from k onwards balance."""
    return (np.cumsum(rows[::-1], axis=0) / np.arange(1, len(rows) + 1)[:, None])[::-1]


def _burn_in(mean: Array, rows: Array) -> int:
    """How many rows were left out to get this mean, or 0 if that is not how it came about."""
    misfit = abs(_tails(rows)[: int(0.9 * len(rows)) + 1] - mean).max(axis=1)
    return int(misfit.argmin()) if misfit.min() <= _ROUNDING / 10 else 0


def _table(samples: Any) -> Array:
    """The samples as rows, be they right or wrong."""
    rows = _numbers(samples)
    rows = rows if rows.shape[1:] == (3,) else rows.T
    _need(rows.shape[1:] == (3,) and rows.size, "samples must be an array of shape (K, 3)")
    return rows


def _numbers(value: Any) -> Array:
    """An array of floats, or an empty one if the value is nothing of the sort."""
    try:
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        return np.empty(0)


def _close(a: Any, b: Any, tolerance: float = _ROUNDING) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 0, tolerance, equal_nan=True)


def _fault(function: Function, *arguments: Any) -> Exception | None:
    """What goes wrong with this call, if anything."""
    try:
        with _quietly():
            function(*arguments)
    except Exception as error:
        return error
    return None


def _gist(mistake: Exception | None) -> str | None:
    """A check's message, less the figures that change from run to run."""
    return re.sub(r"\d", "", str(mistake)) if isinstance(mistake, CheckFailed) else None


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hide what the student's code prints: nbgrader fails a check that writes to stderr."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield


def _need(condition: object, mistake: str = "") -> None:
    if not condition:
        raise CheckFailed(mistake)
