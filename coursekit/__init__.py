"""What checks and surrounds the assignment: exact answers, a tuned sampler, and data files."""

from coursekit.datafiles import read_points
from coursekit.exact import exact_posterior
from coursekit.tuned import sample_posterior

__all__ = ["exact_posterior", "read_points", "sample_posterior"]
