"""Self-checks for the exercises. They judge behaviour, so any seed or order of draws will pass.

A check that fails says what it saw. It names a mistake only if the evidence singles one out.
Each statistical tolerance is six standard errors. Students get this file inside their notebook,
so it needs only NumPy and Python 3.10, and holds nothing that could be copied as an answer.
"""

import contextlib
import io
import textwrap
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray
Function = Callable[..., Any]
Points = Mapping[str, Any]

WIDTH, SIGMAS = 0.05, 6
_SLACK = 1e-3  # weights may be rounded as they are stored
_REACH = WIDTH / 2 + _SLACK  # how far a weight can move in one step
_ROUNDING = 0.0051  # an answer may be rounded to two decimals
_JUDGED = 30_000  # steps of a longer chain
_TRIALS = 10_000  # calls of the step at each cliff
_RISES = np.array([-0.4, 0.0, 0.4, 1.0, 2.0])  # the heights of the cliffs

# The mistakes that more than one function speaks of.
_BURN_IN = "the mean leaves out a burn-in"
_DROPPED = "rejected steps are dropped"
_NOT_STORED = "steps are taken but not stored"
_SAME_MOVE = "every step proposes the same move"
_UNLINKED = "a step does not start where the last one ended"


class CheckFailed(AssertionError):
    """The message is for the student. The mistake is a fixed title by which a class's mistakes
    can be counted, or "" if the check only says what it saw.
    """

    def __init__(self, message: str = "", mistake: str = "") -> None:
        super().__init__(message)
        self.mistake = mistake

    def _render_traceback_(self) -> list[str]:  # IPython shows this, and none of our own code
        return textwrap.wrap(f"Not passed: {self}.", 88, break_on_hyphens=False)


# The step


def check_step(metropolis_step: Function) -> None:
    """Try the step on landscapes that are level, except for one cliff at the starting point."""
    _judge_step(metropolis_step, start=np.array([0.5, -1.0, 2.0]))
    print("Passed: the step proposes evenly, and accepts as often as it should.")


class _Call(NamedTuple):
    """One call of the step, watched closely."""

    asked: Array  # the points whose energy it asked for, one to a row
    end: Array
    one_array: bool  # whether it gave E the same array for the old point and the new


class _Cliffs:
    """Calls a step from one start, where every move changes the energy by the same rise."""

    def __init__(self, step: Function, start: Array) -> None:
        self.step, self.start, self.rng = step, start, np.random.default_rng(0)

    def energy(self, rise: float, floor: float = 3.0) -> Function:
        start = self.start
        return lambda w: floor + rise * (start != w).any(axis=-1)

    def ends(self, E: Function, n: int) -> Array:
        with _quietly():
            results = [self.step(E, self.start.copy(), self.rng) for _ in range(n)]
        _need(
            all(result is not None for result in results),
            "the step returned None. It must return the next w every time, after a rejection too",
            mistake="the step can return nothing",
        )
        rows = _numbers([getattr(result, "w", result) for result in results])  # or its record's w
        _need(
            rows.shape == (n, 3),
            "the step must return the next w alone, as three numbers, whether it moves or not",
            mistake="the step does not return three numbers",
        )
        _need(np.isfinite(rows).all(), "the step returned NaN or infinity")
        return rows

    def moves(self, rise: float, floor: float = 3.0) -> Array:
        return _tidy(self.ends(self.energy(rise, floor), _TRIALS) - self.start)

    def watch(self, rise: float) -> _Call:
        given: list[Array] = []
        asked: list[Array] = []  # copies, since the step may go on to change what it gave

        def E(w: Array) -> Any:
            _need(np.shape(w)[-1:] == (3,), f"E takes three weights, but was given {_form(w)}")
            given.append(w)
            asked.extend(np.array(w, dtype=float).reshape(-1, 3))
            return self.energy(rise)(w)

        end = self.ends(E, 1)[0]
        one_array = len(given) > 1 and all(np.shares_memory(given[0], w) for w in given)
        return _Call(np.reshape(asked, (-1, 3)), end, one_array)


def _judge_step(step: Function, start: Array) -> None:
    cliffs = _Cliffs(step, start)
    calls = [cliffs.watch(rise=1.0) for _ in range(200)]
    _check_questions(calls, start)
    moves = {rise: cliffs.moves(rise) for rise in _RISES}
    rates = np.array([_share_moved(dw) for dw in moves.values()])
    _check_acceptance(rates, calls, cliffs)
    _check_proposal(moves[0])
    for dw in moves.values():
        _need(
            _is_centred(dw[dw.any(axis=1)]),
            "acceptance depends on the direction of the move: r must be a separate random number",
            mistake="r is not a separate random number",
        )


