"""Notebook 12: what its prose, figures and answers claim, and a reader's own files in it."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from coursekit import importance_posterior
from coursekit.scaling import choose_units
from support.walkthrough import answer, read, run, stored

LENGTH, DEPTH, FLIPPER = "Culmen Length (mm)", "Culmen Depth (mm)", "Flipper Length (mm)"
MASS = "Body Mass (g)"
LOG_Z = 0.04  # four errors of a log Z on this table, with the rounding of the reference


def log_score(p, y):
    return np.log(np.where(y, p, 1 - p)).sum()


def bars(ax):
    """Each row's name, with the ends of its bar."""
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    return dict(zip([name.get_text() for name in ax.get_yticklabels()], ends, strict=True))


def test_what_is_no_measurement_and_what_the_gaps_would_cost():
    v = stored(12)
    warned = {name: v.tables.objection(v.table[name]) for name in v.table}
    assert {name for name in warned if warned[name] == "a constant"} == {"Region", "Stage"}
    assert warned["Individual ID"] and warned["Comments"] and not warned["Sample Number"]
    labelled = v.table.loc[v.y.index]
    kept = labelled.notna().all(axis=1)
    assert len(labelled) == 333 and round(kept.mean(), 1) == 0.1 and v.X.notna().all(axis=None)
    is_chinstrap = labelled.Species.str.startswith("Chinstrap")
    assert is_chinstrap[kept].mean() > 2 * is_chinstrap[~kept].mean()
    assert "18%, against 41%" in v.text


def test_the_evidence_for_each_width_and_column():
    v = stored(12)
    assert v.classifier.s_ == 3
    log_Z = {name: model[-1].log_evidence_ for name, model in v.without.items()}
    known = {LENGTH: -95.11, DEPTH: -99.37, FLIPPER: -79.25, MASS: -104.91, "Species": -92.93}
    assert log_Z == pytest.approx(known, abs=LOG_Z)
    assert v.classifier.log_evidence_ == pytest.approx(-80.76, abs=LOG_Z)
    assert v.narrower.log_evidence_ == pytest.approx(-80.76 - 9.1, abs=LOG_Z + 0.05)
    assert v.wider.log_evidence_ < -80.76 - 1


def test_the_named_weights():
    v = stored(12)
    drawn = bars(v.drawn[0][0])
    assert list(drawn) == list(v.classifier.weights_)
    assert [np.sign(ends).sum() / 2 for ends in drawn.values()] == [-1, -1, 1, 1, 0, 1, 0]
    adelie, chinstrap, gentoo = (birds for _, birds in v.X.groupby("Species"))
    assert min(chinstrap[LENGTH].mean(), gentoo[LENGTH].mean()) > adelie[LENGTH].mean() + 5
    assert gentoo[MASS].mean() > adelie[MASS].mean() + 1000
    assert v.X[FLIPPER].corr(v.y) > 0.2


def test_twin_columns_are_needed_though_each_interval_includes_zero():
    v = stored(12)
    pair = v.twins.weights_[[v.best, "its copy"]]
    assert (pair.quantile(0.025) < 0).all() and pair.sum(axis=1).min() > 1
    assert v.twins.log_evidence_ - v.neither.log_evidence_ > 20
    assert abs(v.twins.log_evidence_ - v.classifier.log_evidence_) < 1


def test_flipper_length_goes_with_mass_and_with_gentoos():
    v = stored(12)
    first, second, _ = str(v.table_verdicts.collinear(v.X)).replace("\\", "").splitlines()[2:]
    assert f"{FLIPPER} and {MASS} | {v.X[FLIPPER].corr(v.X[MASS]):.2f}" in first
    assert f"{FLIPPER} and Species = Gentoo" in second and "0.87" in second


def test_reweighting_gives_what_real_refits_give():
    v = stored(12)
    assert ((v.held_out.p > 0.5) != v.y).sum() in (28, 29, 30)  # a bird or two lie near one half
    assert log_score(v.held_out.p, v.y) == pytest.approx(-71.1, abs=0.4)
    assert log_score(v.seen, v.y) > -71.1 + 4
    seen, reweighted, real = np.transpose(list(v.rows.values()))
    four_errors = 4 * 0.15 / np.sqrt(2000)  # an sd of 0.15, and uneven shares worth 2,000 networks
    assert abs(reweighted - real).max() < four_errors < abs(seen - real).min()
    assert v.held_out.k.max() < 0.7


def test_the_held_out_predictions_are_calibrated():
    (ax,) = stored(12).drawn[2]
    _, observed = ax.lines[1].get_data()
    low, high = np.array(ax.collections[0].get_segments())[..., 1].T
    assert ((low <= observed) & (observed <= high)).all()
    assert not ((low <= observed**2) & (observed**2 <= high)).all()


