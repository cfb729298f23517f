"""BayesianClassifier, against known answers, scikit-learn's own checks and the real ArviZ."""

import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

from coursekit import BayesianClassifier, exact_posterior, importance_posterior
from coursekit._posterior import evidence, hamiltonian
from coursekit.scaling import choose_units
from helpers import TEST_POINTS, find_optimum, p1
from support import ROOT, TESTS

MEASURED = ["Culmen Length (mm)", "Culmen Depth (mm)", "Flipper Length (mm)", "Body Mass (g)"]
MEAN = np.array([3.10, 3.32, 0.24, 4.41, -2.57, -3.36, 0.24])  # of the penguins' weights at s = 3
SD = np.array([0.63, 0.62, 0.62, 0.78, 0.55, 1.03, 0.23])
FOUR_ERRORS = 0.04  # in sds, at an ESS of 10,000


def fit(X, y, s=None, **options):
    return BayesianClassifier(s, random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def penguins():
    """X and y for the sexed birds, and X for the nine others, by the file's row."""
    table = pd.read_csv(TESTS / "data" / "penguins_raw.csv").dropna(subset=MEASURED)
    table.index += 2
    species = pd.get_dummies(table.Species.str.split().str[0], drop_first=True)
    X, is_sexed = table[MEASURED].join(species), table.Sex.notna()
    return X[is_sexed], table.Sex[is_sexed], X[~is_sexed]


@pytest.fixture(scope="module")
def model(penguins):
    return fit(*penguins[:2], s=3)


def has_log_evidence(model, log_Z):
    """Within four of its own errors, and the rounding of a value that is given to two places."""
    return abs(model.log_evidence_ - log_Z) < 4 * model.log_evidence_error_ + 0.01


def test_the_penguins_weights_and_evidence(penguins, model):
    def has_the_weights(found):
        errors = [found.weights_.mean() - MEAN, found.weights_.std() - SD]
        return (np.abs(errors) < FOUR_ERRORS * SD + 0.005).all()

    assert list(model.weights_) == [*MEASURED, "Chinstrap", "Gentoo", "bias"]
    assert model.classes_.tolist() == ["FEMALE", "MALE"] and model.s_ == 3 and model.converged_
    assert has_the_weights(model) and has_log_evidence(model, -80.76)
    wrong = fit(*penguins[:2], s=2.4)
    assert not has_the_weights(wrong) and not has_log_evidence(wrong, -80.76)


def test_the_tumours_evidence_where_laplace_misses_it():
    measured, benign = load_breast_cancer(return_X_y=True)
    found = fit(measured, 1 - benign, s=1)
    z, _ = choose_units(measured, standardise=True)
    (laplace,) = evidence.laplace_log_evidence(z, 1 - benign, [1])
    assert laplace == pytest.approx(-55.63, abs=0.02)
    assert has_log_evidence(found, -55.23) and not has_log_evidence(found, laplace)


def test_the_error_of_log_z_is_its_scatter_about_the_exact_value(data, exact):
    fits = [BayesianClassifier(1, False, seed).fit(*data) for seed in range(16)]
    misses = np.array(
        [(m.log_evidence_ - exact.log_evidence) / m.log_evidence_error_ for m in fits]
    )
    low, high = 3.6, 45.9  # chi-squared with 16 degrees lies outside these less than once in 1,000
    assert low < misses @ misses < high < 9 * misses @ misses


def test_the_evidence_chooses_s(penguins, data):
    assert fit(*penguins[:2]).s_ == pytest.approx(2.9, abs=0.25)  # log Z is within 0.04 of its peak
    peak = minimize_scalar(
        lambda s: -exact_posterior(*data, s).log_evidence, bounds=(1, 3), options={"xatol": 0.02}
    )
    assert has_log_evidence(fit(*data, standardise=False), -peak.fun - 0.01)
    assert not has_log_evidence(fit(*data, s=1, standardise=False), -peak.fun - 0.01)


@pytest.mark.slow
def test_the_choice_of_s_is_right_where_laplaces_is_not():
    """Points that a boundary parts, in many dimensions."""
    rng = np.random.default_rng(0)
    z, _ = choose_units(rng.normal(size=(100, 20)), standardise=True)
    y = z.sum(axis=1) > 0
    widths = np.geomspace(1, 10, 30)
    laplaces = widths[evidence.laplace_log_evidence(z, y, widths).argmax()]
    ours = fit(z, y).s_
    log_Z = {s: importance_posterior(z, y, s, seed=0).log_evidence for s in (ours, laplaces, 4, 5)}
    slack = 0.02 + 4 * 0.01  # the gain that is not worth a move, and four errors of a difference
    assert log_Z[ours] > max(log_Z.values()) - slack > log_Z[laplaces]


def test_a_large_table_is_sampled_rightly_though_most_of_its_force_is_a_spring():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(size=(1500, 2)), rng.random(1500) < 0.004])
    z, _ = choose_units(x, standardise=True)
    y = rng.random(1500) < p1(z, [1, -1, 1, 0])
    assert hamiltonian.Trajectories(z, y.astype(float), 1, rng)._force.share < 0.5
    found, truth = fit(z, y, s=1), importance_posterior(z, y, seed=0)
    assert abs((found.weights_.mean() - truth.mean) / truth.sd).max() < FOUR_ERRORS
    assert abs(found.weights_.std() / truth.sd - 1).max() < FOUR_ERRORS
    assert abs((find_optimum(z, y) - truth.mean) / truth.sd).max() > 5 * FOUR_ERRORS
    assert has_log_evidence(found, truth.log_evidence)


