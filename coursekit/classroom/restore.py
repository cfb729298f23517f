"""Undoing what everyday editing does to a submission's cells, which nbgrader would refuse or miss.

JupyterLab copies a cell's identity when the cell is duplicated or split, and students delete
cells, change their type, and write answers beside the cell that was meant for them.
"""

from copy import deepcopy

from nbformat import NotebookNode

_LOOK_NEARBY = "This cell was left untouched. The answer may be in a cell next to it."


def grade_id(cell: NotebookNode) -> str:
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")


def restore(notebook: NotebookNode, released: NotebookNode) -> list[str]:
    """Leave exactly one of each released cell, and all that the student wrote. Returns notes."""
    originals = {grade_id(cell): cell for cell in released.cells if grade_id(cell)}
    _keep_one_of_each(notebook.cells, originals)
    notes: list[str] = []
    place = len(notebook.cells)
    for name, original in reversed(originals.items()):
        present, role = [grade_id(cell) for cell in notebook.cells], original.metadata.nbgrader
        if name in present:
            place = present.index(name)
        elif role.grade or role.locked:  # not an exercise's stub, which would undo retyped code
            notebook.cells.insert(place, deepcopy(original))
            if role.grade:
                notes.insert(0, f"The cell {name} was missing, and has been put back.")
    _flag_answers_nearby(notebook.cells, originals, {cell.source for cell in released.cells})
    return notes


def _keep_one_of_each(cells: list[NotebookNode], originals: dict[str, NotebookNode]) -> None:
    """Of a cell's copies, the last edited one keeps its identity; the rest become ordinary."""
    chosen: dict[str, NotebookNode] = {}
    for cell in cells:
        name = grade_id(cell)
        cell.metadata.pop("nbgrader", None)
        original = originals.get(name)
        if original is None or cell.cell_type != original.cell_type:
            continue
        if name not in chosen or (
            original.metadata.nbgrader.solution and cell.source != original.source
        ):
            chosen[name] = cell
    for name, cell in chosen.items():
        cell.metadata.nbgrader = deepcopy(originals[name].metadata.nbgrader)


def _flag_answers_nearby(
    cells: list[NotebookNode], originals: dict[str, NotebookNode], given: set[str]
) -> None:
    """nbgrader gives an untouched answer zero, so touch one with an added cell beside it."""
    ours = [-1, *(i for i, cell in enumerate(cells) if grade_id(cell)), len(cells)]
    for before, i, after in zip(ours, ours[1:], ours[2:], strict=False):
        cell, role = cells[i], cells[i].metadata.nbgrader
        untouched = cell.source == originals[role.grade_id].source
        added = any(c.source.strip() and c.source not in given for c in cells[before + 1 : after])
        if role.grade and role.solution and untouched and added:
            cell.source = f"# {_LOOK_NEARBY}" if cell.cell_type == "code" else f"*{_LOOK_NEARBY}*"
