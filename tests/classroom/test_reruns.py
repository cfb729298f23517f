"""The rerun is evidence and not the verdict."""

from copy import deepcopy

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from coursekit.classroom.autograde import evidence
from coursekit.classroom.execute import execute
from coursekit.classroom.submissions.submission import Outcome
from support.classes import TESTS, load, page, rows, run, save, snapshot, type_in

PASS = [new_output("stream", text="Passed.")]
CHECKS = ("b_step", "b_loop", "b_samples", "c_mean", "d_predictions")


def raising(name):
    return [new_output("error", ename=name, evalue="", traceback=[])]


@pytest.fixture(scope="module", autouse=True)
def extra(needs):
    needs("instructor")


@pytest.mark.parametrize(
    "above, rerun, saved, saved_count, outcome",
    [
        ([], PASS, raising("CheckFailed"), 2, Outcome.PASSED),
        ([], raising("CheckFailed"), [], None, Outcome.FAILED),
        ([], raising("CheckFailed"), PASS, 2, Outcome.WAITS),
        (raising("TypeError"), raising("CheckFailed"), [], None, Outcome.FAILED),
        (raising("ModuleNotFoundError"), raising("CheckFailed"), [], None, Outcome.WAITS),
        (raising("PermissionError"), raising("CheckFailed"), [], None, Outcome.WAITS),
        (raising("ImportError"), raising("CheckFailed"), raising("CheckFailed"), 2, Outcome.FAILED),
        (raising("ImportError"), raising("CheckFailed"), raising("CheckFailed"), 1, Outcome.WAITS),
        ([], raising("CellTimeoutError"), raising("KeyboardInterrupt"), 2, Outcome.WAITS),
    ],
)
def test_a_check_scores_0_only_beyond_doubt(above, rerun, saved, saved_count, outcome):
    code = new_code_cell(outputs=above, execution_count=1)
    code.metadata.saved = {"outputs": [], "count": 2}
    check = new_code_cell(outputs=rerun, execution_count=2)
    check.metadata.nbgrader = {"grade_id": "b_step", "grade": True}
    check.metadata.saved = {"outputs": saved, "count": saved_count}
    outcomes, doubts = evidence.judge(new_notebook(cells=[code, check]))
    assert outcomes == {"b_step": outcome} and bool(doubts) == (outcome == Outcome.WAITS)


# Right work as it might be done elsewhere: (cell, line put above it, the check that then waits).
ELSEWHERE = {
    "package": ("b_step_code", "import not_installed", "b_step"),
    "file": ("b_samples_code", "np.load('chain.npy')", "b_samples"),
    "slow": ("b_samples_code", "import time; time.sleep(600)", "b_samples"),
    "input": ("b_samples_code", "K = int(input())", "b_samples"),
    "order": ("c_mean_code", "predictions", "c_mean"),
    "memory": ("c_mean_code", "big = np.ones(10**8); __import__('time').sleep(9)", "c_mean"),
    "plot": ("d_histograms", "import also_not_installed", None),
}
LITTER = """
np.save("chain.npy", np.zeros(10**6))
plt.plot([1, 2]); plt.savefig("mine.png"); plt.savefig("unused.png")
for n in range(100_000): print("line", n)
print("the result")
"""


@pytest.fixture(scope="module")
def graded(tmp_path_factory, extra):
    root = tmp_path_factory.mktemp("reruns")
    saved = execute(save(root, {"a.ipynb": load().solved}) / "a.ipynb", 120)
    files = {}
    for name, (place, line, _) in ELSEWHERE.items():
        files[f"{name}.ipynb"] = notebook = deepcopy(saved)
        cell = next(cell for cell in notebook.cells if cell.id == place)
        cell.source = f"{line}\n{cell.source}"
    files["plot.ipynb"].cells += [new_code_cell(LITTER), new_markdown_cell("![](mine.png)")]
    options = "--from", TESTS, "--timeout=25", "--memory=600"
    assert run("grade", save(root / "in", files), "--out", root / "marks", *options) == 0
    return root / "marks"


@pytest.mark.slow
@pytest.mark.parametrize("name", ELSEWHERE)
def test_right_work_gets_its_points_or_waits_for_a_person(graded, name):
    row, waiting = rows(graded)[name], ELSEWHERE[name][2]
    assert "0" not in [row[check] for check in CHECKS]
    if waiting:
        assert f"{waiting} (out of" in row["to_mark"] and f"{waiting}: " in row["held_back"]
    else:
        assert row["automatic_total"] == "10"
    before, _, after = page(graded, name).rpartition("As the student saved it")
    assert before and (name == "order" or "data:image/png" in after)


@pytest.mark.slow
def test_a_person_settles_a_doubt_and_is_told_what_to_install(graded, capsys):
    type_in(graded, "package", b_step="3")
    assert run("export", graded) == 0 and rows(graded)["package"]["total_b"] == "7"
    said = capsys.readouterr().out
    assert all(f"{name} (1)" in said for name in ("not_installed", "also_not_installed"))
    assert "over 600 MB" in rows(graded)["memory"]["problems"]


@pytest.mark.slow
def test_what_a_run_writes_is_not_kept_and_long_output_keeps_its_end(graded):
    names = {path.name for path in snapshot(graded)}
    assert "mine.png" in names and not names & {"chain.npy", "unused.png"}
    html = page(graded, "plot")
    assert "line 0\n" in html and "line 99999\nthe result" in html and "line 50000" not in html
