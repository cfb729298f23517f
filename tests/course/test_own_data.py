"""Notebook 08's claims, on the assignment's data and on files in other units."""

import re
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text

from coursekit import read_points
from coursekit._display.pictures import Described
from coursekit._posterior import jumps, tuned
from coursekit.picker import dataset
from helpers import p1
from support import TRAINING_POINTS, walkthrough

X, Y = read_points(TRAINING_POINTS)
EVERYDAY = X * (1e-5, 3e4) + (2, 9e4)  # one feature barely varies, and the other is huge


def run(x, y, changes=()):
    """The notebook's variables, with the results on its page: `.texts` and `.pictures`."""
    page = {}

    class Handle:
        def display(self, result):
            page[self] = result

        update = display

    with mock.patch.object(dataset, "DisplayHandle", Handle):
        v = walkthrough.run(8, changes, (x, y))
    assert not v.drawn  # every figure went out with its data's name
    v.pictures = [result.figure for result in page.values() if isinstance(result, Described)]
    v.texts, v.page = [result for result in page.values() if isinstance(result, str)], page
    return v


@pytest.fixture(scope="module")
def plain():
    return run(X, Y)


@pytest.fixture(scope="module")
def everyday():
    return run(EVERYDAY, Y)


def numbers(line):
    return [float(cell.replace("\N{MINUS SIGN}", "-")) for cell in line.split("|")[2:-1]]


def test_every_result_names_its_file_columns_and_number_of_points(plain):
    said = [*plain.texts, *(figure.get_supxlabel() for figure in plain.pictures)]
    assert len(said) == 8
    for text in said:
        words = " ".join(text.replace("`", "").split())
        assert "data/training_points.csv, 80 points" in words
        assert "features column A and column B, classes from column C" in words


def test_the_sampled_mean_is_the_exact_one(everyday):
    summary = everyday.ensemble.summary
    assert (abs(summary.mean - everyday.exact.mean) < 4 * summary.mcse).all()
    assert not (abs(summary.mean - everyday.w_star) < 4 * summary.mcse).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes", [*({"s = 1.0": f"s = {s}"} for s in (0.1, 3, 10)), {"seed = 414": "seed = 1"}]
)
def test_other_settings_give_the_exact_answers(plain, changes):
    v = run(X, Y, changes)
    summary = v.ensemble.summary
    assert "The sampler converged" in v.texts[0] and v.texts[1] != plain.texts[1]
    assert (abs(summary.mean - v.exact.mean) < 4 * summary.mcse).all()
    for name, point in v.test_points.items():
        truth = v.exact.p1(point)
        assert (
            abs(v.predictions[name].mean() - truth.mean) < 4 * truth.sd / summary.ess.min() ** 0.5
        )
    is_as_before = (abs(summary.mean - plain.exact.mean) < 4 * summary.mcse).all()
    assert is_as_before == (v.s == 1)


def test_units_change_no_prediction_unless_standardising_is_off(plain, everyday):
    raw = run(EVERYDAY, Y, {"standardise = True": "standardise = False"})
    expected = p1(plain.z, plain.w_star)
    assert np.allclose(p1(everyday.z, everyday.w_star), expected, atol=1e-6)
    assert not np.allclose(p1(raw.z, raw.w_star), expected, atol=0.1)
    assert "does not dominate" in everyday.texts[0] and "dominates the data" in raw.texts[0]


def advised(v):
    """The changes to the notebook that its note on the prior spells out."""
    now = {"s": "s = 1.0", "standardise": "standardise = True"}
    return {now[name]: line for line, name in re.findall(r"`((\w+) = [^`]+)`", v.texts[0])}


def test_the_advice_to_standardise_puts_the_test_points_in_their_classes():
    raw = run(EVERYDAY, Y, {"standardise = True": "standardise = False"})
    assert not (raw.predictions["A"].mean() < 0.15 and raw.predictions["C"].mean() > 0.85)
    changes = advised(raw)
    assert list(changes) == ["standardise = True"]
    v = run(EVERYDAY, Y, changes)
    assert "does not dominate" in v.texts[0] and v.fitted.points == raw.fitted.points
    assert v.predictions["A"].mean() < 0.15 and v.predictions["C"].mean() > 0.85


def test_with_six_rows_the_advice_is_not_what_has_been_done_already():
    x, y = [[11, 13], [12, 18], [19, 27], [18, 20], [14, 23], [16, 28]], [0, 0, 1, 1, 0, 1]
    v = run(x, y)
    assert "6 points" in v.texts[0] and "dominates" in v.texts[0]
    assert "trust it." not in v.texts[-1].replace("do not trust it.", "")
    assert list(advised(v)) == ["s = 1.0"]
    wider = run(x, y, advised(v))  # which is to show how much the results owe to the prior
    assert wider.predictions["C"].mean() - v.predictions["C"].mean() > 0.1


