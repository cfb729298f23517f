"""BayesianClassifier on a table of 3,000 rows and 30 encoded columns. Needs the `benchmark` extra.

The whole of `fit` is timed, with s chosen and log Z found. NumPyro is given that s, and its
compilation is not counted. Then 100,000 cases are predicted, in a process of their own.
"""

import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from tuned_sampler import compare, with_numpyro

from coursekit import BayesianClassifier
from coursekit.scaling import choose_units
from helpers import Array, p1


def encoded_table(n_rows: int) -> tuple[pd.DataFrame, Array]:
    """Like a table of loans: 12 correlated numbers, half skewed, and categories, some rare."""
    rng = np.random.default_rng(414)
    numbers = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, 12)) / 2
    numbers += rng.normal(size=(n_rows, 12)) / 2
    numbers[:, 6:] = np.exp(numbers[:, 6:])
    table = pd.DataFrame(numbers).add_prefix("number ")
    for n_kinds in (2, 2, 3, 4, 6, 7):
        shares = 0.5 ** np.arange(n_kinds)
        kinds = rng.choice(n_kinds, n_rows, p=shares / shares.sum())
        table[f"word {table.shape[1]}"] = kinds.astype(str)
    X = pd.get_dummies(table, drop_first=True, dtype=float)
    w = np.append(rng.normal(0, 0.4, X.shape[1]), -1)
    z, _ = choose_units(X, standardise=True)
    return X, (rng.random(n_rows) < p1(z, w)).astype(float)


def fitting() -> None:
    X, y = encoded_table(3000)

    def fit(seed: int) -> Array:
        model = BayesianClassifier(random_state=seed).fit(X, y)
        assert np.isfinite(model.log_evidence_)
        return model.weights_.to_numpy().reshape(*model.weights_.index.levshape, -1)

    s = BayesianClassifier(random_state=0).fit(X, y).s_
    z, _ = choose_units(X, standardise=True)
    samplers = {"fit": fit, "NumPyro": with_numpyro(z, y, warm_up=2000, s=s)}
    compare(f"{len(X):,} rows and {X.shape[1]} columns, at s = {s}", samplers)


def predicting() -> None:
    X, y = encoded_table(103_000)
    model = BayesianClassifier(random_state=0).fit(X[:3000], y[:3000])
    for predict in (model.predict_proba, model.predict_spread):
        began = time.perf_counter()
        predict(X[3000:])
        seconds = time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # kB on Linux
        print(
            f"{predict.__name__} of 100,000 cases: {seconds:.1f} s, "
            f"whole process at most {peak:.0f} MB"
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["predicting"]:
        predicting()
    else:
        subprocess.run([sys.executable, __file__, "predicting"], check=True)
        fitting()
