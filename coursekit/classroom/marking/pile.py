"""The class in the order of marking, which tells nobody's name."""

from bisect import bisect, bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import urlencode

from coursekit.classroom import digest
from coursekit.classroom.gradebook.row import BELONGS_TO, COMMENT, Row, shown

CLASH = "clash"
STEPS = ("next", "previous", "next-waiting", "next-clash", "next-failed", "previous-failed")


@dataclass
class Remark:
    """A line of comment, and the points of each answer that has it."""

    text: str
    points: dict[str, float | None] = field(default_factory=dict)  # by the row's key

    @property
    def given_with(self) -> str:
        known = {points for points in set(self.points.values()) if points is not None}
        return " to ".join(map(shown, sorted({min(known), max(known)}))) if known else ""


class Pile:
    """It keeps its counts up to date, so that no request has to go through the whole class."""

    def __init__(self, rows: dict[str, Row]) -> None:
        self.source = rows
        self.by_key = {key_of(row): row for row in sorted(rows.values(), key=key_of)}
        self.rows = [row for row in self.by_key.values() if not row.set_aside]
        self._keys = list(self.by_key)
        self._queues: dict[str, list[str]] = defaultdict(list)  # of keys, in order
        self._remarks: dict[str, dict[str, Remark]] = defaultdict(dict)  # by question and text
        for row in self.rows:
            self._queue(row)
        comments = [(row, name) for row in self.rows for name in row.comments if row.comments[name]]
        for row, name in sorted(comments, key=lambda c: c[0].history(COMMENT + c[1])[-1].when):
            self._list_remarks(row, name)

    def update(self, row: Row) -> None:
        """After a save that changed only this row."""
        if not row.set_aside:
            self._queue(row)
            for question in row.comments:
                self._list_remarks(row, question)

    def number(self, row: Row) -> int:
        return bisect(self._keys, key_of(row))

    def queue(self, name: str) -> list[str]:
        """The keys of the rows that wait for a field, or that are in one of the other queues."""
        return self._queues[name]

    def step(self, row: Row, field: str, step: str) -> tuple[Row, str] | None:
        """Where one of STEPS leads. Only the search for what waits goes round to the start."""
        way, _, kind = step.partition("-")
        keys, own = self.queue(field if kind == "waiting" else kind or "all"), key_of(row)
        if kind == CLASH and (later := clashes(row, after=field)):
            return row, later[0]
        n = bisect(keys, own) if way == "next" else bisect_left(keys, own) - 1
        if kind == "waiting" and n == len(keys):
            n = 0
        if not 0 <= n < len(keys) or keys[n] == own:
            return None
        ahead = self.by_key[keys[n]]
        return ahead, clashes(ahead)[0] if kind == CLASH else field

    def remarks(self, question: str) -> list[Remark]:
        """In the order in which they were first given, so that each keeps its place."""
        return [remark for remark in self._remarks[question].values() if remark.points]

    def _queue(self, row: Row) -> None:
        queues = {field: waits(row, field) for field in row.decisive}
        queues |= {"all": True, "failed": _fails_a_check(row), CLASH: bool(clashes(row))}
        for name, belongs in queues.items():
            keys, own = self._queues[name], key_of(row)
            keys[bisect_left(keys, own) : bisect(keys, own)] = [own] if belongs else []

    def _list_remarks(self, row: Row, question: str) -> None:
        remarks, mark = self._remarks[question], row.marks.get(question)
        for entry in row.history(COMMENT + question):
            for line in remarks.keys() & map(str.strip, entry.value.splitlines()):
                remarks[line].points.pop(key_of(row), None)
        for line in filter(None, map(str.strip, row.comments[question].splitlines())):
            remark = remarks.setdefault(line, Remark(line))
            remark.points[key_of(row)] = mark.points if mark else None


def key_of(row: Row) -> str:
    return digest(row.submission.id)


def address(row: Row, question: str = "") -> str:
    return f"/submissions/{key_of(row)}?{urlencode({'at': question})}"


def waits(row: Row, field: str) -> bool:
    """For a question's points, or to be told whose it is."""
    if field == BELONGS_TO:
        return not row.owners
    return field in row.marks and row.marks[field].points is None


def clashes(row: Row, after: str = "") -> list[str]:
    """The fields for which a person must choose between two values."""
    start = row.decisive.index(after) + 1 if after in row.decisive else 0
    return list(filter(row.clash, row.decisive[start:]))


def _fails_a_check(row: Row) -> bool:
    return any(mark.automatic and mark.checked != mark.out_of for mark in row.marks.values())
