"""A cell: its part in the assignment, how it ran, and its code statement by statement."""

import ast
import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from threading import Lock
from typing import Any

Cell = Mapping[str, Any]  # nbformat's, or the same as plain JSON

# Students are graded in threads, and in Python 3.11 two that parse at once can raise a SystemError.
_PARSING = Lock()
_END = 50_000  # characters kept at each end of an output's text


def roles(cell: Cell) -> Mapping[str, Any]:
    return cell["metadata"].get("nbgrader") or {}


def grade_id(cell: Cell) -> str:
    return roles(cell).get("grade_id", "")


def has_role(cell: Cell, role: str) -> bool:
    """nbgrader's roles: the student writes a `solution`, and a `grade` cell carries points."""
    return bool(roles(cell).get(role))


def is_check(cell: Cell) -> bool:
    return has_role(cell, "grade") and not has_role(cell, "solution")


def part_of(question: str) -> str:
    """The b of b_step."""
    return question.partition("_")[0]


def points_of(notebook: Mapping[str, Any]) -> dict[str, float]:
    marked = [cell for cell in notebook["cells"] if has_role(cell, "grade")]
    return {grade_id(cell): float(roles(cell)["points"]) for cell in marked}


def errors(cell: Cell) -> dict[str, str]:
    """The message of each exception that the cell showed, by the exception's name."""
    raised = [output for output in cell.get("outputs", []) if output.get("output_type") == "error"]
    return {str(output.get("ename")): str(output.get("evalue")) for output in raised}


def passed(check: Cell) -> bool:
    """A check passes if it ran and raised nothing. What it wrote to stderr does not matter."""
    return bool(check["execution_count"]) and not errors(check)


def shorten(output: Any) -> None:
    """Cut the middle from what a cell printed, raised or gave as its value."""
    data = output.get("data") or {}
    for holder, key in [(output, "text"), (output, "evalue"), (data, "text/plain")]:
        if len(text := str(holder.get(key, ""))) > 2 * _END:
            holder[key] = f"{text[:_END]}\n[left out: the middle]\n{text[-_END:]}"
    if len(str(output.get("traceback", ""))) > 2 * _END:
        output["traceback"] = [f"{output.get('ename')}: {output.get('evalue')}"]
    for kind in ("text/html", "text/markdown", "text/latex"):  # which a cut would break
        if len(re.sub(r"base64,[\w+/=]*", "", data.get(kind, ""))) > 20 * _END:
            del data[kind]


def is_untouched(cell: Cell) -> bool:
    """Whether the cell is as it was released, by the checksum that nbgrader gave it.

    This repeats nbgrader's compute_checksum, since importing that takes seconds. A test holds
    the two equal.
    """
    grade, solution = has_role(cell, "grade"), has_role(cell, "solution")
    locked = not solution and (grade or has_role(cell, "locked"))
    text = f"{cell['source']}{cell['cell_type']}{grade}{solution}{locked}{grade_id(cell)}"
    if grade:
        text += str(float(roles(cell).get("points") or 0))
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest() == roles(cell).get(
        "checksum"
    )


@lru_cache(maxsize=256)  # the folded cell is long, and is the same in every notebook
def statements(source: str) -> list[tuple[ast.stmt, str]]:
    """Each statement with its text, or none if the cell is not Python. Magics are passed over."""
    source = re.sub(r"(?m)^[%!].*", "", source)
    try:
        with _PARSING:
            body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return []
    lines = source.encode().splitlines(keepends=True)  # ast counts columns in bytes
    return [(node, _text_of(node, lines)) for node in body]


def defined_by(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _text_of(node: ast.stmt, lines: list[bytes]) -> str:
    """As ast.get_source_segment, which would split the whole cell again for each statement."""
    own = lines[node.lineno - 1 : node.end_lineno]
    own[-1] = own[-1][: node.end_col_offset]
    return b"".join(own)[node.col_offset :].decode()
