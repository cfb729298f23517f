"""Who is in the class: Canvas's gradebook, Moodle's grading worksheet, or a list of names."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coursekit._data import files
from coursekit._data.cells import number
from coursekit.classroom import UserError
from coursekit.classroom.gradebook import tables
from coursekit.classroom.submissions.names import CANVAS, MOODLE, participant

_NAME_COLUMNS = ("name", "names", "full name", "student", "students", "student name")
_FIRST_NAMES, _LAST_NAMES = (
    ("first name", "given name", "name"),
    ("last name", "surname", "family name"),
)
_NUMBERED = re.compile(r"(?s)(.*?)\s*\((\d+)\)")  # as Canvas heads an assignment's column
_ID = re.compile(r"(?i)(?:participant\s*)?(\d+)(?:[.,]00?)?")  # a spreadsheet may write 101.0
_ENTITY = re.compile("(amp|lt|gt|quot);")  # what a Moodle download leaves of a group's &, < or >
_AS_IS = "Download the file again, and give it as it is."


@dataclass(frozen=True)
class Person:
    name: str
    system: str = ""
    id: str = ""

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for two mentions of one person."""
        return (self.system, self.id) if self.id else ("", *sorted(words(self.name)))

    def __str__(self) -> str:
        is_plain = not self.id or self.name == participant(self.id)
        return self.name if is_plain else f"{self.name} ({self.id})"


@dataclass
class Roster:
    system: str  # empty for a list of names
    header: list[str] = field(default_factory=list)
    lines: dict[Person, list[str]] = field(default_factory=dict)  # each one's own row
    points_possible: list[str] = field(default_factory=list)  # Canvas's row of that name
    times: dict[Person, float] = field(default_factory=dict)  # when Moodle had their submission
    unreadable_time: str = ""

    def column(self, *names: str) -> int | None:
        return next((n for n, name in enumerate(self.header) if name.lower() in names), None)

    def cell(self, person: Person, column: str) -> str:
        n = self.column(column)
        return "" if n is None else self.lines[person][n]

    def columns_for(self, title: str) -> list[int]:
        """The columns of Canvas's assignments that have this title."""
        numbered = enumerate(map(_NUMBERED.fullmatch, self.header))
        return [n for n, heading in numbered if heading and words(heading[1]) == words(title)]

    def behind(self, name: str, number: str) -> list[Person]:
        """Whom a name and a number in this system's download stand for.

        In Moodle a group's number looks just like a participant's, so the name must fit too.
        Earlier Moodles give each member a folder, with the group's name before their own.
        """
        found = self._index.get(("id", number), [])
        if self.system == CANVAS or name == participant(number):
            return found
        name = _ENTITY.sub("", name)
        if members := self._index.get(("group", "".join(words(name)))):
            return members if len({self.cell(one, "group") for one in members}) == 1 else []
        if self.column("full name", "group") is None:  # blind, and the names have been revealed
            return found
        called = {one: (one.name, f"{self.cell(one, 'group')} {one.name}") for one in found}
        return [one for one in found if any(_alike(text, name) for text in called[one])]

    def handed_in(self, name: str, number: str) -> float:
        """When Moodle last had something from those `behind` these, in its own zone. 0 if never."""
        return max((self.times.get(one, 0) for one in self.behind(name, number)), default=0)

    def would_skip(self, person: Person, total: float, out_of: float, title: str) -> str:
        """Why the system would not take this total for this person, or nothing."""
        if self.system == CANVAS:
            there = {self.lines[person][n].upper() for n in self.columns_for(title)}
            if "N/A" in there:
                return f"Canvas has not assigned this to {person.name}, and would skip the total"
            if "EX" in there:
                return f"Canvas has {person.name} as excused, which an upload would undo"
        if self.system != MOODLE or number(self.cell(person, "grade")) == round(total, 2):
            return ""
        if self.cell(person, "grade can be changed").lower() == "no":
            return f"Moodle has locked the grade of {person.name}, and would skip the total"
        if round(total, 9) > out_of:
            return f"Moodle would skip {total:g}, which is over {out_of:g}, so lower the adjustment"
        if total == 0:
            return f"some Moodles skip a total of 0, so type it in Moodle for {person.name}"
        return ""

    def named_in(self, text: str) -> list[Person]:
        """Those whose whole name is in this text, surname first or last, with or without gaps."""
        found = words(text)
        runs = {"".join(found[i:j]) for j in range(len(found) + 1) for i in range(j)}
        named = [person for run in sorted(runs) for person in self._index.get(("name", run), [])]
        # A name of one word must be all of the text.
        named = [one for one in named if words(one.name)[1:] or _alike(one.name, text)]
        return sorted(set(named), key=lambda one: (one.name, one.id))

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[Person]]:
        index = defaultdict(list)
        for person in self.lines:
            keys = [("id", person.id), *(("name", text) for text in spellings(person.name))]
            if group := self.cell(person, "group"):
                keys.append(("group", "".join(words(group))))
            for key in keys:
                index[key].append(person)
        return index


