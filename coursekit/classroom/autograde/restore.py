"""Setting a student's work into a fresh copy of the edition.

Students duplicate, split, delete and retype cells, editors drop their metadata, and some hand in an
earlier revision. What comes out has each of the edition's cells once, and all that they wrote.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell

from coursekit.classroom import UserError
from coursekit.classroom.cells import (
    defined_by,
    grade_id,
    has_role,
    is_untouched,
    shorten,
    statements,
)
from coursekit.classroom.edition import setup_cell
from coursekit.classroom.edition.stored import Notebook

_LOOK_NEARBY = "This cell was left untouched. The answer may be in a cell next to it."
_COMMENT = re.compile(r"(?<!\S)# .*")


def restore(
    notebook: NotebookNode, released: NotebookNode, revisions: Iterable[Notebook] = ()
) -> list[str]:
    """Leave exactly one of each released cell, and all that the student wrote. Returns notes.

    Each cell that the student wrote in gets `answers` in its metadata, which names the question.
    Their code and the checks get `saved`: the outputs and the count that they were handed in with.
    What any of `revisions` gave is not taken for the student's own.
    """
    sorter = _Sorter(_Given(released, revisions))
    for cell in notebook.cells:
        sorter.take(cell)
    if not any(slot.present for slot in sorter.slots.values()):
        raise UserError("it has none of the assignment's cells. Is it the right notebook?")

    notebook.cells, notes = [], sorter.notes
    for statement in dict.fromkeys(sorter.imports):  # a cell each, since one of them may fail
        notebook.cells.append(new_code_cell(statement, metadata={"tags": ["setup"]}))
    for cell in deepcopy(released.cells):
        name = grade_id(cell)
        slot = sorter.slots[name]
        if has_role(cell, "solution"):
            _fill(cell, slot)
        elif has_role(cell, "grade") and not slot.present:
            notes.append(f"The cell {name} was missing, and has been put back.")
        elif slot.check:
            _keep_saved(cell, slot.check)
        for own in slot.written:
            own.metadata.answers = name
        notebook.cells += [*slot.cells[: slot.before], cell, *slot.cells[slot.before :]]
    for n, cell in enumerate(notebook.cells):
        cell.id = grade_id(cell) or f"added-{n}"
    return notes


@dataclass
class _Slot:
    """What the student wrote at one answer or check of the edition."""

    cells: list[NotebookNode] = field(default_factory=list)
    answer: NotebookNode | None = None  # one of the cells
    check: NotebookNode | None = None  # their copy of the check, as they saved it
    before: int = 0  # how many of the cells lie before the edition's
    present: bool = False

    @property
    def written(self) -> list[NotebookNode]:
        """Without what they typed into given code, which answers nothing."""
        return [cell for cell in self.cells if "from_given" not in cell.metadata]


class _Given:
    """What students were given, in this edition or an earlier one."""

    def __init__(self, released: NotebookNode, revisions: Iterable[Notebook]) -> None:
        self.cells = {grade_id(cell): cell for cell in released.cells}
        self.answers = {name for name, cell in self.cells.items() if has_role(cell, "solution")}
        self.marked = [
            name
            for name, cell in self.cells.items()
            if name in self.answers or has_role(cell, "grade")
        ]
        self.leads_to: dict[str, str] = {}  # from a cell to the answer or check that follows it
        self.texts: dict[str, set[str]] = defaultdict(set)  # of each cell, by name
        self.names: dict[str, str] = {}  # of the given cells, by text
        self.stubs = {""}
        for notebook in (*revisions, released):
            self._learn([(grade_id(cell), cell["source"]) for cell in notebook["cells"]])

        self.defined: set[str] = set()  # by the given code
        for name, cell in self.cells.items():
            if name not in self.answers and cell.cell_type == "code":
                self.defined.update(*(defined_by(node) for node, _ in statements(cell.source)))

    def name_of(self, cell: NotebookNode) -> str:
        """By its metadata, or else its id, or else its text."""
        if name := grade_id(cell):
            return name
        if cell.get("id") in self.cells:
            return cell.id
        return self.names.get(cell.source.strip(), "")

    def _learn(self, cells: list[tuple[str, str]]) -> None:
        following = self.marked[-1]
        for name, source in reversed(cells):
            source = source.strip()
            if name in self.marked:
                following = name
            name = name or source
            self.leads_to[name] = following
            self.texts[name].add(source)
            if name in self.answers:
                self.stubs.add(source)
            else:
                self.names[source] = name


class _Sorter:
    """Takes the student's cells in order, and puts what they wrote in the slot that it is near."""

    def __init__(self, given: _Given) -> None:
        self.slots: dict[str, _Slot] = defaultdict(_Slot)
        self.imports: list[str] = []  # that their given cells made
        self.notes: list[str] = []
        self._given, self._place = given, self.slots[given.marked[0]]

    def take(self, cell: NotebookNode) -> None:
        given, name = self._given, self._given.name_of(cell)
        if name in given.leads_to:
            self._place = self.slots[given.leads_to[name]]
        place = self._place

        if name not in given.answers and (name in given.leads_to or has_role(cell, "locked")):
            self._take_given(cell, name)
        elif cell.source.strip() not in given.stubs and not is_untouched(cell):
            place.cells.append(own := _own(cell.cell_type, cell.source, cell))
            if name in given.answers and cell.cell_type == given.cells[name].cell_type:
                place.answer = own

        if not place.present:
            place.before = len(place.cells)
        place.present |= name in given.marked

    def _take_given(self, cell: NotebookNode, name: str) -> None:
        source = cell.source.strip()
        if name in self._given.marked and cell.get("outputs"):
            self._place.check = cell
        if name in self._given.leads_to and not is_untouched(cell):
            texts = self._given.texts[name]
        else:  # whichever edition gave it
            texts = {source}
        whole = "\n".join(texts)
        known = _lines(whole) | set(map(_bare, _COMMENT.findall(whole)))

        if cell.cell_type != "code":
            if _bare(source) not in map(_bare, texts) and (text := _new_lines(source, known)):
                self._place.cells.append(_own("markdown", text, cell))
        elif name not in self._given.cells or source != self._given.cells[name].source.strip():
            rest = self._take_statements(setup_cell.unstamped(source), texts, known)
            if text := _new_lines(rest, known):
                shown = _from_given("raw", f"# Changed in a given cell; not run\n{text}")
                self._place.cells.append(shown)
                if re.search(r"(?m)^\s*[^#\s]", text):  # more than comments
                    self.notes.append(f"The given cell {name} had been changed, and was put back.")

    def _take_statements(self, source: str, texts: set[str], known: set[str]) -> str:
        """Take the imports and new names, which their answers may need. Returns the rest."""
        rest = source
        given = {_bare(node) for text in texts for node, _ in statements(text)}
        for node, text in statements(source):
            names, left = defined_by(node), ""
            if isinstance(node, ast.Import | ast.ImportFrom):
                self.imports.append(text)
            elif names and not names & self._given.defined and not known >= _lines(text):
                self._place.cells.append(_from_given("code", f"# Added to a given cell\n{text}"))
            elif setup_cell.is_checks(node):  # another release's checks are no edit
                pass
            elif _bare(node) in given:  # and nor is a change of layout
                left = "\n".join(_COMMENT.findall(text))
            else:
                continue
            rest = rest.replace(text, left, 1)
        return rest


