"""From a file's units to the model's, and back."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from coursekit.scaling import choose_units, far_from, is_constant, units_of
from helpers import find_optimum, p1

X = np.random.default_rng(1).normal((170, 6e4, 0.002), (9, 2e4, 1e-4), (40, 3))


@pytest.mark.parametrize("d", [1, 2, 3])
def test_any_number_of_columns_goes_there_and_back(d):
    z, units = choose_units(X[:, :d], standardise=True)
    assert np.allclose(z.mean(axis=0), 0) and np.allclose(z.std(axis=0), 1)
    assert np.allclose(units.in_file(z), X[:, :d])
    w = np.arange(1.0, d + 2)
    in_file = units.weights_in_file([w, w])[1]
    assert np.allclose(X[:, :d] @ in_file[:-1] + in_file[-1], z @ w[:-1] + w[-1])


@pytest.mark.parametrize("standardise", [False, True])
def test_a_point_is_labelled_as_it_was_typed(standardise):
    _, units = choose_units(X, standardise=standardise)
    points = units.points({"A": (0, 61250, -0.0021)})
    points["B"] = (170.5, 0, 0)
    points["A again"] = points["A"]
    labels = [f"{point}" for point in points.values()]
    assert labels == ["(0, 61250, −0.0021)", "(170.5, 0, 0)", "(0, 61250, −0.0021)"]
    assert np.allclose(units_of(points).in_file(points["B"]), (170.5, 0, 0))
    assert units_of({"A": (-1, 3)}).label((-1, 3)) == "(−1, 3)"


def test_a_frame_is_read_as_its_array():
    class Frame:
        def __array__(self, dtype=None, copy=None):
            return X

    assert np.array_equal(choose_units(Frame(), standardise=False)[0], X)


@pytest.mark.parametrize(
    "x, cause",
    [
        ([[1, "tall"], [2, 3]], "all numbers.*tall"),
        ([[1, object()], [2, 3]], "none missing"),
        ([[1, np.nan], [2, 3]], "NaN"),
        (np.ma.masked_equal([[1, -99], [2, 3]], -99), "masked"),
        ([1, 2, 3], r"shape \(n, d\)"),
    ],
)
def test_what_is_no_table_of_numbers_is_named(x, cause):
    with pytest.raises(ValueError, match=cause):
        choose_units(x, standardise=True)


def test_a_column_that_varies_only_by_rounding_is_a_constant():
    shares = np.random.default_rng(2).dirichlet([1] * 7, 40)
    total, single = shares.sum(axis=1), shares.astype(np.float32).sum(axis=1)
    as_saved = 1 + 1e-14 * (np.arange(40) % 3)
    rounded = np.column_stack([total, total - 1, 1e9 * total, single, as_saved])
    assert np.ptp(rounded, axis=0).all() and is_constant(rounded).all()
    z, units = choose_units(rounded, standardise=True)
    assert abs(z).max() < 1e-6 and abs(units.convert([0.999, 0, 1e9, 1, 1])).max() < 0.0011

    real = np.column_stack([1e-30 * X[:, 0], 1.7e12 + np.arange(40), 1e-9 * (X[:, 0] > 170)])
    assert np.allclose(choose_units(real, standardise=True)[0].std(axis=0), 1)


FRAME = pd.DataFrame(X, columns=["height", "pay", "dose"])


def test_a_frames_columns_go_by_name():
    z, units = choose_units(FRAME, standardise=True)
    shuffled = FRAME[["pay", "dose", "height"]]
    assert np.array_equal(units.convert(shuffled.assign(name="Ann")), z)
    assert np.array_equal(units.points({"A": shuffled.iloc[3]})["A"], z[3])
    assert far_from(FRAME, {"A": shuffled.iloc[3]}) == []
    with pytest.raises(ValueError, match="no column 'pay'"):
        units.convert(FRAME.rename(columns={"pay": "age"}))
    with pytest.raises(ValueError, match="another order"):
        p1(shuffled, pd.Series(1.0, index=[*FRAME, "bias"]))


def test_rows_that_were_sorted_apart_are_refused():
    y, by_pay = (FRAME.height > 170).astype(int), FRAME.sort_values("pay")
    with pytest.raises(ValueError, match=r"different indexes.*y.loc\[x.index\]"):
        find_optimum(by_pay, y)
    assert np.allclose(find_optimum(by_pay, y.loc[by_pay.index]), find_optimum(FRAME, y))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_dates_are_no_numbers(zone):
    dates = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", None]).tz_localize(zone)})
    for x in (dates, dates.assign(age=3), dates - dates.iloc[0]):
        with pytest.raises(ValueError, match="dates or times"):
            choose_units(x, standardise=True)


@pytest.mark.parametrize("d, n", [(2, 285), (5, 285), (10, 285), (30, 285), (30, 60), (30, 20)])
def test_few_cases_like_the_training_points_are_far_at_any_size(d, n):
    measured = np.random.default_rng(414).permutation(load_breast_cancer().data[:, :d])
    x, held_out = measured[:n], dict(enumerate(measured[285:]))
    # The reach is the kth largest of n distances, so the share beyond it is about k / n, with an
    # sd of sqrt(k) / n. Sampling the held-out cases adds about as much.
    k = np.ceil(0.01 * n) + 1
    assert len(far_from(x, held_out)) / len(held_out) < (k + 4 * np.sqrt(k)) / n
    assert far_from(np.vstack([x, x]), held_out) == far_from(x, held_out)
    in_other_units = {i: 10 * case for i, case in held_out.items()}
    assert len(far_from(x, in_other_units)) == len(held_out)


def test_predictions_take_no_more_memory_than_their_result():
    x, w = np.ones((500, 2)), np.ones((2000, 3))
    tracemalloc.start()
    size = p1(x, w).nbytes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.05 * size