def _check_questions(calls: list[_Call], start: Array) -> None:
    """What the step asks of E: a fresh point each time, and the very point to which it moves."""
    asked = np.concatenate([call.asked for call in calls])
    _need(
        len(asked),
        "the step never called the E that it is given. The check has energies of its own",
        mistake="the step ignores the E that it is given",
    )
    moved = [call for call in calls if _tidy(call.end - start).any()]
    if moved and _includes(asked, start):
        _need(
            max(abs(call.end).max() for call in moved) > _REACH,
            f"your step jumps from {_point(start)} to near (0, 0, 0): add the move to w",
            mistake="the move is not added to w",
        )
    _need(
        all(_includes(call.asked, call.end) for call in moved),
        "your step moved to a point whose energy it never asked for. The new energy must be "
        "that of the very point to which it would move",
        mistake="the energy is not taken at the proposed point",
    )
    proposals = np.unique(asked[_tidy(asked - start).any(axis=1)], axis=0)
    _need(len(proposals), "your step only ever asked for the energy at the w that it was given")
    _need(
        len(proposals) > 2,
        "every call proposes the same move: draw new numbers in each call, and seed the "
        "generator once, outside the step",
        mistake=_SAME_MOVE,
    )


def _check_acceptance(rates: Array, calls: list[_Call], cliffs: _Cliffs) -> None:
    """The share of moves taken at each rise. Each usual mistake has a pattern of its own."""
    chances = np.e ** -_RISES.clip(min=0)
    right = _fits(rates, chances)
    if right.all():
        return
    up, down = _RISES > 0, _RISES < 0
    k = right.argmin()
    seen = (
        f"A move that changes the energy by {_RISES[k]:g} was taken in {rates[k] * _TRIALS:,.0f} "
        f"of {_TRIALS:,} trials, where the rule takes {chances[k]:.0%}"
    )

    def looks_like(pattern: Array, where: Array) -> bool:
        return bool(_fits(rates, pattern)[where].all())

    _need(
        not looks_like(np.e ** _RISES.clip(max=0), up | down),
        f"your step prefers higher energy: check the sign of the energy difference. {seen}",
        mistake="the energy difference has the wrong sign",
    )
    _need(
        not looks_like(1 - chances, up),
        "your step takes uphill moves as often as it should reject them: check which way round "
        f"it compares r with rho, and what it returns in each case. {seen}",
        mistake="accepting and rejecting are swapped",
    )
    _need(
        not (looks_like((-_RISES).clip(0, 1), up | down) or looks_like(_RISES.clip(0, 1), up)),
        "your step's chance of moving is the energy difference itself: rho lacks its "
        f"exponential. {seen}",
        mistake="rho has no exponential",
    )
    if rates.min() == 1:
        _explain_no_rejections(calls)
    lowered = np.array([_share_moved(cliffs.moves(rise, floor=0.5)) for rise in _RISES])
    _need(
        abs(lowered - rates).max() < SIGMAS / _TRIALS**0.5,
        "adding a constant to E changed how often your step moves: rho must depend on the "
        "difference of the two energies alone",
        mistake="rho depends on more than the energy difference",
    )
    _need(rates.any(), "your step never moved, even downhill")
    _need(right[down].all(), f"your step does not take every downhill move. {seen}")
    _need(
        rates[up].any(),
        "no uphill move was ever accepted: that is descent, not sampling",
        mistake="no uphill move is accepted",
    )
    _need(right[~up].all(), f"your step does not take every level move. {seen}")
    raise CheckFailed(
        f"your step takes uphill moves at the wrong rate. {seen}",
        mistake="uphill moves are accepted at the wrong rate",
    )


def _explain_no_rejections(calls: list[_Call]) -> None:
    _need(
        max(len(np.unique(call.asked, axis=0)) for call in calls) < 6,
        "your step tries again until a move is accepted. A rejection is a step too, and its "
        "result is the old w",
        mistake=_DROPPED,
    )
    _need(
        not all(call.one_array for call in calls),
        "every uphill step moved, and your old and new points are one array. After w_new = w, "
        "the line w_new += dw changes w too",
        mistake="the proposal overwrites w",
    )
    raise CheckFailed(
        "every uphill step moved. Some must be rejected, and return the old w",
        mistake="no move is rejected",
    )


