"""The edition's checks give right solutions every point, and charge each mistake once."""

import json
import re
import warnings

import numpy as np
import pytest

from coursekit import selfcheck
from coursekit.classroom.edition import build
from helpers import energy_function, metropolis
from support import TRAINING_POINTS
from support.solutions import RIGHT, WRONG

QUICK = {"predictions in a table", "a mean to four decimals", "return inside the loop"}


def cases(table):
    return [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in table]


@pytest.fixture(scope="module")
def failures(tmp_path_factory, needs):
    """Run the edition with some cells replaced, and give each failed check's message."""
    needs("instructor")
    settings = tmp_path_factory.mktemp("marks") / "edition.toml"
    settings.write_text(f"data = '{TRAINING_POINTS}'")
    made = build.load(None, settings.parent)

    def run(answers):
        names, failed = {"SEED": 1, "In": []}, {}
        for cell in made.solved.cells:
            if cell.cell_type != "code" or cell.id in ("given_plot", "d_histograms"):
                continue
            names["In"].append(answers.get(cell.id, cell.source))  # as IPython does
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("error" if cell.id in made.points else "ignore")
                    exec(names["In"][-1], names)
            except Exception as error:
                failed |= {cell.id: str(error)} if cell.id in made.points else {}
            if cell.id == "given_setup" and "b_step_code" not in answers:
                # The model's own step and loop are checked by every release: save the time.
                names["_checks"]["check_step"] = lambda step: None
                if "b_loop_code" not in answers:
                    names["_checks"]["check_chain"] = lambda loop: None
        run.report = json.loads(json.dumps(names["selfcheck"].report()))
        return failed

    run.student = made.student
    return run


@pytest.mark.parametrize("name", cases(RIGHT))
def test_a_right_solution_loses_nothing(failures, name, capsys):
    assert failures(RIGHT[name]) == {}
    assert "Note:" not in capsys.readouterr().out


@pytest.mark.parametrize("name", cases(WRONG))
def test_a_mistake_is_charged_once_and_named(failures, name):
    answers, charged, advice = WRONG[name]
    failed = failures(answers)
    assert list(failed) == charged.split()
    assert re.search(advice, " ".join(failed.values()))


@pytest.mark.parametrize(
    "name, mistakes, other_energy, excused",
    [
        ("E redefined", {"samples": "the chain is run on another energy"}, True, []),
        ("a narrower prior", {}, False, []),
        (
            "a burn-in left out twice",
            {"w_mean": "the mean leaves out a burn-in"},
            False,
            ["predictions"],
        ),
        (
            "the sign flipped",
            {"metropolis_step": "the energy difference has the wrong sign"},
            False,
            ["run_chain", "samples"],
        ),
    ],
)
def test_the_report_gives_what_was_found_as_data(
    failures, capsys, name, mistakes, other_energy, excused
):
    failures(WRONG[name][0])
    assert failures.report == {
        "mistakes": mistakes,
        "other_energy": other_energy,
        "excused": excused,
    }
    said = " ".join(capsys.readouterr().out.split())
    assert said.count("Next, mend") == len(excused)  # each excuse says what to do about it


def test_the_report_forgets_a_mistake_that_was_mended(data):
    names = {"samples": np.arange(30.0).reshape(10, 3), "w_mean": 14.5}
    check = selfcheck.SelfCheck(*data, 1.0, {}, names)
    with pytest.raises(selfcheck.CheckFailed):
        check("w_mean")
    assert check.report()["mistakes"] == {"w_mean": "the mean is along the wrong axis"}
    names["w_mean"] = names["samples"].mean(axis=0)
    check("w_mean")
    assert check.report()["mistakes"] == {}


def test_an_untouched_edition_passes_no_check(failures):
    failed = failures({cell.id: cell.source for cell in failures.student.cells})
    assert list(failed) == ["b_step", "b_loop", "b_samples", "c_mean", "d_predictions"]
    assert "`raise` line" in failed["b_step"] and "`raise` line" in failed["b_loop"]


def test_parts_c_and_d_can_be_earned_without_a_sampler(failures):
    blank = {cell.id: cell.source for cell in failures.student.cells if cell.id.startswith("b_")}
    assert list(failures(blank)) == ["b_step", "b_loop", "b_samples"]


@pytest.mark.slow
def test_step_scores_are_standard_normal_for_right_chains_and_not_for_wrong_ones(data):
    E, n = energy_function(*data), 40

    def scores(energy, seed):
        chain = metropolis(energy, np.ones(3), 10_001, seed=seed, vectorized=True)
        return selfcheck.step_scores(chain.samples, E)

    def is_standard(z):  # the variance may be overestimated, which only makes a check milder
        return (
            abs(z.mean(axis=0)).max() < 4.5 / n**0.5
            and z.std(axis=0).max() < 1 + 4.5 / (2 * n) ** 0.5
        )

    assert is_standard(np.array([scores(E, seed) for seed in range(n)]))
    assert not is_standard(np.array([scores(lambda w: 1.1 * E(w), seed) for seed in range(n)]))
