"""The ensemble as a scikit-learn classifier."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import helpers
from _helpers import Array, check, fast
from coursekit._nearness import Neighbourhood
from coursekit._posterior import evidence, features
from coursekit._posterior.tuned import Ensemble, sample_posterior
from coursekit.scaling import choose_units

_BATCH = 32  # cases at a time, since every network gives a number for each
_READING: dict[str, Any] = {"accept_sparse": "csr", "dtype": float, "ensure_all_finite": False}


class BayesianClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression with a Gaussian prior of width s, averaged over its posterior.

    `s=None` lets the evidence choose s, between 0.01 and 10. `standardise` gives each column mean 0
    and sd 1 first. X has up to 100 columns of numbers, with no gaps, and y has two classes.

    After `fit` there are `s_`, `log_evidence_` and its `log_evidence_error_`, `classes_`,
    `converged_` and `weights_`. That is a DataFrame with a row for each network, indexed by chain
    and draw, and a column for each feature and then the bias. The weights multiply the standardised
    features, and give the log odds of `classes_[1]`.
    """

    def __init__(
        self, s: float | None = None, standardise: bool = True, random_state: Any = None
    ) -> None:
        self.s = s
        self.standardise = standardise
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Choose s if need be, sample the posterior, and find log Z. Warns of anything amiss."""
        check.same_rows(X, y)
        features.check_columns(X)
        x, labels = validate_data(self, X, features.plain_labels(y), **_READING)
        features.check_width(self._names)
        self.classes_, labels = features.two_classes(labels, features.name_of(y))
        x = self._filled(x)
        z, self._units = choose_units(x, standardise=self.standardise)
        round_z, self._round_units = choose_units(x, standardise=True)
        self._neighbourhood = Neighbourhood(round_z)

        rng = self.random_state
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(check_random_state(rng).randint(2**31))
        if self.s is None:
            self.s_, ensemble = evidence.sample_at_best_width(z, labels, rng)
            _warn_at_an_end(self.s_, self.standardise)
        else:
            self.s_, ensemble = self.s, sample_posterior(z, labels, self.s, seed=rng)
        self.converged_, self.weights_ = ensemble.converged, self._named(ensemble)
        self.log_evidence_, self.log_evidence_error_ = np.nan, np.nan
        if ensemble.converged:
            self._find_evidence(z, labels, ensemble, rng)
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, averaged over the ensemble: a row for each case."""
        mean = np.concatenate([p.mean(axis=1) for _, p in self._opinions(X)])
        return np.column_stack([1 - mean, mean])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class of each case."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def predict_spread(self, X: Any) -> pd.DataFrame:
        """How the networks differ on the probability of `classes_[1]`, on X's own index.

        The columns are its `mean` and `sd`, the range from `low` to `high` that holds 95% of the
        networks, and whether the case is `far` from all the training data.
        """
        parts, far = [], []
        for x, p in self._opinions(X):
            parts.append(_summaries(p))
            far.append(self._neighbourhood.excludes(self._round_units.convert(x)))
        index = X.index if isinstance(X, pd.DataFrame) else None
        spread = pd.DataFrame(np.vstack(parts), index, ["mean", "sd", "low", "high"])
        return spread.assign(far=np.concatenate(far))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.sparse = False, True
        return tags

    @property
    def _names(self) -> list[str]:
        numbered = [f"x{i}" for i in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _find_evidence(
        self, z: Array, labels: Array, ensemble: Ensemble, rng: np.random.Generator
    ) -> None:
        log_Z, error = evidence.bridged_log_evidence(z, labels, self.s_, ensemble.samples, rng)
        if error <= evidence.MOST_ERROR:
            self.log_evidence_, self.log_evidence_error_ = log_Z, error
        else:
            message = f"log Z is left as NaN, since its error would be {error:.2g} or more."
            warnings.warn(f"{message} Try a smaller s.", ConvergenceWarning, stacklevel=3)

    def _named(self, ensemble: Ensemble) -> pd.DataFrame:
        n_chains, n_draws, size = ensemble.samples.shape
        index = pd.MultiIndex.from_product(
            [range(n_chains), range(n_draws)], names=["chain", "draw"]
        )
        bias = "bias"
        while bias in self._names:
            bias += "_"
        return pd.DataFrame(ensemble.samples.reshape(-1, size), index, [*self._names, bias])

    def _filled(self, x: Any) -> Array:
        x = x.toarray() if issparse(x) else x
        features.check_filled(x, self._names)
        return x

    def _cases(self, X: Any) -> Any:
        """X as numbers, with its columns in the order of the training data's."""
        check_is_fitted(self, "weights_")
        X = check.by_name(X, list(getattr(self, "feature_names_in_", [])))
        features.check_columns(X)
        return validate_data(self, X, reset=False, **_READING)

    def _opinions(self, X: Any) -> Iterator[tuple[Array, Array]]:
        """A few cases at a time, and for each a row of every network's probability of class 1."""
        cases = self._cases(X)
        networks = np.ascontiguousarray(self.weights_.to_numpy().T)
        starts = range(0, cases.shape[0], _BATCH)
        for first in helpers.progress_bar(
            starts, desc="predicting", unit_scale=_BATCH, unit=" cases"
        ):
            x = self._filled(cases[first : first + _BATCH])
            yield x, fast.sigmoid(helpers.inputs(self._units.convert(x)) @ networks)


def _summaries(p: Array) -> Array:
    """Each row's mean, sd and 95% range. Writing over p is much quicker than np.quantile."""
    mean, tail = p.mean(axis=1), round(0.025 * (p.shape[1] - 1))
    p.partition(tail)
    p[:, tail + 1 :].partition(-1 - tail)
    ends = p[:, [tail, -1 - tail]]
    p -= mean[:, None]
    return np.column_stack([mean, np.sqrt(np.vecdot(p, p) / p.shape[1]), ends])


def _warn_at_an_end(s: float, standardised: bool) -> None:
    meanings = {
        evidence.NARROWEST: "The columns seem to say nothing about the class.",
        evidence.WIDEST: "A boundary may part the classes perfectly.",
    }
    if s in meanings:
        meaning = meanings[s] if standardised else "The columns may need standardise=True."
        message = f"The evidence chose s = {s:g}, which is at an end of its range. {meaning}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
