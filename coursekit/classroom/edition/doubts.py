"""Whether an edition is the one that its instructor meant, asked before it is handed out."""

from scipy.special import entr

import helpers
from coursekit.classroom.edition.problem import STANDARDISE, Problem
from coursekit.classroom.edition.settings import Settings, read_settings

_FAR = 5  # standard deviations of a feature


def of_problem(settings: Settings, problem: Problem) -> list[str]:
    """Refuses a problem that its units spoil. Returns notes on what may well be deliberate."""
    x = problem.x
    centre, spread = x.mean(axis=0), x.std(axis=0)
    if spread.min() < 0.1 or abs(centre / spread).max() > _FAR:
        scaled = _learnt(Problem((x - centre) / spread, problem.y, problem.s, {}))
        if scaled > 5 and _learnt(problem) < scaled / 2:
            cause = "in the data's units the prior outweighs the data, so the network learns little"
            raise settings.fault("standardise", f"{cause}. {STANDARDISE}")

    distances = {name: abs((p - centre) / spread).max() for name, p in problem.test_points.items()}
    far = [
        f"{name} is {distance:.0f} sd from the data's mean, so its histogram says little."
        for name, distance in distances.items()
        if distance > _FAR
    ]
    not_chosen = settings.test_points == read_settings(None).test_points
    if far and (not_chosen or len(far) == len(distances)):
        raise settings.fault("test_points", f"{far[0]} Give points among the data, in its units.")
    return [f"test_points.{note}" for note in far]


def _learnt(problem: Problem) -> float:
    """How much w* adds to the log likelihood of a guess that ignores the features."""
    w, share = problem.w_star, problem.y.mean()
    misfit = helpers.loss(w, problem.x, problem.y, problem.s) - w @ w / (2 * problem.s**2)
    return len(problem.y) * (entr(share) + entr(1 - share)) - misfit