def test_the_nine_birds():
    v = stored(12)
    assert len(bars(v.drawn[3][0])) == 9 and v.row == 270
    found = [v.spread.loc[270, ["mean", "sd"]], v.opinions["Species"][["mean", "sd"]]]
    assert_allclose(np.array(found, float), [[0.24, 0.10], [0.60, 0.09]], atol=0.01)
    assert "**7 of 9 can be called**" in v.text and 0.05 < v.spread["mean"][13] < 0.15
    assert "1 with Sex = MALE, and 6 without" in v.text.replace("\\", "")
    assert "Rows 5, 273: not predicted" in v.text.replace("\\", "")
    assert "with a prediction for 9 of 11." in v.text
    assert v.table.loc[[5, 273], [LENGTH, DEPTH, FLIPPER, MASS]].isna().all(axis=None)
    bird = v.cases.loc[270]
    gentoos = v.X[v.X.Species == bird.Species].drop(columns="Species").groupby(v.y).mean()
    female, male = gentoos.loc[0], gentoos.loc[1]
    assert bird.Species.startswith("Gentoo") and bird[LENGTH] < female[LENGTH]
    assert bird[MASS] < gentoos[MASS].mean() and abs(bird[DEPTH] - male[DEPTH]) < 0.1
    assert f"| {bird[MASS]:.0f} | {female[MASS]:.0f} | {male[MASS]:.0f} |" in v.text
    assert bird[MASS] > v.X[MASS][v.y == 1].mean()


def test_one_isotope_pays_for_its_weights():
    v = answer("12.1")
    assert v.with_diet.weights_.shape[1] == 9 and "9 weights in place of 7" in v.says
    assert list(v.gains.values()) == pytest.approx([3.5, -4.5], abs=0.1)
    assert "by about 3.5" in v.says and "lowers it by about 4.5" in v.says
    z, _ = choose_units(v.pipeline(3)[0].fit_transform(v.X_diet), standardise=True)
    truth = importance_posterior(z, v.y, 3, seed=0).log_evidence
    assert v.with_diet.log_evidence_ == pytest.approx(truth, abs=2 * LOG_Z)


def test_the_held_out_probability_is_a_harmonic_mean():
    v, says = stored(12), answer("12.2").says
    p = v.expit(v.activation(v.z, v.networks))
    L = np.where(v.y, p, 1 - p)
    of_its_label = np.where(v.y, v.held_out.p, 1 - v.held_out.p)
    assert r"\frac{1}{\langle 1 / L_n \rangle}" in says
    assert_allclose(of_its_label, 1 / (1 / L).mean(axis=0), atol=0.005)  # smoothing does little
    assert (of_its_label <= L.mean(axis=0)).all() and (L.mean(axis=0) - of_its_label).max() > 0.05


def test_five_folds_score_about_as_reweighting_does():
    v = answer("12.3")
    assert round(log_score(v.by_folds, v.y)) == -71 and "both about $-71$" in v.says
    assert v.X.Species.ne(v.X.Species.shift()).sum() == 3  # the table is sorted by species


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["0.1, 414", "10, 414", "None, 1"])
def test_other_settings_give_the_right_numbers(settings):
    v = run(12, {"s, seed = None, 414": f"s, seed = {settings}"})
    truth = importance_posterior(v.z, v.y, v.classifier.s_, seed=0)
    assert v.classifier.log_evidence_ == pytest.approx(truth.log_evidence, abs=LOG_Z)
    assert abs((v.classifier.weights_.mean() - truth.mean) / truth.sd).max() < 0.04
    _, reweighted, real = np.transpose(list(v.rows.values()))
    assert abs(reweighted - real).max() < 0.02


def test_a_readers_own_files_go_in_by_the_first_cell(tmp_path):
    rng = np.random.default_rng(0)
    loans = pd.DataFrame(
        {
            "id": np.arange(150),
            "pay in $ and $": rng.normal(30, 8, 150).round(1),
            "home": rng.choice(["rent", "Rent ", "own", ""], 150),
            "in debt": rng.choice(["yes", "no", "no", "NA"], 150),
        }
    )
    risk = (30 - loans.iloc[:, 1]) / 4 + rng.logistic(size=150)
    loans["repaid"] = np.where(risk > 0, "No", "Yes")
    loans.iloc[::10, 1] = np.nan
    loans.to_csv(tmp_path / "loans.csv", sep=";", decimal=",", index=False)
    (tmp_path / "new.csv").write_text(
        "In Debt,home,pay in $ and $,id\nno,OWN,45,007\nyes,=1+1,20,008\nno,,,009\nyes,rent,,010\n"
    )
    first = next(cell.source for cell in read(12).cells if cell.cell_type == "code")
    mine = f"""from coursekit import read_table
table, new = read_table({str(tmp_path / "loans.csv")!r}), read_table({str(tmp_path / "new.csv")!r})
label, positive, columns = "repaid", "yes", None
save_as, s, seed = {str(tmp_path / "out.xlsx")!r}, None, 0"""
    v = run(12, {first: mine})
    for axes in v.drawn:
        axes[0].figure.draw_without_rendering()
    assert list(v.X) == ["pay in $ and $", "home", "in debt"] and v.X.home.nunique() == 2
    assert v.spread.index.tolist() == [2, 5] and v.spread["mean"][2] > 0.8
    assert "Row 3: not predicted: training never saw '=1+1' in home" in v.text.replace("\\", "")
    head, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    saved = pd.DataFrame(rows, columns=head).set_index("row")
    assert saved["id"].tolist() == ["007", "008", "009", "010"]
    chances = saved["probability of repaid = yes"]
    assert_allclose(chances[[2, 5]], v.spread["mean"], atol=1e-4)
    assert chances[[3, 4]].isna().all() and saved.note[5] == "pay in $ and $ was filled in"
