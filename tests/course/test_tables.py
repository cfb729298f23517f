"""What notebook 12 leans on: choosing columns, matching new cases, verdicts and the saved file."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import log_expit

from coursekit import table_verdicts, tables, workbooks
from coursekit.held_out import smoothed_shares

TABLE = pd.DataFrame(
    {
        "id": range(12),
        "age": [31.0, 52, 47, 40, None, 28] * 2,
        "town": ["Rome", "Oslo", "7"] * 4,
        "ill": pd.array([True, False, False, None] * 3, "boolean"),
    }
)


@pytest.mark.parametrize("positive", [None, True, "Yes", "true"])
def test_the_labelled_rows_and_the_usable_columns(positive):
    X, y = tables.training_data(TABLE, "ILL", positive, None)
    assert list(X) == ["age", "town"] and X.index.equals(y.index)
    assert y.tolist() == [1, 0, 0] * 3 and y.name == "ill = yes"


@pytest.mark.parametrize(
    "label, positive, columns, cause",
    [
        ("il", True, None, "no column 'il'. Did you mean 'ill'"),
        ("town", "Rome", None, "two classes, but 'town' has 'Rome' in 4 rows"),
        ("ill", "male", None, "positive = True or positive = False"),
        ("ill", True, "age", "a list of at least one name"),
        ("ill", True, ["age", "ill"], "'ill' is the label"),
    ],
)
def test_a_mistake_in_the_first_cell_is_named(label, positive, columns, cause):
    with pytest.raises(tables.TableError, match=cause):
        tables.training_data(TABLE, label, positive, columns)


def test_a_new_case_is_never_taken_for_another():
    X = pd.concat([TABLE[["age", "town"]]] * 3)
    new = pd.DataFrame(
        {"Town": [" ROME", "Roma", None, "07", "Oslo"], "age": [30, 30, 30, 30, None]}
    )
    cases, notes = tables.new_cases(new, X)
    assert cases.town.to_dict() == {0: "Rome", 4: "Oslo"}
    assert notes.tolist() == [
        "",
        "not predicted: training never saw 'Roma' in town",
        "not predicted: training never saw a gap in town",
        "not predicted: training never saw '07' in town",
        "age was filled in",
    ]
    only_numbers = pd.DataFrame({"age": [30], "town": [7]})
    assert tables.new_cases(only_numbers, X)[0].town.tolist() == ["7"]


def test_a_case_that_leans_on_a_few_training_rows_says_so():
    X = TABLE[["age", "town"]].assign(town=["Rome"] * 8 + ["Oslo"] * 3 + [None])
    new = pd.DataFrame({"age": [30, 30, 30, None], "town": ["Rome", "Oslo", None, "Rome"]})
    assert tables.new_cases(new, X)[1].tolist() == [
        "",
        "the prediction leans on only 3 training rows with this town",
        "the prediction leans on only 1 training row with this town",
        "age was filled in, and the prediction leans on only 2 training rows that lacked it",
    ]


@pytest.mark.parametrize("kind", [int, float, str, "category"])
@pytest.mark.parametrize("rarest", [3, np.nan])
def test_categories_may_be_coded_as_numbers(kind, rarest):
    X = pd.DataFrame({"stage": [1] * 6 + [2] * 5 + [rarest]}, dtype="category")
    cases, notes = tables.new_cases(pd.DataFrame({"stage": [2, 4, 1]}).astype(kind), X)
    assert cases.stage.tolist() == [2, 1] and cases.stage.dtype == X.stage.dtype
    assert notes.tolist() == ["", "not predicted: training never saw '4' in stage", ""]


def test_serial_numbers_are_known_though_some_rows_were_deleted():
    assert tables.objection(pd.Series(np.delete(np.arange(100), [3, 40, 41]))) == "counts the rows"
    ages = pd.Series(np.arange(100) % 60 + 18)
    assert not tables.objection(ages) and not tables.objection(pd.Series(np.arange(100) ** 2))


@pytest.mark.parametrize(
    "new, cause",
    [
        ({"age": [], "town": []}, "nothing to predict"),
        ({"age": [30]}, "new cases has no column 'town'"),
        ({"age": ["old"], "town": ["Rome"]}, "row 0 of the new cases has 'old'"),
        ({"age": [30], "town": ["Bern"]}, "No new case can be predicted.*'Bern'"),
    ],
)
def test_new_cases_that_cannot_be_used(new, cause):
    with pytest.raises(tables.TableError, match=cause):
        tables.new_cases(pd.DataFrame(new), TABLE[["age", "town"]])


def test_rows_with_gaps_are_said_to_differ_only_if_they_do():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"pay": rng.lognormal(size=300), "town": rng.choice([*"abc"], 300)})
    y = pd.Series(rng.integers(2, size=300), name="ill")
    by_chance = pd.DataFrame(np.where(rng.random((300, 40)) < 0.1, np.nan, 1)).add_prefix("c")
    said = table_verdicts.gaps(by_chance, X, y)
    assert said.count("against") <= 7  # 41 tests at 5% give more than 7 under once in 1,000 times
    of_the_rich = X.assign(tax=X.pay.where(X.pay < 2))
    assert " | pay: " in table_verdicts.gaps(of_the_rich, X, y)


def test_a_column_that_repeats_another_is_named_first():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=50), "sex": rng.choice(["f", "m"], 50), "ship": 1.0})
    X["code"] = (X.sex == "f").astype(float).where(X.index > 0)
    first, *others = str(table_verdicts.collinear(X)).replace("\\", "").splitlines()[2:]
    assert first == "| sex = f and code | 1.00 |" and len(others) == 2
    assert not any("1.00" in row for row in others)  # a column's own categories are no pair
    assert "only one column" in str(table_verdicts.collinear(X[["sex"]]))


def test_k_is_high_only_where_a_few_networks_dominate():
    a = np.random.default_rng(0).normal(size=8000)
    shares, k = smoothed_shares(log_expit(a))
    assert k < 0.5 and shares.sum() == pytest.approx(1) and shares.argmax() in a.argsort()[:5]
    assert smoothed_shares(log_expit(5 * a))[1] > 0.7
    assert smoothed_shares(log_expit(25 + 5 * a))[1] == 0  # every network is sure, and right
    said = table_verdicts.reweighting(pd.Series([0.2, 0.9, np.nan], [2, 3, 4]))
    assert "cannot be trusted for 2 of the 3" in said and "Rows: 3, 4" in said


def test_no_case_is_called_that_is_far_or_from_chains_that_are_too_short():
    spread = pd.DataFrame({"mean": [0.99, 0.99, 0.3], "sd": 0.01, "far": [False, True, False]})
    notes = pd.Series([""] * 3)
    said = table_verdicts.predictions(spread, notes, "ill", reliable=True)
    assert "**1 of 3 can" in said and "Row 1: far" in said and "Row 2 has probability 0.30" in said
    said = table_verdicts.predictions(spread, notes, "ill", reliable=False)
    assert "too short" in said and "0.30" not in said


def test_saved_text_stays_text_and_no_file_is_replaced(tmp_path):
    texts = ["=1+1", "1-2", "007", "#N/A", "张伟"]
    table, path = pd.DataFrame({"=name": texts, "p": 0.25}), tmp_path / "out.xlsx"
    assert workbooks.save(table, path) == workbooks.save(table, path) == path
    column = openpyxl.load_workbook(path).active["B"]
    assert [(cell.value, cell.data_type) for cell in column] == [
        (t, "s") for t in ["=name", *texts]
    ]
    before = path.read_bytes()
    assert workbooks.save(table.assign(p=0.5), path).name == "out-2.xlsx"
    assert path.read_bytes() == before
    with pytest.raises(ValueError, match="end its name in .xlsx"):
        workbooks.save(table, tmp_path / "out.csv")


@pytest.mark.parametrize(
    "town, age, among, line",
    [
        ("Rome", 33, "(Rome)", "| age | 33 | 4 | 5 |"),
        ("Oslo", None, "all rows", "| age | a gap | 5 | 6 |"),
        (None, 33, "all rows", "| age | 33 | 5 | 6 |"),
    ],
)
def test_a_case_is_set_beside_its_own_kind_only_if_there_are_enough(town, age, among, line):
    X = pd.DataFrame({"age": range(12), "town": ["Rome"] * 10 + ["Oslo"] * 2})
    y, case = pd.Series([0, 1] * 6), pd.Series({"age": age, "town": town}, name=7)
    said = str(table_verdicts.beside_its_kind(case, X, y))
    assert among in said and line in said
    assert "no column of numbers" in str(table_verdicts.beside_its_kind(case, X[["town"]], y))
