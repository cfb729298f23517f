"""Every stable name imports, and takes the arguments that it did. `...` is any default."""

import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("line", PINNED, ids=lambda line: line.partition("(")[0])
def test_pinned(line):
    name, bracket, arguments = line.partition("(")
    found = pkgutil.resolve_name(name)
    assert not bracket or still_takes(found, arguments[:-1])


def test_a_break_would_be_noticed():
    assert still_takes(lambda a, b=1, c=2: None, "a, b=1")
    for broken in ["b, a=1", "a, b=2", "a, b", "a, *, b=1", "a, c=1", "a, b=1, *, c"]:
        assert not still_takes(eval(f"lambda {broken}: None"), "a, b=1")


def test_every_documented_call_is_pinned():
    manual = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    documented = re.findall(r"(?m)^\| `([\w.]+)\.(\w+)\(", manual)
    pinned = {line.partition("(")[0] for line in PINNED}
    assert len(documented) >= 10 and {f"{module}:{name}" for module, name in documented} <= pinned


def test_helpers_imports_nothing_of_coursekit():
    script = "import sys, helpers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "_helpers.fast" in loaded and "coursekit" not in loaded