def _check_proposal(dw: Array) -> None:
    """On level ground every move is taken, so the moves are the proposals."""
    low, high, reach = dw.min(), dw.max(), abs(dw).max()
    seen = (
        f"Its moves ran from {low:.3g} to {high:.3g}, and should run from "
        f"{-WIDTH / 2} to {WIDTH / 2}"
    )
    _need(dw.any(axis=0).all(), f"your step never changes w{dw.any(axis=0).argmin() + 1}")
    _need(
        reach > 2 * _REACH or low < 0 < high,
        f"your proposal is one-sided. {seen}",
        mistake="the proposal is one-sided",
    )
    _need(reach <= _REACH, f"your step moves too far. {seen}", mistake="the moves are too large")
    drift = dw.sum(axis=0) / len(dw)
    _need(
        _is_centred(dw),
        f"your proposal is lopsided: its moves average {_point(drift, 4)}, not zero",
        mistake="the proposal is lopsided",
    )
    _need(
        reach > 0.9 * WIDTH / 2,
        f"your step's moves are too small. {seen}",
        mistake="the moves are too small",
    )
    _need(
        not _close(dw, dw[:, [1, 2, 0]], 1e-6),
        "all three weights move by the same amount: each needs a random number of its own",
        mistake="the weights share one random number",
    )
    covariance = dw.T @ dw / len(dw) / (WIDTH**2 / 12)  # in units of a right move's variance
    _need(
        abs(covariance - np.eye(3)).max() < SIGMAS / len(dw) ** 0.5,
        f"the three weights' moves are not independent and uniform over a range of width {WIDTH}",
    )


def _fits(rates: Array, chances: Array) -> Array:
    return abs(rates - chances) <= SIGMAS * np.sqrt(chances * (1 - chances) / _TRIALS)


def _is_centred(dw: Array) -> bool:
    return abs(dw.sum(axis=0)).max() < SIGMAS * WIDTH * (len(dw) / 12) ** 0.5


def _share_moved(dw: Array) -> float:
    return float(dw.any(axis=1).mean())


def _includes(points: Array, w: Array) -> bool:
    return bool((abs(points - w) <= _SLACK).all(axis=1).any())


# The loop


def check_chain(run_chain: Function) -> None:
    """Run the loop in a narrow harmonic well, where equipartition says that <E> = 3/2."""
    rows = _run(run_chain, 40_000)
    try:
        _check_moves(rows)
        _check_steps(rows, _well, "in a harmonic well")
        # Here E has variance 3/2, and a correct chain's autocorrelation time is about 10 steps.
        mean = _well(rows).mean()
        _need(
            abs(mean - 1.5) < SIGMAS * (1.5 * 12 / len(rows)) ** 0.5,
            f"in a harmonic well your chain's mean energy is {mean:.2f}, not 1.50",
        )
    except CheckFailed as seen:
        raise _traced(seen, run_chain) from None
    print("Passed: the loop keeps every step, and samples a harmonic well correctly.")


def _well(w: Array) -> Any:
    return np.square(np.subtract(w, 1)).sum(axis=-1) / (2 * 0.015**2)


def _run(run_chain: Function, K: int) -> Array:
    """The loop's rows in the well, if it keeps them properly. Its calls of E show what it did."""
    asked = []

    def E(w: Array) -> Any:
        asked.append(np.asarray(w).tobytes())
        return _well(w)

    with _quietly():
        samples = run_chain(E, np.ones(3), K, np.random.default_rng(0))
    _need(
        samples is not None,
        "the loop returned None: it must end by returning the samples",
        mistake="the loop returns nothing",
    )
    _need(
        set(asked) - {np.ones(3).tobytes()},
        "the loop never tried a new point on the E that it is given",
    )
    rows = _numbers(samples)
    if rows.ndim <= 2 and rows.shape[-1:] == (3,):
        _check_storing(np.atleast_2d(rows), K, calls=len(asked), tried=len(set(asked)))
    _check_filled(samples, K)
    return rows


def _check_storing(rows: Array, K: int, calls: int, tried: int) -> None:
    """Set the rows that were stored against the calls of E, and the points tried in them."""
    stored = rows[rows.any(axis=1)]
    dw = _moves(stored)
    _need(
        calls > 6 or tried > 2,
        f"asked for {K:,} rows, your loop stopped after its first step. See that return comes "
        "after the loop, not inside it",
        mistake="the loop stops after one step",
    )
    _need(
        calls < K or not 1 < tried < 20,
        f"in {K:,} steps your loop tried only {tried} points, so it keeps proposing the same "
        "move. Draw new numbers for each step, and seed the generator once, before the loop",
        mistake=_SAME_MOVE,
    )
    if tried < K / 2 or not len(stored):  # too little to go on
        return
    _need(
        len(stored) > 2,
        f"your loop took its steps, but stored only {len(stored)} of {K:,} rows. Store one in "
        "every pass, inside the loop",
        mistake=_NOT_STORED,
    )
    _need(
        dw[1:].any() or _close(stored[-1], np.ones(3), 1e-9),
        "your chain moved, but its rows all show one point: store copies, since an array that "
        "is changed in place (w += dw) changes in every row that holds it",
        mistake="every row is the same array",
    )
    moves_per_row = tried / len(stored)
    if abs(dw).max() > _REACH:
        _need(
            moves_per_row < 1.9 or len(stored) < len(rows),  # zeros spoil the count
            f"your loop tries about {moves_per_row:.0f} moves for each row that it stores. Take "
            "one step for each row, and keep them all",
            mistake=_NOT_STORED,
        )
    elif len(stored) > 30 and moves_per_row > 1.2:
        _need(
            not dw[1:].any(axis=1).all(),
            "rejected steps are missing from your chain: after a rejection, store the old w again",
            mistake=_DROPPED,
        )


