"""Every stable name imports, and takes the arguments that it did. `...` is any default."""

import ast
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from coursekit.shipped import NOTEBOOKS

ROOT = Path(__file__).parents[1]
PINNED = (ROOT / "tests" / "released" / "names.txt").read_text(encoding="utf-8").splitlines()


def still_takes(function, arguments):
    old = inspect.signature(eval(f"lambda {arguments}: None")).parameters.values()
    new = dict(inspect.signature(function).parameters)
    order = list(new)
    for n, was in enumerate(old):
        now = new.pop(was.name, None)
        if now is None or (was.kind != was.KEYWORD_ONLY and order.index(was.name) != n):
            return False
        if now.kind not in (was.kind, was.POSITIONAL_OR_KEYWORD):
            return False
        if was.default is not was.empty and (
            now.default is now.empty or was.default not in (..., now.default)
        ):
            return False
    return all(p.default is not p.empty or p.kind == p.VAR_KEYWORD for p in new.values())


def find(name):
    """What a pinned name stands for. A dataclass's field may have no value until it is made."""
    owner, _, attribute = name.rpartition(".")
    if ":" in owner:
        fields = getattr(pkgutil.resolve_name(owner), "__dataclass_fields__", {})
        if attribute in fields:
            return fields[attribute]
    return pkgutil.resolve_name(name)


@pytest.mark.parametrize("line", PINNED, ids=lambda line: line.partition("(")[0])
def test_pinned(line):
    name, bracket, arguments = line.partition("(")
    found = find(name)
    if bracket:
        assert still_takes(found, arguments[:-1])
    else:
        assert not inspect.isfunction(found), "a function is pinned with its arguments"


def test_a_break_would_be_noticed():
    assert still_takes(lambda a, b=1, c=2: None, "a, b=1")
    for broken in ["b, a=1", "a, b=2", "a, b", "a, *, b=1", "a, c=1", "a, b=1, *, c"]:
        assert not still_takes(eval(f"lambda {broken}: None"), "a, b=1")


def test_every_documented_call_is_pinned():
    manual = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    documented = re.findall(r"(?m)^\| `([\w.]+)\.(\w+)\(", manual)
    pinned = {line.partition("(")[0] for line in PINNED}
    assert len(documented) >= 10 and {f"{module}:{name}" for module, name in documented} <= pinned


def test_every_documented_attribute_is_pinned():
    manual = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"`\.(\w+)", manual))
    pinned = set(re.findall(r":\w+\.(\w+)", "\n".join(PINNED)))
    assert "log_evidence" in documented and documented <= pinned


def used_by(path):
    """Each of our names that a notebook uses, as module:name, with the keywords that it passes."""
    code = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    nodes, ours = list(ast.walk(ast.parse("\n".join(code)))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            ours |= {alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            ours |= {alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    for node in nodes:
        first, dot, rest = ast.unparse(getattr(node, "func", node)).partition(".")
        dotted = f"{ours.get(first)}{dot}{rest}"
        if re.fullmatch(r"(helpers|coursekit)(\.\w+)+", dotted):
            module, _, name = dotted.rpartition(".")
            owner, found = map(pkgutil.resolve_name, (module, dotted))
            if inspect.ismodule(owner) and not inspect.ismodule(found):
                yield f"{module}:{name}", {word.arg for word in getattr(node, "keywords", [])}


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_all_that_a_notebook_uses_is_pinned(path):
    """Students keep copies, so a name or keyword that a notebook uses is a promise."""
    pinned = dict(line.partition("(")[::2] for line in PINNED)
    used, unpinned = list(used_by(path)), set()
    for name, keywords in used:
        if name not in pinned:
            unpinned.add(name)
        elif "**" not in pinned[name]:
            known = {None, *re.findall(r"\w+", pinned[name])}  # None stands for **options
            unpinned |= {f"{name}({keyword}=)" for keyword in keywords - known}
    assert used and not unpinned


def test_helpers_imports_nothing_of_coursekit():
    script = "import sys, helpers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "_helpers.fast" in loaded and "coursekit" not in loaded
