"""Whatever people do, and in whatever order, nothing typed is lost and no stale total can leave.

Seeded sequences of acts are played on a real marks folder and three markers' copies of it, and on a
plain model of what was typed. An act may also strike in the middle of a command, before any of its
reads and writes.
"""

import random
import re
import shutil
import sqlite3
import threading
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from coursekit.classroom.commands import merge
from coursekit.classroom.edition import stored
from coursekit.classroom.gradebook import columns, sheet
from coursekit.classroom.gradebook.folder import Changed, MarksFolder
from coursekit.classroom.gradebook.row import Row
from coursekit.classroom.gradebook.store import Store
from support.classes import (
    RIGHT,
    answered,
    grade,
    gradebook,
    in_browser,
    mark_all,
    read_csv,
    revised,
    run,
    save,
    write,
)

pytestmark = pytest.mark.slow
STUDENTS = ["canvas-101", "canvas-102"]
# Every resubmission changes the argument, and every revision its points. b_step is a check.
AT_FIRST = {"a_argument": "4.5", "b_step": "3", "adjustment": "", "comment_a_argument": ""}
THE_REST = 11  # points
SEEDS, ACTS = range(6), 18
MOMENTS = {"export": 30, "grade": 57, "merge": 60}  # about as many as each command has


@dataclass(frozen=True)
class Typed:
    text: str
    over: str  # what its typist saw there
    work: tuple[str, str]  # the file and the total's maximum that they saw


class Model:
    """A value stands until someone who sees it types over it. Where two stand, neither counts."""

    def __init__(self, lines):
        self.standing = {
            (line["id"], field): [Typed(text, "", work_in(line))]
            for line in lines
            for field, text in AT_FIRST.items()
        }

    def type(self, line, field, text):
        place, saw = (line["id"], field), shown_in(line, field)
        others = [typed for typed in self.standing[place] if typed.text not in saw]
        # Taking back a value that filled a gap leaves the gap to whoever else filled it.
        had_a_gap = any(not typed.over for typed in self.standing[place])
        if text or not (others and had_a_gap):
            others.append(Typed(text, line[field], work_in(line)))
        self.standing[place] = others

    def values(self, line, field):
        """Those that stand, and were typed for the work as this line has it."""
        standing = self.standing[line["id"], field]
        return {t.text for t in standing if field != "a_argument" or t.work == work_in(line)}

    def total(self, line):
        values = [self.values(line, field) for field in [*AT_FIRST][:3]]
        if any(len(one) != 1 for one in values):
            return None
        argument, step, adjustment = (one.pop() for one in values)
        if not (argument and step):
            return None
        return pytest.approx(THE_REST + float(argument) + float(step) + float(adjustment or 0))


def work_in(line):
    return line["file"], line["out_of"]


class Killed(BaseException):
    pass


