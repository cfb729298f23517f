"""What checks and surrounds the assignment.

posterior   exact (on a grid), tuned (a sampler), chains (diagnostics), ising (the lattice)
data        datafiles, textfiles and columns (reading), dataset (notebook 08's), scaling, shipped
display     figures and *_figures, explorers, picker, uploads, widgets, report (text and tables)
checks      checks (of a student's code), verdicts (on a run's results)
classroom   the coursekit command
"""

from coursekit.datafiles import read_points
from coursekit.exact import exact_posterior
from coursekit.tuned import sample_posterior

__all__ = ["exact_posterior", "read_points", "sample_posterior"]