def _traced(seen: CheckFailed, run_chain: Function) -> CheckFailed:
    """Look for the cause of what was seen in a chain, by trying the loop's first step alone."""
    if seen.mistake:
        return seen
    fault = _fault(_judge_first_step, run_chain)
    if fault is None:
        return CheckFailed(
            f"{seen}. Its first step is right, so look at what passes from one step to the next"
        )
    if _mistake(fault) in ("", _SAME_MOVE):  # a loop is free to seed a generator of its own
        return seen
    return CheckFailed(f"within the loop, {fault}", _mistake(fault))


def _judge_first_step(run_chain: Function) -> None:
    start, rng = np.ones(3), np.random.default_rng(1)

    def slope(w: Array) -> Any:
        return 50 * np.sum(np.subtract(w, 1), axis=-1)

    K = 2
    with contextlib.suppress(Exception):  # a loop need not be able to give a single row
        ends = [_numbers(run_chain(slope, start.copy(), 1, rng))[-1] for _ in range(50)]
        if _tidy(ends - start).any():  # it takes K steps, not K - 1
            K = 1
    _judge_step(lambda E, w, rng: _numbers(run_chain(E, w, K, rng))[-1], start)


# The chain


def check_samples(samples: Any, E: Function) -> None:
    """Judge the chain that parts (c) and (d) will use, step by step, against the energy E."""
    rows = _check_rows(samples)
    _check_length(rows)
    _check_steps(rows, E, "on this energy, the network's loss with the given data and s,")
    print(f"Passed: {len(rows):,} samples, from the prescribed start and step.")


def _check_rows(samples: Any) -> Array:
    """What any chain from (1, 1, 1) must look like."""
    _check_filled(samples)
    rows = _numbers(samples)
    _check_moves(rows)
    return rows


def _check_filled(samples: Any, K: int | None = None) -> None:
    rows = _numbers(samples)
    _need(
        rows.shape[1:] == (3,),
        f"the samples must be an array of shape (K, 3), not {_form(samples)}",
        mistake="the samples have the wrong shape",
    )
    if K is not None:
        _need(
            len(rows) in (K, K + 1),
            f"asked for {K:,} rows, the loop gave {len(rows):,}. It must keep one for every step",
        )
    _need(len(rows), "the samples have no rows")
    _need(
        np.asarray(samples).dtype.kind not in "iu",
        "the samples are integers, so every step was rounded away: use an array of floats",
        mistake="the samples are integers",
    )
    finite, empty = np.isfinite(rows).all(axis=1), np.count_nonzero(rows, axis=1) == 0
    _need(finite.all(), f"row {finite.argmin():,} of the samples holds NaN or infinity")
    _need(
        abs(rows[0] - 1).max() <= _REACH,
        f"the first row must be the start, (1, 1, 1), not {_point(rows[0])}. Every row from "
        "there on is to be kept",
        mistake="the first row is not the start",
    )
    _need(
        np.flatnonzero(empty).tolist() != [len(rows) - 1],
        "the last row was never filled: check the range of the loop",
        mistake="the last row is not filled",
    )
    _need(
        not empty.any(),
        f"{empty.sum():,} of the {len(rows):,} rows are zeros. The first is row {empty.argmax():,}",
    )


def _check_length(samples: Any) -> None:
    K = len(_table(samples))
    _need(
        K > 10**4,
        f"K must be more than 10,000, but there are {K:,} rows",
        mistake="the chain is too short",
    )


def _check_moves(rows: Array) -> None:
    dw = _moves(rows)
    _need(dw.any(), "every row is the same: the chain never moves")
    jumps = abs(dw).max(axis=1)
    k = int((jumps > _REACH).argmax())
    if jumps[k] > _REACH:
        _need(
            abs(rows - 1).max() > _REACH,
            "every row is within one move of the start: each step must start where the last "
            "one ended",
            mistake=_UNLINKED,
        )
        raise CheckFailed(
            f"from row {k:,} to the next, a weight moved by {jumps[k]:.3f}. The most allowed in "
            f"one step is {WIDTH / 2}"
        )