class Term:
    """One marks folder, and the people who work on it."""

    def __init__(self, graded, home, seed, monkeypatch):
        self.home, self.out = home, shutil.copytree(graded, home / "marks")
        self.first_download = graded.parent / "in.zip"
        self.random, self.numbers = random.Random(seed), count(1)
        self.model = Model(self.lines().values())
        self.open_pages, self.happened = [], Counter()
        self.copies = {}  # each with what was typed in it and has not been merged
        self.filled = set()  # a cell that is emptied again may be an old sheet, which is refused
        self.strike, self.moments_left = None, 0
        steps = [(Path, "write_bytes"), (Path, "replace"), (Path, "unlink")]
        steps += [(Store, "_transaction"), (Store, "_write")]
        for owner, name in steps:
            monkeypatch.setattr(owner, name, self.after_a_moment(getattr(owner, name)))

    def play(self, only=()):
        """`only` names the acts and the strikes to draw from, if not all."""
        self.only = only
        acts = [self.type_in_the_sheet, self.type_in_the_browser] * 3 + [self.export] * 3
        acts += [self.resubmit, self.revise, self.merge, self.settle] + [self.mark_on_a_copy] * 4
        for _ in range(ACTS):
            self.one_of(acts)()
            self.check_the_upload_is_of_the_store()
        self.check_any_order_of_merging()
        for student in STUDENTS:
            self.settle(student)
        self.command("export", self.out, undisturbed=True)
        assert self.uploaded().keys() == set(STUDENTS)

    def one_of(self, acts):
        chosen = [act for act in acts if act and act.__name__ in self.only]
        return self.random.choice(chosen or acts)

    # People

    def type_in_the_sheet(self):
        self.model.type(*self.edit_the_sheet(self.out))

    def edit_the_sheet(self, out):
        (student, field), table = self.a_cell(), read_csv(out / "grades.csv")
        line = next(line for line in table if line["id"] == student)
        cell = out, line["version"], field
        text = self.a_value(field, "" if cell in self.filled else line[field])
        if not line[field]:
            self.filled.add(cell)
        write(out, [one | {field: text} if one is line else one for one in table])
        return line, field, text

    def type_in_the_browser(self):
        """On a page that may have been open for a while. `mark` never ends: it is killed."""
        student, field = self.a_cell()
        row = MarksFolder(self.out).rows()[student]
        self.open_pages.append((columns.cells_of(row), field, row.seen(field)))
        line, field, seen = self.open_pages.pop(self.random.choice([0, -1, -1]))
        if self.random.random() < 0.5:
            self.open_pages.append((line, field, seen))
        text = self.a_value(field, line[field])
        try:
            MarksFolder(self.out).enter(line["id"], field, text, seen)
            self.model.type(line, field, text)
        except Changed:  # and the page says so
            self.happened["a late save"] += 1

    def mark_on_a_copy(self):
        copy = self.home / f"copy-{self.random.randrange(3)}"
        if copy not in self.copies:
            self.command("export", self.out, undisturbed=True)
            self.copies[shutil.copytree(self.out, copy)] = []
        if self.random.random() < 0.5:
            self.copies[copy].append(self.edit_the_sheet(copy))
            return
        student, field = self.a_cell()
        saw, text = columns.cells_of(MarksFolder(copy).rows()[student]), self.a_value(field, "")
        in_browser(copy, student, **{field: text})
        self.copies[copy].append((saw, field, text))

    def settle(self, student=None):
        """With all the values before them, they type each field afresh."""
        self.command("export", self.out, undisturbed=True)
        lines = self.lines()
        line = lines[student or self.random.choice(STUDENTS)]
        for field in AT_FIRST:
            text = self.a_value(field, "")
            self.model.type(line, field, text)
            self.filled.add((self.out, line["version"], field))
            line[field] = text
        write(self.out, list(lines.values()))

    def a_cell(self):
        return self.random.choice(STUDENTS), self.random.choice(list(AT_FIRST))

    def a_value(self, field, there):
        """One that nobody else types, or else a clearing."""
        if there and self.random.random() < 0.3:
            return ""
        n = next(self.numbers)
        return f"Note {n}, é ρ?" if field.startswith("comment") else f"{1 + n / 1000:g}"

    # Commands

    def export(self):
        self.command("export", self.out)

    def resubmit(self):
        n, number = next(self.numbers), self.random.choice(STUDENTS)[-3:]
        notebook = answered(RIGHT | {"a_argument": f"Try {n}."})
        download = save(self.home / "in.zip", {f"s_{number}_{9100 + n}_a.ipynb": notebook})
        self.command("grade", download, "--out", self.out, "--jobs", 1)

    def revise(self):
        solutions = revised(self.out, a_argument=5 + next(self.numbers))
        words = "grade", self.first_download, "--out", self.out, "--from", solutions
        self.command(*words, release=stored.read(solutions / stored.FILE))

    def merge(self):
        if copies := [copy for copy in self.copies if self.random.random() < 0.7]:
            self.command("merge", self.out, *copies, checked=False)  # which may be killed
            self.merge_calmly(copies)

    def merge_calmly(self, copies):
        """The markers then go on in their copies, from a fresh sheet."""
        for copy in copies:
            while self.copies[copy]:
                self.model.type(*self.copies[copy].pop(0))
        self.command("merge", self.out, *copies, undisturbed=True)
        for copy in copies:
            sheet.update(MarksFolder(copy))

    def command(self, *words, undisturbed=False, release=None, checked=True):
        """With a fresh gradebook, in which the assignment has the release's points."""
        points = sum((release or MarksFolder(self.out).release).newest.points.values())
        if words[0] != "merge":
            words += "--roster", gradebook(self.home, "101", "102", points=points)
        strikes = [None, self.kill, self.kill, self.type_in_the_sheet, self.type_in_the_browser]
        self.strike = None if undisturbed else self.one_of(strikes)
        self.moments_left = self.random.randrange(MOMENTS[words[0]])
        with suppress(Killed):
            assert run(*words) == 0
            self.strike = None
            if checked:
                self.check_against_the_model()

    def kill(self):
        raise Killed

    def after_a_moment(self, step):
        def watched(subject, *arguments, **options):
            if self.strike and is_a_new_step(step.__name__, subject) and self.can_strike(arguments):
                self.moments_left -= 1
                if self.moments_left < 0:
                    strike, self.strike = self.strike, None
                    self.happened[strike.__name__] += 1
                    strike()
            return step(subject, *arguments, **options)

        return watched

    def can_strike(self, arguments):
        if self.strike == self.type_in_the_sheet:
            # No system call replaces a file only if it is unchanged. The last look is just before.
            return arguments != (self.out / "grades.csv",)
        if self.strike == self.type_in_the_browser:  # it would wait for a transaction to end
            with closing(sqlite3.connect(MarksFolder(self.out).store.path, timeout=0)) as database:
                try:
                    database.execute("BEGIN EXCLUSIVE")
                except sqlite3.OperationalError:
                    return False
        return True

    # What must hold

    def check_the_upload_is_of_the_store(self):
        rows = MarksFolder(self.out).rows()
        for student, total in self.uploaded().items():
            assert rows[student].ready and total == pytest.approx(rows[student].total)

    def check_any_order_of_merging(self):
        """All at once, against one by one in another order and with repeats."""
        if not self.copies:
            self.mark_on_a_copy()
        self.command("export", self.out, undisturbed=True)
        twin, copies = shutil.copytree(self.out, self.home / "twin"), list(self.copies)
        for copy in copies[::-1] + copies[-1:]:
            assert run("merge", twin, copy) == 0
        self.merge_calmly(copies)
        assert read_csv(twin / "grades.csv") == read_csv(self.out / "grades.csv")
        self.happened["three copies"] += len(copies) == 3

    def check_against_the_model(self):
        uploaded, rows = self.uploaded(), MarksFolder(self.out).rows()
        for student, line in self.lines().items():
            for field in AT_FIRST:
                lost = self.model.values(line, field) - shown_in(line, field)
                assert lost <= ({""} if field.startswith("comment") else set())
                ever = [entry.value for entry in rows[student].history(field)]
                for typed in self.model.standing[student, field]:
                    assert typed.text in {"", line[field], *ever}
            clashes = any(" or " in line[field] for field in AT_FIRST)
            self.happened["a clash"] += clashes
            assert uploaded.get(student) == (None if clashes else self.model.total(line))

    def lines(self):
        return {line["id"]: line for line in read_csv(self.out / "grades.csv")}

    def uploaded(self):
        path = self.out / "upload" / "canvas.csv"
        lines = read_csv(path)[1:] if path.exists() else []
        return {f"canvas-{line['ID']}": float(list(line.values())[-1]) for line in lines}