def words(text: str) -> list[str]:
    """Its words and numbers, whatever their case and accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(c for c in letters if not unicodedata.category(c).startswith("M"))
    return re.findall(r"\d+|[^\W\d_]+", bare)


def spellings(name: str) -> set[str]:
    """The name without gaps, starting from each of its words."""
    parts = words(name)
    return {"".join(parts[n:] + parts[:n]) for n in range(len(parts))}


def is_test_student(name: str) -> bool:
    """Canvas's Student View makes one, who is in its gradebook and its downloads."""
    return _alike(name, "Student, Test") or _alike(name, "Test Student")


def _alike(name: str, other: str) -> bool:
    """A download leaves out of a name whatever a file's name cannot hold."""
    return "".join(words(name)) == "".join(words(other))


def read_roster(path: Path) -> Roster:
    if not path.is_file():
        raise UserError(f"there is no roster {path}.")
    roster = parse(tables.content_of(path), str(path))
    if time := roster.unreadable_time:  # not in `parse`: one that is stored must always open
        raise UserError(f"{path}: `{time:.60}` is not a date in English. {_AS_IS}")
    return roster


def parse(content: bytes, name: str) -> Roster:
    """The roster in a text file or a workbook. `name` is the file's, for messages."""
    try:
        if files.is_workbook(content):
            text = tables.to_csv(files.workbook_rows(content))
        else:
            text = files.decode(content)
        if lines := tables.from_header(text, _is_canvas_header):
            roster = _canvas([*lines.values()])
        elif lines := tables.from_header(text, lambda row: {"identifier", "grade"} <= set(row)):
            roster = _moodle([*lines.values()])
        else:
            roster = _names(text)
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None
    if not roster.lines:
        raise UserError(f"{name} names nobody.")
    return roster


def _is_canvas_header(row: list[str]) -> bool:
    """A registrar's list may have Student and ID too, but its IDs are not Canvas's."""
    named = {"student", "id"} <= set(row) or {"lastname", "firstname", "id"} <= set(row)
    return named and ("sis login id" in row or any(map(_NUMBERED.fullmatch, row)))


def _canvas(lines: list[list[str]]) -> Roster:
    roster = Roster(CANVAS, lines[0])
    for line in lines[1:]:
        cells = dict(zip(map(str.lower, roster.header), line, strict=True))
        parts = [cells.get(column) for column in ("student", "lastname", "firstname")]
        name = ", ".join(filter(None, parts))
        if name.lower() == "points possible":
            roster.points_possible = line
        elif (user := _id_in(cells["id"])) and not is_test_student(name):
            roster.lines[Person(name, CANVAS, user)] = line
    return roster


def _moodle(lines: list[list[str]]) -> Roster:
    from dateutil import parser

    roster = Roster(MOODLE, lines[0])
    for line in lines[1:]:
        cells = dict(zip(map(str.lower, roster.header), line, strict=True))
        if found := _id_in(cells["identifier"]):
            person = Person(cells.get("full name", participant(found)), MOODLE, found)
            roster.lines[person] = line
            if (time := cells.get("last modified (submission)", "")).strip("-"):
                try:
                    roster.times[person] = parser.parse(time).timestamp()
                except (ValueError, OverflowError):
                    roster.unreadable_time = time
    return roster


def _id_in(cell: str) -> str:
    """Nothing for a row that is nobody's, such as a total or Canvas's note of hidden marks."""
    if not re.search(r"\d", cell):
        return ""
    if not (found := _ID.fullmatch(cell)):
        raise ValueError(f"`{cell:.40}` is not an ID. {_AS_IS}")
    return str(int(found[1]))


def _names(text: str) -> Roster:
    def is_header(row: list[str]) -> bool:
        both = set(row) & {*_FIRST_NAMES} and set(row) & {*_LAST_NAMES}
        return bool(both or set(row) & {*_NAME_COLUMNS})

    lines = [*tables.from_header(text, is_header).values()]
    if lines and sum(map(bool, lines[0])) > 1:
        table = Roster("", lines[0])
        first, last = table.column(*_FIRST_NAMES), table.column(*_LAST_NAMES)
        both = first is not None and last is not None
        columns = [first, last] if both else [table.column(*_NAME_COLUMNS)]
        names = [" ".join(line[n or 0] for n in columns).strip() for line in lines[1:]]
    else:  # a comma is then part of a name
        rows = tables.lines_of(text, "\t").values()
        names = [" ".join(row).strip(" ,;") for row in rows]
        if lines:
            names = names[len(rows) - len(lines) + 1 :]
        if odd := [name for name in names if re.search(r"[;@]|,.*,.*,", name)]:
            raise ValueError(
                "it is not Canvas's gradebook export, nor Moodle's grading worksheet in "
                f"English, and `{odd[0]:.60}` is not a name. Head the column of names with Name."
            )
    people = [Person(name) for name in names if words(name)]
    counts = Counter(person.key for person in people)
    if twice := [person.name for person in people if counts[person.key] > 1]:
        raise ValueError(f"it has {twice[0]} twice. Add a word or a number that tells them apart.")
    return Roster("", ["Name"], {person: [person.name] for person in people})