def _check_steps(rows: Array, E: Function, where: str) -> None:
    dw, first, last = _moves(rows), E(rows[0]), E(rows[-1])
    _need(
        last < first + 30, f"{where} your chain climbs from an energy of {first:.0f} to {last:.0f}"
    )
    if dw.any(axis=1).all():  # which only a nearly level energy can excuse
        climbed = np.diff(_energies(E, rows[:_JUDGED])).clip(0, 1).sum()
        _need(climbed < 20, f"{where} the rule rejects some moves, but no row repeats the last")
    z = step_scores(rows, E)
    if abs(z).max() < SIGMAS:
        return
    reach, z_moved = abs(dw).max(), z[1]
    _need(
        reach > 0.9 * WIDTH / 2,
        f"no weight ever moves by more than {reach:.3f}, where the rule allows {WIDTH / 2}",
    )
    _need(z_moved < SIGMAS, f"{where} your chain rejects fewer moves than the rule does")
    _need(z_moved > -SIGMAS, f"{where} your chain rejects more moves than the rule does")
    raise CheckFailed(f"{where} your chain drifts in a way that the rule does not")


def step_scores(rows: Array, E: Function) -> Array:
    """How many standard errors a chain's steps are from the rule's, in each of 11 traits.

    A short chain's mean says little, since its rows are so alike. But each step starts afresh
    from a known row, so what it did, less what it should do on average, sums as a martingale.
    """
    rows = rows[: _JUDGED + 1]
    starts = rows[:-1]
    here = _energies(E, starts)
    outwards = starts / (1e-9 + np.linalg.norm(starts, axis=1, keepdims=True))

    def traits(dw: Array) -> Array:
        """One row for each trait of these moves. Staying put has 0 for every trait."""
        rise = _energies(E, starts + dw) - here
        moved, length_squared = dw.any(axis=1), (dw**2).sum(axis=1)
        along = np.array([*dw.T, (dw * outwards).sum(axis=1)])
        uphill = np.where(rise > 0, along, 0)  # only these have a chance that depends on the rise
        return np.array([rise, moved, length_squared, *along, *uphill])

    # What the rule does from each row, on average over four moves and their opposites.
    trials = np.random.default_rng(20_250_414).uniform(-WIDTH / 2, WIDTH / 2, (4, len(starts), 3))
    mean, mean_square = np.zeros((2, 11, len(starts)))
    for dw in [*trials, *-trials]:
        f = traits(dw)
        chance = np.exp(-f[0].clip(min=0))
        mean += chance * f / 8
        mean_square += chance * f**2 / 8

    surprise = traits(_moves(rows)) - mean
    # Either estimate of the variance can be low when rejections are rare, but not both.
    observed, predicted = (surprise**2).sum(axis=1), (mean_square - mean**2).sum(axis=1)
    return surprise.sum(axis=1) / np.sqrt(np.maximum(observed, predicted) + 1e-300)


def _energies(E: Function, rows: Array) -> Array:
    """E at each row: many rows a call, if E can do that."""

    def try_a_few() -> None:
        _need(_close(E(rows[:5]), [E(w) for w in rows[:5]], 1e-6))

    if _fault(try_a_few):
        return np.array([E(w) for w in rows])
    return np.concatenate([E(rows[i : i + 500]) for i in range(0, len(rows), 500)])


# The mean and the predictions


def check_mean(w_mean: Any, samples: Any) -> None:
    """The samples must balance about their mean."""
    mean, rows = _numbers(w_mean).squeeze(), _table(samples)
    if mean.shape != (3,):
        seen = f"w_mean must be three numbers, not {_form(w_mean)}"
        _need(
            not (_close(mean, rows.sum(axis=1) / 3) or _close(mean, rows.sum() / rows.size)),
            f"{seen}. It mixes the three weights: check the axis",
            mistake="the mean is along the wrong axis",
        )
        raise CheckFailed(seen)
    summed = np.add.reduce(rows.astype(getattr(samples, "dtype", float)))  # float32 adds roughly
    if not (_close(mean, summed / len(rows)) or _close(mean, _tails(rows)[0])):
        left_out = _burn_in(mean, rows)
        _need(
            not left_out,
            f"w_mean seems to leave out a burn-in of about {left_out:,} rows. That is good "
            "practice, but this problem asks for the mean of all K rows",
            mistake=_BURN_IN,
        )
        raise CheckFailed(f"w_mean is {_point(mean)}, not the mean of all K rows of samples")
    print("Passed: w_mean is the mean of all the samples.")


def _tails(rows: Array) -> Array:
    """Row k is where the rows from k onwards balance."""
    totals = np.cumsum(rows[::-1], axis=0)[::-1]
    counts = np.arange(len(rows), 0, -1)
    return totals / counts[:, None]


def _burn_in(mean: Array, rows: Array) -> int:
    """How many rows were left out to get this mean, or 0 if that is not how it came about."""
    tails = _tails(rows)[: int(0.9 * len(rows)) + 1]
    misfit = abs(tails - mean).max(axis=1)
    return int(misfit.argmin()) if misfit.min() <= _ROUNDING / 10 else 0