def test_the_printed_weights_are_precise_enough_to_use(everyday):
    printed = numbers(everyday.texts[2].splitlines()[2])
    expected = p1(everyday.z, everyday.w_star)
    assert np.allclose(p1(EVERYDAY, printed), expected, atol=0.002)
    assert not np.allclose(p1(EVERYDAY, [float(f"{w:.4g}") for w in printed]), expected, atol=0.1)


def test_the_mistakes_are_counted(everyday):
    ours, commoner = (numbers(line) for line in everyday.texts[3].splitlines()[2:4])
    w1, w2, w3 = everyday.best
    assert ours == [np.sum((EVERYDAY @ (w1, w2) + w3 > 0) != Y)] and commoner == [38]
    assert ours[0] < 19


def test_the_test_points_suit_the_file(everyday):
    A, B, C = (p.mean() for p in everyday.predictions.values())
    assert A < 0.1 and 0.3 < B < 0.7 and C > 0.9
    assert "far from" not in everyday.texts[-1]


def test_the_figures_draw_the_files_points_and_its_boundary(everyday):
    ax = everyday.pictures[1].axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("column A", "column B")
    drawn = {collection.get_label(): collection for collection in ax.collections}
    assert (drawn["class 1"].get_offsets() == EVERYDAY[Y == 1]).all()
    ends = drawn[r"$\mathbf{w}^*$"].get_segments()[0]
    assert np.allclose(p1(everyday.units.convert(ends), everyday.w_star), 0.5)
    assert not np.allclose(p1(ends, everyday.w_star), 0.5, atol=0.1)


def test_no_name_covers_a_point(plain):
    ax = plain.pictures[0].axes[0]
    ax.figure.draw_without_rendering()
    highest = ax.transData.transform(X)[:, 1].max()
    assert [name.get_text() for name in ax.texts] == [*"CBA"]
    assert all(Text.get_window_extent(name).y0 > highest + 3 for name in ax.texts)


def test_the_histograms_are_of_the_test_points(everyday):
    ess = everyday.ensemble.summary.ess.min()
    for ax in everyday.pictures[2].axes:
        for name, point in everyday.fitted.points.items():
            truth = everyday.exact.p1(everyday.units.convert(point))
            assert walkthrough.follows(ax.patches[0], truth, ess) == (name == ax.get_title())


def test_a_far_point_is_not_trusted():
    v = run(X, Y, {"\npicker": "\npicker.form.boxes[5].value = 40"})
    A, _, C = re.findall(r"(?m)^- .*", v.texts[-1])
    assert "far from all the data" in C and "trust it" not in C and "far from" not in A


def test_no_verdict_from_a_sampler_that_did_not_converge(plain, monkeypatch):
    monkeypatch.setattr(tuned, "_TARGET_ESS", 10**9)
    monkeypatch.setattr(jumps.Jumps, "most_draws", 768)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        v = run(X, Y)
    assert "No verdict" in v.texts[-1] and "The networks" not in v.texts[-1]
    assert "The networks" in plain.texts[-1]


SWAP = (
    "picker.form.lists['class 1'].label = '0'; data = picker.read()"  # and the fit is not run again
)


def test_a_new_choice_takes_the_results_off_the_page():
    last = "fitted.show(fitted.point_table, answer)"
    v = run(X, Y, {last: f"{last}\n{SWAP}"})
    assert len(v.texts) == 8 and all("has changed" in text for text in v.texts)


@pytest.mark.parametrize("cell", ["rows = {", "ax = fitted.plane()"])
def test_an_old_fit_is_never_shown_as_a_new_choices(cell):
    with pytest.raises(dataset.NoData, match="has changed"):
        run(X, Y, {cell: f"{SWAP}\n{cell}"})
    assert not plt.get_fignums()


@pytest.mark.slow
@pytest.mark.parametrize(
    "x, y, said",
    [
        (X, np.ones(80), "of one class"),
        (X * (1, 0), Y, "80 points"),
        (X[:, [0, 0]] * (1, 2), Y, "80 points"),
        (X, X[:, 0] > 3, "80 points"),
        (X[:3], [0, 1, 1], "3 points"),
    ],
    ids=["one class", "constant feature", "collinear", "separable", "three points"],
)
def test_awkward_data(x, y, said):
    choose = "; ".join(
        f"picker.form.lists['{name}'].value = 'column {letter}'"
        for name, letter in {"label": "C", "feature 1": "A", "feature 2": "B"}.items()
    )
    v = run(x, y, {"\npicker": "\n" + choose})
    assert said in v.texts[0] and "nan" not in "".join(v.texts)
    assert (abs(v.ensemble.summary.mean - v.exact.mean) < 4.5 * v.ensemble.summary.mcse).all()
