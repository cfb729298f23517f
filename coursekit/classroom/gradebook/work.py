"""A student's cells, as a marker or the student is shown them."""

import re
from urllib.parse import quote, unquote

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from coursekit.classroom import layout
from coursekit.classroom.cells import errors, grade_id, has_role
from coursekit.classroom.edition.stored import Release, Revision
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.submissions.submission import Submission
from coursekit.report import literal


def as_it_ran(folder: MarksFolder, submission: Submission) -> NotebookNode:
    """Not validated: what a student's editor saved may be outside the schema."""
    path = folder.run_folder(submission) / layout.EDITION
    return nbformat.v4.reads(path.read_text(encoding="utf-8"))


def work(folder: MarksFolder, submission: Submission) -> list[tuple[str, list[NotebookNode]]]:
    """The files that came with the notebook, and then its `cells_of`."""
    named = cells_of(folder, submission)
    in_prose = shown_in_prose(submission, [cell for _, cells in named for cell in cells])
    lines = []
    for name in [name for name in submission.result.beside if name not in in_prose]:
        lines.append(f"Also handed in: {literal(name)}")
        if name.lower().endswith(layout.PICTURES):
            lines.append(f"![]({quote(name)})")
    return [("", [new_markdown_cell("\n\n".join(lines))]), *named] if lines else named


def cells_of(folder: MarksFolder, submission: Submission) -> list[tuple[str, list[NotebookNode]]]:
    """What they wrote and the checks, each under its question's text, by the cell's name.

    A cell is followed by its saved output, where the rerun's differs.
    """
    cells = as_it_ran(folder, submission).cells
    _bring_wording_up_to_date(cells, newest_like(folder.release, submission))
    return [
        (grade_id(cell), [cell, *_as_saved(cell)])
        for cell, after in zip(cells, [*cells[1:], cells[-1]], strict=True)
        if _is_theirs(cell) or (cell.cell_type == "markdown" and _is_theirs(after))
    ]


def shown_in_prose(submission: Submission, cells: list[NotebookNode]) -> list[str]:
    """Those of the pictures beside the notebook that its own text shows."""
    prose = unquote(" ".join(cell.source for cell in cells if cell.cell_type == "markdown"))
    pictures = [name for name in submission.result.beside if name.lower().endswith(layout.PICTURES)]
    return [
        name
        for name in pictures
        if re.search(rf"""(!\[[^\]]*\]\(|src=["']){re.escape(name)}[)"']""", prose)
    ]


def newest_like(release: Release, submission: Submission) -> Revision:
    """The newest revision with the same code and data as the row was run with."""
    own = release.revisions[submission.result.revision]
    return [revision for revision in release.revisions if revision.runs_like(own)][-1]


def _is_theirs(cell: NotebookNode) -> bool:
    given = "setup" in cell.metadata.get("tags", []) or has_role(cell, "locked")
    return has_role(cell, "grade") or bool(errors(cell)) or not given


def _bring_wording_up_to_date(cells: list[NotebookNode], newest: Revision) -> None:
    """The questions as the newest revision of this problem words them, with its points."""
    given = {grade_id(c): c["source"] for c in newest.notebook["cells"] if has_role(c, "locked")}
    for cell in cells:
        if cell.cell_type == "markdown":
            cell.source = given.get(grade_id(cell), cell.source)


def _as_saved(cell: NotebookNode) -> list[NotebookNode]:
    if not cell.metadata.get("show_saved"):
        return []
    outputs = new_code_cell(metadata={"tags": ["hide-input"]})
    outputs.outputs = cell.metadata.saved.outputs
    return [new_markdown_cell("**Above is the rerun. As the student saved it:**"), outputs]