def check_predictions(predictions: Any, samples: Any, points: Points) -> None:
    """Check the predictions, network by network."""
    rows = _table(samples)
    _need(
        hasattr(predictions, "keys") and set(predictions.keys()) >= set(points),
        f"predictions must be a dict with the keys {', '.join(map(repr, points))}",
        mistake="the predictions are not a dict of the test points",
    )
    columns = [_numbers(predictions[name]).squeeze() for name in points]
    for name, column in zip(points, columns, strict=True):
        _need(
            column.shape == (len(rows),),
            f"{name} needs one prediction from each of the {len(rows):,} networks, "
            f"not {_form(predictions[name])}",
            mistake="there is not one prediction for each network",
        )
    p = np.array(columns)
    a = np.array([rows @ [*point, 1] for point in points.values()])
    right = (1 + np.tanh(a / 2)) / 2
    wrong = ~(abs(p - right) <= _ROUNDING) & np.isfinite(rows).all(axis=1)
    if wrong.any():
        i, k = np.argwhere(wrong)[0]
        name = list(points)[i]
        seen = (
            f"entry {k} at {name} is {p[i, k]:.3f}, which is not what row {k} predicts at "
            f"{tuple(points[name])}"
        )
        for pattern, what in [
            (1 - right, "the chances of the other class"),
            (a, "activations, not probabilities"),
            (right.round(), "classes, not probabilities"),
        ]:
            _need(
                not _close(p, pattern),
                f"{seen}. Your predictions are {what}",
                mistake=f"the predictions are {what}",
            )
        raise CheckFailed(seen)
    print(f"Passed: there is one prediction per network at {', '.join(points)}.")


# A whole notebook