def _bare(text: str | ast.stmt) -> str:
    """Without its layout: the spacing, and a statement's choice of quotes and brackets."""
    return "".join((text if isinstance(text, str) else ast.unparse(text)).split())


def _lines(text: str) -> set[str]:
    return set(map(_bare, text.splitlines()))


def _new_lines(text: str, known: set[str]) -> str:
    return "\n".join(line for line in text.splitlines() if _bare(line) not in known).strip()


def _from_given(kind: str, source: str) -> NotebookNode:
    new_cell = new_code_cell if kind == "code" else new_raw_cell
    return new_cell(source, metadata={"from_given": True})


def _own(kind: str, source: str, original: NotebookNode) -> NotebookNode:
    cell = {"code": new_code_cell, "markdown": new_markdown_cell}.get(kind, new_raw_cell)(source)
    if kind == "markdown" and original.get("attachments"):
        cell.attachments = original.attachments
    if kind == "code":
        _keep_saved(cell, original)
    return cell


def _keep_saved(cell: NotebookNode, original: NotebookNode) -> None:
    count = original.get("execution_count")
    for output in original.get("outputs", []):
        shorten(output)
    cell.metadata.saved = NotebookNode(
        outputs=original.get("outputs", []), count=count if isinstance(count, int) else None
    )


def _fill(cell: NotebookNode, slot: _Slot) -> None:
    """Put the answer in its cell: the last edited copy, or else the likeliest cell near it."""
    alike = [own for own in slot.written if own.cell_type == cell.cell_type]
    answer = slot.answer or max(alike, key=lambda own: len(own.source), default=None)
    if answer:
        slot.before = slot.cells.index(answer)
        del slot.cells[slot.before]
        cell.update({key: answer[key] for key in ("source", "attachments") if key in answer})
        cell.metadata.update(answer.metadata)
    elif slot.written:
        cell.source = f"# {_LOOK_NEARBY}" if cell.cell_type == "code" else f"*{_LOOK_NEARBY}*"
    elif cell.cell_type == "code" and not slot.present:
        cell.source = ""  # its stub would undo a function that the student moved elsewhere
    if answer or slot.written:
        cell.metadata.answers = grade_id(cell)
