"""The folded cell, which holds an edition's data, its checks and the id of its release."""

import ast
import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from coursekit.classroom import UserError
from coursekit.classroom.cells import Cell, defined_by, grade_id, statements

SETUP = "given_setup"
_NAMESPACE = "_checks"
_STAMP = re.compile(r"(?m)^# Release ([0-9a-f]{16})\n")

Constants = dict[str, Any]  # training_data, s and TEST_POINTS, as far as a notebook sets them


def filled(source: str, constants: Constants, checks: str) -> str:
    """The source's cell, with these in place of its own statements for them."""
    rows = " ".join(f"[{a!r},{b!r},{c:g}]," for a, b, c in constants["training_data"])
    data = textwrap.fill(rows, 96, initial_indent="    ", subsequent_indent="    ")
    points = repr(constants["TEST_POINTS"]).replace("'", '"')
    new = {
        "training_data": f"training_data = np.array([\n{data}\n])",
        "s": f"s = {constants['s']!r}",
        "TEST_POINTS": f"TEST_POINTS = {points}",
        "SelfCheck": (
            "# The checks have their own namespace, where no name of yours can upset them.\n"
            f"{_NAMESPACE} = {{'__name__': 'selfcheck'}}\nexec(r'''\n{checks}''', {_NAMESPACE})\n"
            f"SelfCheck = {_NAMESPACE}['SelfCheck']"
        ),
    }
    lines = source.split("\n")
    for node, _ in reversed(statements(source)):
        names = (
            {a.name for a in node.names} if isinstance(node, ast.ImportFrom) else defined_by(node)
        )
        for name in names & new.keys():
            lines[node.lineno - 1 : node.end_lineno] = [new.pop(name)]
    if new:
        raise UserError(
            f"edition.ipynb: the cell {SETUP} must keep its line that sets {[*new][0]}."
        )
    return "\n".join(lines)


def find(notebook: Mapping[str, Any]) -> Cell | None:
    return next((cell for cell in notebook["cells"] if grade_id(cell) == SETUP), None)


def is_checks(node: ast.stmt) -> bool:
    """Whether this is one of the statements that load the checks."""
    return any(isinstance(name, ast.Name) and name.id == _NAMESPACE for name in ast.walk(node))


def checks_of(notebook: Mapping[str, Any]) -> str | None:
    """The text of the checks that an edition holds."""
    cell = find(notebook)
    for node, _ in statements(cell["source"] if cell else ""):
        match node:
            case ast.Expr(ast.Call(args=[ast.Constant(str(text)), _])) if is_checks(node):
                return text.removeprefix("\n")
    return None


def constants_of(notebook: Mapping[str, Any]) -> Constants:
    """The data, s and test points that a notebook sets where it makes its checks or its loss."""
    found: Constants = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] != "code":
            continue
        nodes = [node for node, _ in statements(cell["source"])]
        if not any(defined_by(node) & {"selfcheck", "E"} for node in nodes):
            continue
        for node in nodes:
            match node:
                case ast.Assign([ast.Name("training_data" | "s" | "TEST_POINTS" as name)], value):
                    if isinstance(value, ast.Call) and value.args:  # np.array(...)
                        value = value.args[0]
                    with suppress(ValueError, TypeError):
                        found.setdefault(name, ast.literal_eval(value))
    return found


def stamp(notebook: Any, release: str) -> None:
    """Write the id in the metadata, and in the folded cell in case an editor drops that."""
    notebook.metadata.coursekit = {"release": release}
    for cell in notebook.cells:
        if grade_id(cell) == SETUP:
            first, _, rest = cell.source.partition("\n")
            cell.source = f"{first}\n# Release {release}\n{rest}"


def unstamped(source: str) -> str:
    return _STAMP.sub("", source)


def release_of(notebook: Mapping[str, Any]) -> str:
    """The id that a notebook carries, if any."""
    for cell in notebook["cells"]:
        if found := _STAMP.search(cell["source"]):
            return found[1]
    match notebook["metadata"]:
        case {"coursekit": {"release": str(release)}}:
            return release
    return ""
