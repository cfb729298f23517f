"""The self-checks, as the worked notebooks call them."""

from typing import Any

from coursekit import selfcheck
from coursekit.selfcheck import check_chain, check_mean, check_samples
from helpers import TEST_POINTS

__all__ = ["check_chain", "check_mean", "check_predictions", "check_samples", "check_step"]

_ANOTHER_SIZE = ("the moves are too large", "the moves are too small")


def check_step(metropolis_step: Any) -> None:
    """Check one Metropolis step. A reader who changed its size is told where that may be done."""
    try:
        selfcheck.check_step(metropolis_step)
    except selfcheck.CheckFailed as failure:
        if failure.mistake in _ANOTHER_SIZE:
            failure.args = (
                f"{failure}. The problem fixes this step size. To try another, move the explorer's "
                "slider below, or set `step` in notebook 04",
            )
        raise


def check_predictions(
    predictions: Any, samples: Any, points: selfcheck.Points | None = None
) -> None:
    """Check the predictions at these named points, which by default are TEST_POINTS."""
    selfcheck.check_predictions(predictions, samples, points or TEST_POINTS)
