"""Setting a student's work into a fresh copy of the edition.

Students duplicate, split, delete and retype cells, editors drop their metadata, and some hand in an
earlier edition. What comes out has each of the edition's cells once, and all that they wrote.
"""

import ast
import json
import re
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell

from coursekit.classroom import UserError
from coursekit.classroom.folders import TEMPLATES
from coursekit.classroom.statements import defined_by, statements

_LOOK_NEARBY = "This cell was left untouched. The answer may be in a cell next to it."
# The cells of version 1.0's edition, by which its notebooks are known without their metadata.
_FIRST_EDITION = json.loads((TEMPLATES / "first_edition.json").read_text(encoding="utf-8"))


def grade_id(cell: NotebookNode) -> str:
    return (cell.metadata.get("nbgrader") or {}).get("grade_id", "")


def has_role(cell: NotebookNode, role: str) -> bool:
    """nbgrader's roles: the student writes a `solution`, and a `grade` cell carries points."""
    return bool((cell.metadata.get("nbgrader") or {}).get(role))


@dataclass
class _Slot:
    """What the student wrote at one answer or check of the edition."""

    cells: list[NotebookNode] = field(default_factory=list)
    answer: NotebookNode | None = None  # one of the cells
    before: int = 0  # how many of them lie before the edition's cell
    present: bool = False

    @property
    def written(self) -> list[NotebookNode]:
        """Without what they typed into given code, which answers nothing."""
        return [cell for cell in self.cells if "from_given" not in cell.metadata]


def restore(notebook: NotebookNode, released: NotebookNode) -> list[str]:
    """Leave exactly one of each released cell, and all that the student wrote. Returns notes.

    Each cell that the student wrote in gets `answers` in its metadata, which names the question.
    """
    slots, imports, notes = _sort(notebook, released)
    if not any(slot.present for slot in slots.values()):
        raise UserError("it has none of the assignment's cells. Is it the right notebook?")
    prelude = new_code_cell("\n".join(imports), metadata={"tags": ["setup"]})
    notebook.cells = [prelude] if imports else []
    for cell in deepcopy(released.cells):
        name = grade_id(cell)
        slot = slots[name]
        if has_role(cell, "solution"):
            _fill(cell, slot)
        elif has_role(cell, "grade") and not slot.present:
            notes.append(f"The cell {name} was missing, and has been put back.")
        for own in slot.written:
            own.metadata.answers = name
        notebook.cells += [*slot.cells[: slot.before], cell, *slot.cells[slot.before :]]
    for n, cell in enumerate(notebook.cells):
        cell.id = grade_id(cell) or f"added-{n}"
    return notes


def _sort(
    notebook: NotebookNode, released: NotebookNode
) -> tuple[dict[str, _Slot], list[str], list[str]]:
    """The student's cells by slot, the imports that their given cells made, and notes."""
    ours = {grade_id(cell): cell for cell in released.cells}
    answers = {name for name, cell in ours.items() if has_role(cell, "solution")}
    marked = [name for name, cell in ours.items() if name in answers or has_role(cell, "grade")]
    leads_to: dict[str, str] = {}  # from a given text to the answer or check that follows it
    lines: dict[str, set[str]] = defaultdict(set)  # of each named cell, in either edition
    names, stubs = {}, {""}
    current = [{"name": name, "source": cell.source} for name, cell in ours.items()]
    for cells in (_FIRST_EDITION, current):
        following = marked[-1]
        for name, source in ((cell["name"], cell["source"].strip()) for cell in reversed(cells)):
            following = name if name in marked else following
            name = name or source
            leads_to[name] = following
            lines[name] |= set(map(str.strip, source.splitlines()))
            if name in answers:
                stubs.add(source)
            else:
                names[source] = name

    given = [
        cell for name, cell in ours.items() if name not in answers and cell.cell_type == "code"
    ]
    taken = {
        name for cell in given for node, _ in statements(cell.source) for name in defined_by(node)
    }
    slots: dict[str, _Slot] = defaultdict(_Slot)
    imports: list[str] = []
    notes = []
    place = slots[marked[0]]
    for cell in notebook.cells:
        source = cell.source.strip()
        name = grade_id(cell) or (cell.id if cell.get("id") in ours else names.get(source, ""))
        if name in leads_to:
            place = slots[leads_to[name]]
        if name in answers:
            if source not in stubs:
                place.cells.append(own := _own(cell.cell_type, cell.source, cell))
                if cell.cell_type == ours[name].cell_type:
                    place.answer = own
        elif name in leads_to or has_role(cell, "locked"):
            code = cell.cell_type == "code"
            known = lines[name] if name in leads_to else set(map(str.strip, source.splitlines()))
            rest = source
            changed = code and (name not in ours or source != ours[name].source.strip())
            for node, text in statements(source) if changed else []:
                new = not known.issuperset(map(str.strip, text.splitlines()))
                if isinstance(node, ast.Import | ast.ImportFrom):
                    imports.append(text)
                elif new and defined_by(node) and not defined_by(node) & taken:
                    # Their answers may need it.
                    place.cells.append(_from_given("code", f"# Added to a given cell\n{text}"))
                elif not text.endswith("_checks)"):  # another release's checks are no edit
                    continue
                rest = rest.replace(text, "", 1)
            added = [line for line in rest.splitlines() if line.strip() not in known]
            if (text := "\n".join(added).strip()) and not code:
                place.cells.append(_own("markdown", text, cell))
            elif text:
                place.cells.append(
                    _from_given("raw", f"# Changed in a given cell; not run\n{text}")
                )
                if re.search(r"(?m)^\s*[^#\s]", text):  # more than comments
                    notes.append(f"The given cell {name} had been changed, and was put back.")
        elif source not in stubs:
            place.cells.append(_own(cell.cell_type, cell.source, cell))
        if not place.present:
            place.before = len(place.cells)
        place.present |= name in marked
    return slots, list(dict.fromkeys(imports)), notes


def _from_given(kind: str, source: str) -> NotebookNode:
    return (new_code_cell if kind == "code" else new_raw_cell)(
        source, metadata={"from_given": True}
    )


def _own(kind: str, source: str, original: NotebookNode) -> NotebookNode:
    cell = {"code": new_code_cell, "markdown": new_markdown_cell}.get(kind, new_raw_cell)(source)
    if kind == "markdown" and original.get("attachments"):
        cell.attachments = original.attachments
    return cell


def _fill(cell: NotebookNode, slot: _Slot) -> None:
    """Put the answer in its cell: the last edited copy, or else the likeliest cell near it."""
    alike = [own for own in slot.written if own.cell_type == cell.cell_type]
    answer = slot.answer or max(alike, key=lambda own: len(own.source), default=None)
    if answer:
        slot.before = slot.cells.index(answer)
        del slot.cells[slot.before]
        cell.update({key: answer[key] for key in ("source", "attachments") if key in answer})
    elif slot.written:
        cell.source = f"# {_LOOK_NEARBY}" if cell.cell_type == "code" else f"*{_LOOK_NEARBY}*"
    elif cell.cell_type == "code" and not slot.present:
        cell.source = ""  # its stub would undo a function that the student moved elsewhere
    if answer or slot.written:
        cell.metadata.answers = grade_id(cell)