def test_it_says_when_s_is_at_an_end_of_its_range():
    x = np.random.default_rng(0).normal(size=(100, 3))
    with pytest.warns(ConvergenceWarning, match="s = 10, which is at an end.*perfectly"):
        parted = fit(x, x[:, 0] > 0)
    assert parted.score(x, x[:, 0] > 0) >= 0.98 and np.isfinite(parted.log_evidence_)
    with pytest.warns(ConvergenceWarning, match="s = 0.01, which is at an end.*say nothing"):
        silent = fit(np.vstack([x, x]), np.arange(200) < 100)
    assert_allclose(silent.predict_proba(x), 0.5, atol=0.001)
    assert has_log_evidence(silent, 200 * np.log(0.5))
    with pytest.warns(ConvergenceWarning, match="standardise=True"):
        fit(1e4 * x, x[:, 0] + x[::-1, 1] > 0, standardise=False)


def test_a_log_z_that_cannot_be_trusted_is_not_given(monkeypatch):
    x = np.random.default_rng(0).normal(size=(6, 30))
    with monkeypatch.context() as patch:
        patch.setattr(evidence, "MOST_ERROR", 0.001)
        with pytest.warns(ConvergenceWarning, match="log Z is left as NaN"):
            assert np.isnan(fit(x, np.arange(6) % 2, s=3).log_evidence_)
    monkeypatch.setattr(hamiltonian, "_DURATION", 0.01)  # so the chains hardly move
    monkeypatch.setattr(hamiltonian, "_MOST_KICKS", 1)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        stuck = fit(x[:, :3], np.arange(6) % 2)
    assert not stuck.converged_ and np.isnan(stuck.log_evidence_)


def test_predictions_are_the_exact_posteriors(data, exact):
    cases = pd.DataFrame(TEST_POINTS.values(), list(TEST_POINTS), ["x1", "x2"])
    found = fit(pd.DataFrame(data[0], columns=cases.columns), data[1], s=1, standardise=False)
    spread = found.predict_spread(cases)
    assert list(spread) == ["mean", "sd", "low", "high", "far"] and spread.index.equals(cases.index)
    assert_allclose(found.predict_proba(cases)[:, 1], spread["mean"])
    for name, point in TEST_POINTS.items():
        truth, case = exact.p1(point), spread.loc[name]
        assert abs(case["mean"] - truth.mean) < FOUR_ERRORS * truth.sd
        tails = truth.cdf(np.array([case.low, case.high]))
        assert_allclose(tails, [0.025, 0.975], atol=FOUR_ERRORS * np.sqrt(0.025))
    assert spread.sd["B"] == pytest.approx(0.176689, rel=FOUR_ERRORS)
    at_the_peak = p1(TEST_POINTS["A"], find_optimum(*data))
    assert abs(at_the_peak - spread["mean"]["A"]) > FOUR_ERRORS * spread.sd["A"]