class SelfCheck:
    """The checks of one notebook, which keep their own copy of the problem.

    A check also passes if all that is wrong is a mistake that an earlier check has found.
    """

    def __init__(self, x: Array, y: Array, s: float, points: Points, notebook: dict) -> None:
        inputs, signs = np.column_stack([x, np.ones(len(x))]), 1 - 2 * np.asarray(y)
        self._signed = inputs.T * signs
        self._s, self._points, self._notebook = s, dict(points), notebook
        self._faults: dict[str, BaseException | None] = {}  # of each check's latest call
        self._excused: set[str] = set()
        self._other_energy = False
        self._placeholder = np.random.default_rng(0).normal(0, 1, (1000, 3))

    def __call__(self, name: str) -> None:
        """Check what the notebook calls by this name."""
        self._excused.discard(name)
        try:
            with np.errstate(all="ignore"):  # a warning would cost the points
                self._check(name)
        except BaseException as fault:  # an interrupted check has not passed either
            self._faults[name] = fault
            raise
        self._faults[name] = None

    def report(self) -> dict[str, Any]:
        """What the latest call of each check found, as data that is ready for JSON."""
        titles = {name: _mistake(fault) for name, fault in self._faults.items()}
        return {
            "mistakes": {name: title for name, title in titles.items() if title},
            "other_energy": self._other_energy,
            "excused": [name for name in self._faults if name in self._excused],
        }

    def _check(self, name: str) -> None:
        value = self._notebook.get(name)
        if name == "samples" and (value is None or value is self._placeholder):
            return self._no_samples()
        _need(value is not None, f"{name} is not set yet: complete and run the cell above")
        check = {
            "metropolis_step": check_step,
            "run_chain": self._loop,
            "samples": self._samples,
            "w_mean": lambda mean: check_mean(mean, self._notebook.get("samples")),
            "predictions": self._predictions,
        }[name]
        try:
            check(value)
        except NotImplementedError:
            raise CheckFailed("an exercise above still has its `raise` line") from None

    def _passed(self, *names: str) -> bool:
        return all(name in self._faults and self._faults[name] is None for name in names)

    def _excuse(self, name: str, why: str, earlier: str) -> None:
        self._excused.add(name)
        message = (
            f"Passed, for its own part: {why}. Next, mend {earlier} until its check passes, "
            "then run the cells from there to here again."
        )
        print(textwrap.fill(message, 88))

    def _broken_part(self) -> str:
        return "run_chain" if self._passed("metropolis_step") else "metropolis_step"

    def _energy(self, w: Array) -> Any:
        misfit = np.logaddexp(0, w @ self._signed).sum(axis=-1)
        return misfit + np.square(w).sum(axis=-1) / (2 * self._s**2)

    def _differs(self, E: Any) -> bool:
        """Whether E is another energy than ours. A constant added to it changes nothing."""
        probes = np.array([[0.3, -0.7, 0.2], [-1.1, 0.4, 0.9]])
        try:
            with _quietly():
                first, second = (float(E(w) - self._energy(w)) for w in probes)
        except Exception:  # the name E is in use for something else
            return False
        return not _close(first, second)

    @contextlib.contextmanager
    def _lending(self, name: str, stand_in: Function) -> Iterator[None]:
        own = self._notebook.get(name)
        self._notebook[name] = stand_in
        try:
            yield
        finally:
            self._notebook[name] = own

    def _loop(self, run_chain: Function) -> None:
        if self._passed("metropolis_step"):
            try:
                return check_chain(run_chain)
            except CheckFailed as seen:
                _, fault = self._try_stand_in(run_chain)  # which may show the cause
                raise (fault if fault and _mistake(fault) else seen) from None
        called, fault = self._try_stand_in(run_chain)
        if isinstance(fault, CheckFailed):
            raise fault
        works_with_stand_in = called and not fault
        if not (works_with_stand_in or self._copies_mistake(run_chain)):
            return check_chain(run_chain)
        why = "the loop is right, apart from the step, which has not passed its check"
        self._excuse("run_chain", why, earlier="metropolis_step")

    def _try_stand_in(self, run_chain: Function) -> tuple[bool, Exception | None]:
        """Run the loop with a step of ours. Did it call that step, and if so, what failed?"""
        called, fault = self._lend_step(run_chain, in_place=False)
        if not called:
            return False, None
        if fault and self._step_may_change_w():
            return self._lend_step(run_chain, in_place=True)
        return True, fault

    def _lend_step(self, run_chain: Function, in_place: bool) -> tuple[bool, Exception | None]:
        trail, rng = [np.ones(3)], np.random.default_rng(1)

        def wander(E: Function, w: Array, *_: Any, **__: Any) -> Array:
            last = trail[-1]
            near = last + rng.uniform(-0.02, 0.02, 3)
            trail.append(near if rng.random() < 0.6 else last)
            _need(
                E(near) == _well(near),
                "the loop must pass on the E that it is given",
                mistake="the loop ignores the E that it is given",
            )
            _need(
                _close(w, last, _SLACK),
                "each step must start where the last one ended, but your loop called the step "
                "from somewhere else",
                mistake=_UNLINKED,
            )
            end = w if in_place else np.empty(3)
            end[:] = trail[-1]
            return end

        def follow() -> None:
            rows = _run(run_chain, 1000)[:-1]  # a step in place may repeat the last row
            with_start, without = trail[: len(rows)], trail[1 : len(rows) + 1]
            _need(
                _close(rows, with_start, _SLACK) or _close(rows, without, _SLACK),
                "the rows that your loop stores are not the results of its steps, one by one",
            )

        with self._lending("metropolis_step", wander):
            fault = _fault(follow)
        return len(trail) > 1, fault

    def _step_may_change_w(self) -> bool:
        """A step that stops with an error gets the benefit of the doubt."""
        w, rng = np.zeros(3), np.random.default_rng(1)
        faults = [_fault(self._notebook["metropolis_step"], _well, w, rng) for _ in range(20)]
        return bool(w.any()) or any(faults)

    def _copies_mistake(self, run_chain: Function) -> bool:
        """A loop with its own copy of the step may have copied the step's mistake too."""
        of_step = self._faults.get("metropolis_step")
        if not isinstance(of_step, CheckFailed):
            return False
        of_rows = _fault(_run, run_chain, 100)
        if of_rows and not (of_step.mistake and _mistake(of_rows) == of_step.mistake):
            return False
        of_copy = _fault(_judge_first_step, run_chain)
        return isinstance(of_copy, CheckFailed) and of_copy.mistake == of_step.mistake

    def _samples(self, samples: Any) -> None:
        E = self._notebook.get("E")
        self._other_energy = self._differs(E)
        if self._other_energy:
            print("Note: E is no longer the loss for this assignment's data and s.")
        try:
            check_samples(samples, self._energy)
        except CheckFailed:
            if self._other_energy:
                _need(
                    _fault(check_samples, samples, E),
                    "your chain follows an E that is no longer the network's loss. Run the given "
                    "cells again, and leave E, x, y and s as they set them",
                    mistake="the chain is run on another energy",
                )
                raise
            if self._passed("metropolis_step", "run_chain") or not self._blames_sampler(samples):
                raise
            why = "the chain is wrong, but so is the sampler that made it"
            self._excuse("samples", why, earlier=self._broken_part())

    def _blames_sampler(self, samples: Any) -> bool:
        """Whether the student's sampler does no better when it is called as it should be.

        Whatever it does get right is required of the samples, and raised if they lack it.
        """
        K = int(np.clip(len(np.atleast_1d(_numbers(samples))), 10_001, _JUDGED))
        try:
            with _quietly():
                run_chain = self._notebook["run_chain"]
                control = run_chain(self._energy, np.ones(3), K, np.random.default_rng(2))
        except Exception:  # so it did not make these samples
            return False
        too_short = _fault(_check_length, control)
        if not too_short:
            _check_length(samples)
        if _fault(_check_rows, control):
            return True
        rows = _check_rows(samples)
        if too_short and len(control) <= len(rows) <= 10**4:
            return True
        follows_rule = abs(step_scores(_table(control), self._energy)).max() < SIGMAS / 2
        return not follows_rule

    def _no_samples(self) -> None:
        """Leave something in samples, so that parts (c) and (d) can still be earned."""
        for name, value in reversed(list(self._notebook.items())):
            if not name.startswith("_") and _is_long_chain(value):
                self._notebook["samples"] = value
                raise CheckFailed(
                    f"your chain seems to be called {name}: call it samples",
                    mistake="the chain has another name",
                )
        from_right_calls = [] if self._passed("metropolis_step", "run_chain") else self._rehearse()
        if self._notebook.get("samples") is None:
            self._notebook["samples"] = self._placeholder
        self._placeholder = self._notebook["samples"]
        notice = "So that you can write parts (c) and (d), samples now holds meaningless numbers"
        _need(
            any(_close(_numbers(self._placeholder), rows) for rows in from_right_calls),
            f"there is no chain in samples yet. {notice}. Run them again once you have your chain",
        )
        why = f"your call is right, but the sampler fails, so there is no chain yet. {notice}"
        self._excuse("samples", why, earlier=self._broken_part())

    def _rehearse(self) -> list[Array]:
        """Run the cells that call run_chain again, with a stand-in. What did right calls get?"""
        right, rng = [], np.random.default_rng(1)

        def scatter(E: Function, start: Any, K: int, *_: Any, **__: Any) -> Array:
            rows = rng.normal(0, 1, (int(K), 3))
            if callable(E) and not self._differs(E) and _close(start, np.ones(3)) and K > 10**4:
                right.append(rows.copy())
            return rows

        newest_first = reversed(self._notebook.get("In", []))  # IPython's list of cells that ran
        since_loop = list(takewhile(lambda cell: "def run_chain" not in cell, newest_first))
        with self._lending("run_chain", scatter):
            for cell in reversed(since_loop):
                if "run_chain(" in cell:
                    _fault(exec, cell, self._notebook)
        return right

    def _predictions(self, predictions: Any) -> None:
        rows = kept = _table(self._notebook.get("samples"))
        if _mistake(self._faults.get("w_mean")) == _BURN_IN:  # it may be left out here too
            with contextlib.suppress(LookupError, TypeError):
                first_point = next(iter(self._points))
                kept = rows[-len(predictions[first_point]) :]
        if len(kept) == len(rows):
            return check_predictions(predictions, rows, self._points)
        with _quietly():
            check_predictions(predictions, kept, self._points)
        why = "the predictions are right, but leave out a burn-in, as w_mean does"
        self._excuse("predictions", why, earlier="w_mean")


