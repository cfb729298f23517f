"""What checks and surrounds the assignment.

The modules at the top are those that a notebook imports.

results     chains (diagnostics), held_out (reweighting), verdicts and *_verdicts (on a run),
            report (text and tables)
figures     figures, *_figures and explorers, with their words for a screen reader in descriptions/
data        scaling (the units of the features), picker/ (notebook 08's lists),
            and for notebook 12, tables (its columns and new cases) and workbooks (its saved file)
exercises   checks and selfcheck (of a student's code), ising (notebook 09's lattice)
_posterior/ the grid, importance sampling, the tuned sampler and the estimator
_data/      from a file's bytes to a table, and from the table to points or a DataFrame
_display/   how pictures and widgets reach the page
classroom/  the coursekit command
"""

from typing import TYPE_CHECKING

import lazy_loader

from coursekit import _clashes

_clashes.warn_of_the_current_folder()

if TYPE_CHECKING:
    from coursekit._data.datafiles import read_points as read_points
    from coursekit._data.frames import read_table as read_table
    from coursekit._posterior.estimator import BayesianClassifier as BayesianClassifier
    from coursekit._posterior.exact import exact_posterior as exact_posterior
    from coursekit._posterior.importance import importance_posterior as importance_posterior
    from coursekit._posterior.tuned import sample_posterior as sample_posterior
else:  # on demand, so that the command starts without NumPy and SciPy
    __getattr__, __dir__, __all__ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "_data.datafiles": ["read_points"],
            "_data.frames": ["read_table"],
            "_posterior.estimator": ["BayesianClassifier"],
            "_posterior.exact": ["exact_posterior"],
            "_posterior.importance": ["importance_posterior"],
            "_posterior.tuned": ["sample_posterior"],
        },
    )
