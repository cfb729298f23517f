"""The numbers of one edition: its data, whether the sampler suits it, and what right work gives."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import helpers
from coursekit import exact_posterior, read_points
from coursekit.classroom.edition.settings import Settings, read_settings
from coursekit.report import WEIGHTS, literal, table
from coursekit.selfcheck import WIDTH
from helpers import Array

MOST_POINTS = 2000  # more would make a student's plain loop, and the checks, slow
CHAINS, K = 400, 10_001
RANGES = ("mean_ranges", "prediction_ranges")  # the keys of Problem.ranges


@dataclass(frozen=True)
class Problem:
    x: Array
    y: Array
    s: float
    test_points: dict[str, tuple[float, float]]

    @cached_property
    def w_star(self) -> Array:
        return helpers.find_optimum(self.x, self.y, self.s)

    def chains(self, start: Array, n_chains: int, length: int) -> Array:
        """Many prescribed chains at once, of shape (length, n_chains, 3)."""
        E, rng = helpers.energy_function(self.x, self.y, self.s), np.random.default_rng(414)
        w = np.full((length, n_chains, 3), start)
        energy = E(w[0])
        for k in range(1, length):
            proposal = w[k - 1] + WIDTH * (rng.random((n_chains, 3)) - 0.5)
            proposed = E(proposal)
            moves = proposed - energy < rng.exponential(size=n_chains)
            w[k] = np.where(moves[:, None], proposal, w[k - 1])
            energy = np.where(moves, proposed, energy)
        return w

    @cached_property
    def exact_results(self) -> dict[str, str]:
        """The posterior's own values, as two Markdown tables."""
        exact = exact_posterior(self.x, self.y, self.s)
        weights = {r"$\mathbf{w}^*$": self.w_star, "exact mean": exact.mean, "exact sd": exact.sd}
        rows = {}
        for name, point in self.test_points.items():
            p = exact.p1(point)
            low, high = p.quantile([0.025, 0.975])
            verdict = "class 1" if low > 0.5 else "class 0" if high < 0.5 else "in doubt"
            rows[literal(name)] = [helpers.p1(point, self.w_star), p.mean, p.sd, low, high, verdict]
        columns = [r"at $\mathbf{w}^*$", "exact mean", "sd", "2.5%", "97.5%", "verdict"]
        return {
            "exact_weights": table(WEIGHTS, weights).text,
            "exact_predictions": table(columns, rows).text,
        }

    @cached_property
    def ranges(self) -> dict[str, str]:
        """What right chains of K rows give, as Markdown tables of the weights and of p1."""
        w = self.chains(np.ones(3), CHAINS, K)
        means = w.mean(axis=0)
        weights = {"mean": means.T, r"mean less $\mathbf{w}^*$": (means - self.w_star).T}
        rows = {}
        for name, point in self.test_points.items():
            p = helpers.p1(point, w.reshape(-1, 3)).reshape(K, CHAINS)
            low, high = np.quantile(p, [0.025, 0.975], axis=0)
            sides = [f"{share.mean():.1%}" for share in (high < 0.5, low > 0.5)]
            rows[literal(name)] = [*map(_span, (p.mean(axis=0), p.std(axis=0), low, high)), *sides]
        columns = ["mean", "sd", "2.5%", "97.5%", "interval all below ½", "all above ½"]
        return {
            "mean_ranges": table(WEIGHTS, {k: map(_span, v) for k, v in weights.items()}).text,
            "prediction_ranges": table(columns, rows).text,
        }


def _span(values: Array) -> str:
    low, high = np.quantile(values, [0.005, 0.995])
    return f"{low:z.3f} to {high:z.3f}".replace("-", "\N{MINUS SIGN}")


def pose(settings: Settings, data: Path) -> tuple[Problem, list[str]]:
    """The problem that these settings ask for, and any doubts about it. Refuses a hopeless one."""
    try:
        x, labels = read_points(data, **settings.columns)
    except (OSError, TypeError, ValueError) as error:
        message = str(error)
        if data.is_file():  # so the message may name an argument of read_points
            message += " (Here features, label and positive are settings, as in label = 2.)"
        raise settings.fault("data", message) from None
    if len(x) > MOST_POINTS:
        raise settings.fault(
            "data",
            f"{len(x):,} points would make students' loops slow. Keep at most {MOST_POINTS:,}.",
        )
    points, centre, spread = settings.test_points, x.mean(axis=0), x.std(axis=0)
    if not spread.all():
        raise settings.fault("data", "a feature has the same value at every point. Choose another.")
    far = [name for name, p in points.items() if (abs(p - centre) > 5 * spread).any()]
    where = f"The data's mean is ({centre[0]:.4g}, {centre[1]:.4g})."
    if settings.standardise:
        outside = [((p < x.min(axis=0)) | (p > x.max(axis=0))).any() for p in points.values()]
        if all(outside) and points == read_settings(None).test_points:
            raise settings.fault("test_points", f"give your own, in the data's units. {where}")
        x = ((x - centre) / spread).round(4)
        points = {k: tuple(((p - centre) / spread).round(2).tolist()) for k, p in points.items()}
    problem = Problem(x, labels.astype(float), settings.s, points)
    doubts = [
        f"test_points.{name} is over 5 sd from the data, so its histogram says little. {where}"
        for name in far
    ]
    return problem, doubts + _suitability(settings, problem)


def _suitability(settings: Settings, problem: Problem) -> list[str]:
    """The problem prescribes the step and the start, which suit only features of order 1."""
    remedy = "Set standardise = true, and give test_points in the data's own units."
    try:
        moved = np.diff(problem.chains(problem.w_star, 100, 50), axis=0).any(axis=-1).mean()
    except ValueError:  # not even w* can be found
        moved = 0.0
    if moved < 0.25:
        stuck = f"only {moved:.0%} of the prescribed steps would be accepted, so no chain would mix"
        if problem.s < 0.02:
            raise settings.fault("s", f"{stuck}. Use a wider prior.")
        raise settings.fault("standardise", f"with the data in these units, {stuck}. {remedy}")
    if problem.x.std(axis=0).min() < 0.1 or abs(problem.x.mean(0) / problem.x.std(0)).max() > 5:
        return [f"in the data's units, the prior may outweigh the data. {remedy}"]
    return []