def is_a_new_step(name, subject):
    """In the command's own thread: a transaction, a write to the store, or a change to a file."""
    if threading.current_thread() is not threading.main_thread():
        return False
    if isinstance(subject, Store):
        return name == "_write" or not subject._open
    return name != "unlink" or subject.exists()


def shown_in(line, field):
    values = re.split(" or |\n", line[field].removeprefix("'"))
    return {"" if value == "nothing" else value for value in values}


@pytest.fixture
def play(tmp_path, ran, monkeypatch):
    files = {f"s_{student[-3:]}_9000_a.ipynb": answered() for student in STUDENTS}
    assert grade(tmp_path, files) == 0
    mark_all(tmp_path / "marks")

    def one_term(seed, only=()):
        with monkeypatch.context() as patch:
            term = Term(tmp_path / "marks", tmp_path / str(seed), seed, patch)
            term.play(only)
        return term.happened

    return one_term


def test_nothing_typed_is_lost_and_no_stale_total_leaves(play):
    happened = sum(map(play, SEEDS), Counter())
    assert len(happened) == 6, happened


def _keeping_uploads(self, path, before_a_change, real=Store.__init__):
    real(self, path, lambda: None)


class _Unread:
    FILE, require_no_other_sheet = sheet.FILE, sheet.require_no_other_sheet

    def take_in(*_):
        pass


# Each with the acts that it guards against, so that no time goes on the others.
_SHEET, _BROWSER = ["export", "type_in_the_sheet"], ["export", "type_in_the_browser"]
BREAKS = {
    "a change leaves the upload": (Store, "__init__", _keeping_uploads, _BROWSER),
    "the sheet is replaced unseen": (sheet, "_require_as_read", lambda *_: None, _SHEET),
    "export does not look again": (sheet, "is_as_written", lambda _: True, _SHEET),
    "an edit always wins": (Row, "standing", lambda row, field: row.history(field)[-1:], ()),
    "a copy's sheet goes unread": (merge, "sheet", _Unread, ["mark_on_a_copy"]),
    "a mark outlives its answer": (Row, "answer", lambda *_: "", ["resubmit"]),
    "a late save is taken": (Row, "seen", lambda *_: "", _BROWSER),
}


@pytest.mark.parametrize("fault", BREAKS)
def test_each_safeguard_is_needed(play, monkeypatch, fault):
    *breakage, acts = BREAKS[fault]
    monkeypatch.setattr(*breakage)
    with pytest.raises(AssertionError):
        for seed in range(20):
            play(seed, acts)
