"""The students' notebook: made of what is meant for them, and searched for what is not."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy

import nbformat
from nbformat import NotebookNode

from coursekit.classroom import UserError, installed
from coursekit.classroom.cells import grade_id, has_role
from coursekit.classroom.edition import pictures, setup_cell

# All of a cell's metadata that students get. An editor may keep anything in the rest.
_METADATA = ("nbgrader", "tags", "deletable", "editable", "jupyter", "cellView", "transient", "alt")
_RUBRIC = "Put it in a cell tagged `rubric`, under the answer."
_NOT_FOR_STUDENTS = {
    r"(BEGIN|END) MARK SCHEME": f"nbgrader's mark schemes are not supported. {_RUBRIC}",
    r"(BEGIN|END) HIDDEN TESTS|###\s*(HASHED )?AUTOTEST": (
        "hidden and generated tests are not supported: students see every check. Delete these."
    ),
    r"(BEGIN|END) SOLUTION": (
        "a solution is cleared only in a solution cell, from ### BEGIN SOLUTION to "
        "### END SOLUTION, in capitals."
    ),
    r"<summary>(<\w+>|\W)*(answer|solution)s?\b": (
        "students can unfold this. Move it to the model answer."
    ),
}
_RUN = 12  # so many words in a row are not the same by chance
_FEWEST = 4  # words; a shorter answer could be anywhere


def tidy(notebook: NotebookNode) -> NotebookNode:
    """No outputs, the standard kernel, and a name for every cell. Unnamed ones are locked."""
    given = {"grade": False, "solution": False, "locked": True, "schema_version": 3}
    for n, cell in enumerate(notebook.cells):
        if not grade_id(cell):
            cell.metadata.nbgrader = nbformat.from_dict(given | {"grade_id": f"given_cell_{n}"})
        cell.id = grade_id(cell)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    notebook.nbformat_minor = 5
    notebook.metadata.kernelspec = NotebookNode(
        name="python3", display_name="Python 3", language="python"
    )
    return notebook


def without_solutions(source: NotebookNode) -> NotebookNode:
    """nbgrader's part: it locks the given cells, clears the answers, and takes checksums."""
    installed.require_extra("nbgrader")
    from nbgrader import preprocessors as steps

    notebook = deepcopy(source)
    for step in ("LockCells", "ClearSolutions", "CheckCellMetadata", "ComputeChecksums"):
        notebook, _ = getattr(steps, step)().preprocess(notebook, {})
    return notebook


def for_students(source: NotebookNode) -> NotebookNode:
    """Each cell's cleared text and its role. The source's pictures are in its text by now."""
    for cell in source.cells:
        if has_role(cell, "task"):
            raise UserError(
                f"the cell {cell.id} is one of nbgrader's tasks, which are not supported. Make "
                "it a read-only cell, and give its points to a manually graded answer under it."
            )
    try:
        notebook = without_solutions(source)
    except (RuntimeError, nbformat.ValidationError) as error:
        raise UserError(f"nbgrader refuses the source notebook: {error}") from None
    for cell in notebook.cells:
        cell.pop("attachments", None)
        cell.metadata = NotebookNode({k: v for k, v in cell.metadata.items() if k in _METADATA})
        for pattern, remedy in _NOT_FOR_STUDENTS.items():
            if found := re.search(pattern, cell.source, re.IGNORECASE):
                raise UserError(f"the cell {cell.id} has `{found[0]}`, and {remedy}")
    return notebook


def require_no_answers(
    notebook: NotebookNode, answers: Mapping[str, str], rubric: Mapping[str, str]
) -> None:
    """Refuse a students' notebook in which a picture or a passage of any of these is found."""
    checks = setup_cell.checks_of(notebook) or ""  # which are ours, and may say what an answer does
    given = {
        cell.id: "\n".join([cell.source.replace(checks, ""), *_texts_in(cell.metadata)])
        for cell in notebook.cells
    }
    secrets = {f"the rubric for {name}": text for name, text in rubric.items()}
    for name, text in answers.items():
        stub = given[name].splitlines()
        lines = [line for line in text.splitlines() if line not in stub]
        secrets[f"the model answer to {name}"] = "\n".join(lines)

    for place, text in given.items():
        words, prose = _words(text), _words(_without_maths(text))
        for what, secret in secrets.items():
            if any(picture in text for picture in pictures.INSIDE.findall(secret)):
                found = "a picture"
            elif passage := _passage(secret, words, prose):
                found = f'"{passage:.100}"'
            else:
                continue
            raise UserError(
                f"students would find {found}, from {what}, in the cell {place}. "
                "Take it out of one of the two."
            )


def _passage(secret: str, words: list[str], prose: list[str]) -> str:
    """The whole secret, or a run of its words. An answer is free to restate a given formula."""
    whole, own = _words(secret), _words(_without_maths(secret))
    if len(whole) >= _FEWEST and _joined(whole) in _joined(words):
        return " ".join(whole)
    text = _joined(prose)
    runs = (own[n : n + _RUN] for n in range(len(own) - _RUN + 1))
    return next((" ".join(run) for run in runs if _joined(run) in text), "")


def _words(text: str) -> list[str]:
    text = re.sub(r"<span><img[^>]*></span>|<img[^>]*>", "", text)
    return re.findall(r"[^\W\d]\w*", text.casefold())


def _without_maths(text: str) -> str:
    return re.sub(r"\$\$[^$]*\$\$|\$[^$\n]*\$", "", text)


def _joined(words: list[str]) -> str:
    return f" {' '.join(words)} "


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)
