"""What the notebook as it was saved, and our rerun of it, show together.

The rerun is evidence and not the verdict: our machine may lack what the student's had.
"""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy

from nbformat import NotebookNode, from_dict

from coursekit.classroom import digest
from coursekit.classroom.autograde.differences import draws_otherwise, pictures, prints_otherwise
from coursekit.classroom.autograde.restore import restore
from coursekit.classroom.autograde.runner import TIMED_OUT, place_of
from coursekit.classroom.cells import errors, grade_id, has_role, is_check, passed
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.submissions.attempts import Attempt
from coursekit.classroom.submissions.submission import Outcome

_OUR_CAUSES = {
    TIMED_OUT: "timed out",
    "StdinNotImplementedError": "asks for input",
    "MemoryError": "ran out of memory",
    "URLError": "needs the network",
    "gaierror": "needs the network",
    "UsageError": "uses a magic that is not here",
}
_PICTURE = re.compile(r"!\[[^\]]*\]\([^)]*\)|<img[^>]*>")


def judge(notebook: NotebookNode) -> tuple[dict[str, Outcome], dict[str, str]]:
    """Each question's outcome, and the reason for each doubt.

    A code cell whose saved output the marker needs gets `show_saved` in its metadata.
    """
    outcomes, doubts = {}, {}
    earlier = ""  # why what fails from here on may not be the student's fault
    last_run = 0  # the highest count that the student's code was saved with
    for cell in notebook.cells:
        name = grade_id(cell)
        if cause := our_cause(cell):
            earlier = earlier or f"{place_of(cell)} {cause}"
        if is_check(cell):
            outcomes[name], doubt = _judge_check(cell, earlier, last_run, _excused(cell, notebook))
            if doubt:
                doubts[name] = doubt
                earlier = earlier or f"it depends on {name}, which is in doubt"
        elif has_role(cell, "grade"):
            outcomes[name] = Outcome.WAITS
            if "answers" not in cell.metadata:
                doubts[name] = "it is blank, so glance at the cells near it"
        if "saved" in cell.metadata and not is_check(cell):
            last_run = max(last_run, cell.metadata.saved["count"] or 0)
    _choose_saved_outputs(notebook, doubts)
    return outcomes, doubts


def our_cause(cell: NotebookNode) -> str:
    """What stopped this cell, if it may be our machine and not the student's code."""
    for name, message in errors(cell).items():
        kind = getattr(builtins, name, None)
        if isinstance(kind, type) and issubclass(kind, ImportError | OSError):
            return f"needs something that is not here ({message:.120})"
        if name in _OUR_CAUSES:
            return _OUR_CAUSES[name]
    return ""


def problems(notebook: NotebookNode) -> Iterator[str]:
    for cell in notebook.cells:
        if cause := our_cause(cell):
            yield f"In the rerun, {place_of(cell)} {cause}."


def missing_packages(notebook: NotebookNode) -> list[str]:
    """Python's message is the only part of the exception that a kernel sends."""
    messages = [errors(cell).get("ModuleNotFoundError", "") for cell in notebook.cells]
    return sorted(set(re.findall(r"'([\w.]+)'", " ".join(messages))))


def mistakes(notebook: NotebookNode, outcomes: dict[str, Outcome]) -> dict[str, str]:
    """The named mistake behind each check that failed beyond doubt."""
    named = _report(notebook).get("mistakes", {})
    return {
        grade_id(cell): str(title)
        for cell in notebook.cells
        for name, title in named.items()
        if outcomes.get(grade_id(cell)) == Outcome.FAILED and _checks(cell, name)
    }


def changed_energy(notebook: NotebookNode) -> bool:
    """The checks of an early release make no report, and only print a note."""
    said = [output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", [])]
    is_noted = any("Note: E is no longer the loss" in text for text in said)
    return is_noted or bool(_report(notebook).get("other_energy"))


def answers(notebook: NotebookNode) -> dict[str, str]:
    """A digest of all that each answered question's mark rests on. For code, that is all code."""
    theirs = [cell for cell in notebook.cells if "answers" in cell.metadata]
    code = [cell.source for cell in theirs if cell.cell_type == "code"]
    found, by_question = {}, defaultdict(list)
    for cell in theirs:
        by_question[cell.metadata.answers].append((cell.source, cell.get("attachments")))
    for cell in notebook.cells:
        near = by_question.get(cell.id, [])
        if near or (code and is_check(cell)):
            found[cell.id] = digest(near, code if cell.cell_type == "code" else [])
    return found


def count_answers(attempt: Attempt, release: Release) -> int:
    """How many questions a notebook answers, as it was handed in."""
    released, trial = from_dict(release.newest.notebook), deepcopy(attempt.notebook)
    restore(trial, released, attempt.editions(release))
    questions = {grade_id(cell) for cell in released.cells if has_role(cell, "solution")}
    return len(questions & answers(trial).keys())


def written(notebook: NotebookNode) -> dict[str, str]:
    """A digest of the words of each written answer, whatever their spacing and case."""
    found = {}
    for cell in notebook.cells:
        if has_role(cell, "solution") and cell.cell_type == "markdown":
            near = [c.source for c in notebook.cells if c.metadata.get("answers") == cell.id]
            if words := "".join(_PICTURE.sub("", "".join(near)).casefold().split()):
                found[cell.id] = digest(words)
    return found


def _judge_check(
    check: NotebookNode, earlier: str, last_run: int, excused: bool
) -> tuple[Outcome, str]:
    saved = check.metadata.get("saved", {"outputs": [], "count": None})
    raised = errors(saved).keys()
    passed_there = bool(saved["outputs"]) and not raised
    outdated = (saved["count"] or last_run) < last_run  # they ran their code again after it
    failed_there = bool(raised) and "KeyboardInterrupt" not in raised and not outdated

    if passed(check):
        if excused and earlier and not passed_there:
            return Outcome.WAITS, f"it was excused for a fault that may be ours: {earlier}"
        return Outcome.PASSED, ""
    if not errors(check):
        return Outcome.WAITS, "the rerun did not get this far"
    if passed_there:
        return Outcome.WAITS, "it passed as the student saved it, and fails in the rerun"
    if earlier and not failed_there:
        return Outcome.WAITS, f"it fails in the rerun, but {earlier}"
    return Outcome.FAILED, ""


def _choose_saved_outputs(notebook: NotebookNode, doubts: dict[str, str]) -> None:
    """Once a printed result differs, as with an unseeded chain, no likeness of figures counts."""
    saved = [cell for cell in notebook.cells if cell.metadata.get("saved", {}).get("outputs")]
    code = [cell for cell in saved if not is_check(cell)]
    other_results = {cell.id for cell in code if prints_otherwise(cell.metadata.saved, cell)}
    for cell in saved:
        theirs = cell.metadata.saved
        if is_check(cell):
            differs = grade_id(cell) in doubts
        elif cell.id in other_results or draws_otherwise(theirs, cell):
            differs = True
        else:
            differs = bool(other_results) and pictures(theirs) != pictures(cell)
        if differs:
            cell.metadata.show_saved = True


def _excused(check: NotebookNode, notebook: NotebookNode) -> bool:
    return any(_checks(check, name) for name in _report(notebook).get("excused", []))


def _checks(cell: NotebookNode, name: str) -> bool:
    return is_check(cell) and f'"{name}"' in cell.source


def _report(notebook: NotebookNode) -> dict:
    report = notebook.metadata.get("report")
    return report if isinstance(report, dict) else {}
