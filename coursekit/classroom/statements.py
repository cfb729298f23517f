"""A code cell, statement by statement."""

import ast
import re
from threading import Lock

# Students are graded in threads, and in Python 3.11 two that parse at once can raise a SystemError.
_PARSING = Lock()


def statements(source: str) -> list[tuple[ast.stmt, str]]:
    """Each statement with its text, or none if the cell is not Python. Magics are passed over."""
    source = re.sub(r"(?m)^[%!].*", "", source)
    try:
        with _PARSING:
            body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return []
    return [(node, ast.get_source_segment(source, node) or "") for node in body]


def defined_by(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