def _is_long_chain(value: Any) -> bool:
    """A chain, right or wrong, rather than a table of random numbers or one yet to be filled."""
    if not (isinstance(value, np.ndarray) and value.shape[1:] == (3,) and len(value) > 10**4):
        return False
    rows = _numbers(value)
    if not rows[-1:].any():
        return False
    neighbours_are_alike = abs(_moves(rows)).mean() < rows.std(axis=0).mean() / 2
    return bool(neighbours_are_alike or _close(rows[0], np.ones(3)))


# Tools


def _moves(rows: Array) -> Array:
    return _tidy(np.diff(rows, axis=0))


def _tidy(dw: Array) -> Array:
    """A move that is made and then taken back leaves a rounding error, which is no move."""
    return np.where(abs(dw) < 1e-12, 0.0, dw)


def _table(samples: Any) -> Array:
    """The samples as rows, be they right or wrong."""
    rows = _numbers(samples)
    if rows.shape[1:] != (3,):
        rows = rows.T
    _need(rows.shape[1:] == (3,) and rows.size, "samples must be an array of shape (K, 3)")
    return rows


def _numbers(value: Any) -> Array:
    """An array of floats, or an empty one if the value is nothing of the sort."""
    try:
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        return np.empty(0)


def _form(value: Any) -> str:
    """What a value is, in a few words."""
    numbers = _numbers(value)
    if numbers.size == 0 and not isinstance(value, np.ndarray):
        return f"a {type(value).__name__} that makes no array of numbers"
    if numbers.ndim == 0:
        return "a single number"
    return f"an array of shape {numbers.shape}"


def _point(w: Array, decimals: int = 3) -> str:
    return "(" + ", ".join(f"{weight:g}" for weight in w.round(decimals)) + ")"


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


def _mistake(fault: BaseException | None) -> str:
    return fault.mistake if isinstance(fault, CheckFailed) else ""


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hide what the student's code prints: nbgrader fails a check that writes to stderr."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield


def _need(condition: object, message: str = "", mistake: str = "") -> None:
    if not condition:
        raise CheckFailed(message, mistake)
