"""The classroom's shape, and its version."""

import re
from importlib.metadata import version

import pytest

from coursekit.classroom.cli import main
from coursekit.classroom.installed import PROJECT
from support import ROOT

FLOW = ["edition", "submissions", "autograde", "gradebook", "marking", "export", "migrate"]


def rooms_imported_by(room):
    texts = [
        p.read_text(encoding="utf-8") for p in (ROOT / "coursekit/classroom" / room).glob("*.py")
    ]
    found = re.findall(r"from coursekit\.classroom(?:\.(\w+)| import ([\w, ]+))", "\n".join(texts))
    return set(re.findall(r"\w+", str(found))) & set(FLOW)


def test_no_room_imports_a_later_one():
    for n, room in enumerate(FLOW):
        assert rooms_imported_by(room) <= set(FLOW[: n + 1])
    assert rooms_imported_by("gradebook") >= {"edition", "submissions"}


def test_what_all_the_rooms_use_imports_none_of_them():
    assert not rooms_imported_by(".") | rooms_imported_by("paper") | rooms_imported_by("templates")
    assert "migrate" in rooms_imported_by("commands")


def test_the_command_gives_its_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"coursekit {version(PROJECT)}\n"
