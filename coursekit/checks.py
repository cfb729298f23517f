"""The self-checks, as the worked notebooks call them."""

from typing import Any

from coursekit import selfcheck
from coursekit.selfcheck import check_chain, check_mean, check_samples, check_step
from helpers import TEST_POINTS

__all__ = ["check_chain", "check_mean", "check_predictions", "check_samples", "check_step"]


def check_predictions(
    predictions: Any, samples: Any, points: selfcheck.Points | None = None
) -> None:
    """Check the predictions at these named points, which by default are TEST_POINTS."""
    selfcheck.check_predictions(predictions, samples, points or TEST_POINTS)