def test_new_cases_go_by_column_name(penguins, model):
    nine = penguins[2]
    spread = model.predict_spread(nine)
    assert_allclose(spread.loc[270, ["mean", "sd"]].astype(float), [0.24, 0.10], atol=0.01)
    shuffled = nine.iloc[:, ::-1].assign(name="Pingu")
    assert model.predict_spread(shuffled).equals(spread)
    assert (model.predict(shuffled) == np.where(spread["mean"] > 0.5, "MALE", "FEMALE")).all()
    in_kilograms = nine.assign(**{MEASURED[3]: nine[MEASURED[3]] / 1000})
    assert model.predict_spread(in_kilograms).far.all() and not spread.far.any()
    with pytest.raises(ValueError, match="no column 'Gentoo'"):
        model.predict_proba(nine.drop(columns="Gentoo"))


def test_memory_does_not_grow_with_cases_times_networks(penguins, model):
    many = penguins[0].sample(1000, replace=True, random_state=0)
    tracemalloc.start()
    model.predict_spread(many), model.predict_proba(many)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 40e6 < 8 * len(many) * len(model.weights_) / 5


TOWNS = pd.DataFrame({"age": np.arange(120.0), "id": [f"p{n}" for n in range(120)]})
ILL = pd.Series(np.arange(120) % 2, name="ill")


@pytest.mark.parametrize(
    "X, y, cause",
    [
        (TOWNS, ILL, "column 'id' holds 'p0'.*OneHotEncoder"),
        (pd.get_dummies(TOWNS), ILL, "121 columns.*120 of them come from 'id'"),
        (pd.get_dummies(TOWNS).to_numpy(float), ILL, "121 columns.*set_output"),
        (TOWNS[["age"]].shift(), ILL, "column 'age' has a gap.*SimpleImputer"),
        (TOWNS[["age"]].shift().astype("Int64"), ILL, "column 'age' has a gap"),
        (TOWNS[["age"]], ILL.shift(), "column 'ill' has a gap"),
        (TOWNS[["age"]], ILL.cumsum() % 3, "3 classes in column 'ill': 0, 1, 2"),
        (TOWNS[["age"]], 0 * ILL, "only one class in column 'ill'"),
        (TOWNS[["age"]][::-1], ILL, "different indexes"),
    ],
)
def test_a_refusal_names_the_column(X, y, cause):
    with pytest.raises(ValueError, match=cause):
        fit(X, y)


def test_in_a_pipeline_under_cross_validation():
    X = pd.DataFrame({"town": ["Oslo", "Rome", "Bern"] * 20})
    y = (X.town == "Rome").astype("boolean")
    pipeline = make_pipeline(OneHotEncoder(), BayesianClassifier(2, random_state=0))
    assert cross_val_predict(pipeline, X, y, cv=3).tolist() == y.tolist()


def test_a_feature_may_be_called_bias(data):
    assert (
        list(fit(pd.DataFrame(data[0], columns=["bias", "x"]), data[1], 1).weights_)[2] == "bias_"
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The evidence chose", "ignore:Skipping check check_array_api")
def test_scikit_learns_own_checks():
    results = check_estimator(BayesianClassifier())
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_documented_lines_open_the_chains_in_arviz(needs, model):
    needs("arviz")
    manual = (ROOT / "docs" / "tables.md").read_text(encoding="utf-8")
    (lines,) = re.findall(r"(?s)```python\n(import arviz.*?)```", manual)
    exec(lines, names := {"classifier": model})
    summary = names["az"].summary(names["chains"])
    assert list(summary.index) == list(model.weights_)
    assert dict(names["chains"].sizes) == {"chain": 128, "draw": len(model.weights_) // 128}
    assert_allclose(summary["mean"].astype(float), model.weights_.mean(), atol=0.01)
    assert summary.ess_bulk.min() > 9000


def test_importing_coursekit_loads_no_large_library():
    code = "import sys, coursekit; print(*{'numpy', 'pandas', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_manuals_example_runs(monkeypatch):
    monkeypatch.chdir(TESTS)
    manual = (ROOT / "docs" / "tables.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", manual)[1], names := {})
    assert list(names["classifier"].weights_)[:2] == ["Body Mass (g)", "Culmen Depth (mm)"]
