"""A submission with its marks. Whether a typed mark counts is worked out here, at each reading."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from uuid import uuid4

from coursekit._data.cells import number
from coursekit.classroom import digest, file_stem
from coursekit.classroom.cells import part_of
from coursekit.classroom.edition.stored import Revision
from coursekit.classroom.gradebook.roster import Person
from coursekit.classroom.gradebook.store import Entry
from coursekit.classroom.submissions.submission import Submission

# A field is a question's points, one of these, or a column of the instructor's own.
ADJUSTMENT, BELONGS_TO = "adjustment", "belongs_to"
COMMENT = "comment_"  # and the question
FLAG = "flag"  # a marker's note to self; the sheet has it as a column of theirs
NOBODY = "nobody"  # under belongs_to, this sets a row aside


@dataclass(frozen=True)
class Mark:
    points: float | None  # None while it waits for a person
    out_of: float
    automatic: bool
    checked: float | None  # what the check gave, or 0 for a blank notebook
    why_waiting: str = ""  # empty if it is merely unmarked
    typed: str = ""  # what a person entered, counted or not


@dataclass
class Row:
    submission: Submission
    revision: Revision  # the newest, whose points hold for everyone
    entries: dict[str, list[Entry]] = field(default_factory=dict)  # by field, as they came

    owners: list[Person] = field(default_factory=list)  # this and the rest are found by the gate
    joined: list["Row"] = field(default_factory=list)  # its owners' files that came on their own
    has_joined: bool = False  # it is one of those
    has_rivals: bool = False  # an owner has another row
    held_back: list[str] = field(default_factory=list)  # why, other than for unmarked answers
    same_as: dict[str, list[str]] = field(default_factory=dict)  # names, by question

    # What has been typed

    def history(self, field: str) -> list[Entry]:
        return self.entries.get(field, [])

    def standing(self, field: str) -> list[Entry]:
        """The entries that nobody has typed over. Typists who did not see each other leave two."""
        replaced = {key for entry in self.history(field) for key in entry.replaces.split()}
        found = [entry for entry in self.history(field) if entry.key not in replaced]
        return sorted(found, key=lambda entry: (entry.value, entry.key))

    def clash(self, field: str) -> list[Entry]:
        """The different values that stand, where only one can count and a person must choose."""
        found = self._different(field)
        return found if len(found) > 1 and field in self.decisive else []

    def value(self, field: str) -> str:
        """A clash reads as `3 or 4`, which is no number. Two texts are both kept."""
        if clash := self.clash(field):
            return " or ".join(entry.value or "nothing" for entry in clash)
        lines: list[str] = []
        for entry in filter(lambda entry: entry.value, self._different(field)):
            lines += [line for line in entry.value.split("\n") if line not in lines]
        return ("; " if field == FLAG else "\n").join(lines)

    @property
    def decisive(self) -> list[str]:
        """The fields that bear on who gets what mark."""
        return [BELONGS_TO, *self.revision.points, ADJUSTMENT]

    def answer(self, field: str) -> str:
        """A digest of the work that a value typed now would be for."""
        question, own = field.removeprefix(COMMENT), self.submission
        cell = question
        if question not in self.revision.points:
            if question not in self.revision.comment_cells:
                return own.notebook_digest
            cell = self.revision.comment_cells[question]
        others = [row.submission for row in self.joined]
        joined = sorted((other.files, other.result.beside_digest) for other in others)
        work = own.result.answer_digests.get(cell), own.result.beside_digest
        return digest(*work, own.unreadable_arrivals, joined)

    def entry(self, field: str, value: str, where: str, occasion: str = "") -> Entry:
        """This value, as typed over all that stands, for the work and the points as they are now.

        What copies of the folder enter on the same `occasion` is one entry.
        """
        key = digest(self.submission.id, field, value, occasion or uuid4())
        work = self.answer(field), self.revision.points.get(field)
        now, over = datetime.now(UTC).isoformat(), " ".join(e.key for e in self.standing(field))
        return Entry(self.submission.id, field, value, *work, where, now, key, over)

    def take(self, entry: Entry) -> None:
        self.entries.setdefault(entry.field, []).append(entry)
        vars(self).pop("marks", None)

    def is_current(self, field: str) -> bool:
        """Whether the field was typed, or cleared, for the work and points as they are."""
        return any(map(self._holds, self.standing(field)))

    def seen(self, field: str) -> str:
        """What an editor shows of a field, by which its save is known to be in time."""
        work = digest(self.answer(field), self.revision.points.get(field))
        return f"{work}-{digest(self.value(field), self.is_current(field))}"

    @property
    def comments(self) -> dict[str, str]:
        return {name: self.value(COMMENT + name) for name in self.revision.comment_cells}

    @property
    def adjustment(self) -> str:
        return self.value(ADJUSTMENT)

    @property
    def belongs_to(self) -> str:
        """A row that was set aside counts again once it has another notebook."""
        text = self.value(BELONGS_TO)
        return "" if text.casefold() == NOBODY and not self.is_current(BELONGS_TO) else text

    # What follows from it

    @cached_property
    def marks(self) -> dict[str, Mark]:
        return {question: self._mark(question) for question in self.revision.points}

    @property
    def parts(self) -> list[str]:
        return sorted({part_of(name) for name in self.marks})

    def of(self, part: str = "") -> dict[str, Mark]:
        return {name: mark for name, mark in self.marks.items() if part in ("", part_of(name))}

    def out_of(self, part: str = "") -> float:
        return sum(mark.out_of for mark in self.of(part).values())

    def automatic(self, part: str = "") -> float | None:
        return _sum([mark.checked for mark in self.of(part).values() if mark.automatic])

    def marked(self, part: str = "") -> float | None:
        return _sum([mark.points for mark in self.of(part).values()])

    @property
    def total(self) -> float | None:
        marked, change = self.marked(), number(self.adjustment or "0")
        return None if marked is None or change is None else max(0.0, round(marked + change, 9))

    @property
    def set_aside(self) -> bool:
        return self.has_joined or self.belongs_to.casefold() == NOBODY

    @property
    def ready(self) -> bool:
        """To be uploaded."""
        has_a_total = self.total is not None and not self.set_aside
        return has_a_total and bool(self.owners) and not self.held_back

    @property
    def name(self) -> str:
        """As a page is headed: the owners, if they are known."""
        return " and ".join(person.name for person in self.owners) or self.submission.name

    @property
    def feedback_page(self) -> str:
        """From the marks folder."""
        stem, key = file_stem(self.name), self.submission.id
        return f"feedback/{key}.html" if stem in key else f"feedback/{stem}-{key}.html"

    def _holds(self, entry: Entry) -> bool:
        out_of = self.revision.points.get(entry.field)
        same_points = entry.out_of == out_of or number(entry.value) == 0
        return same_points and entry.answer == self.answer(entry.field)

    def _different(self, field: str) -> list[Entry]:
        """Points for the work as it is outdo any that were typed for other work."""
        found = self.standing(field)
        if len(found) > 1 and field in self.revision.points:
            found = list(filter(self._holds, found)) or found[-1:]
        return list({shown(number(entry.value)) or entry.value: entry for entry in found}.values())

    def _mark(self, question: str) -> Mark:
        out_of, typed = self.revision.points[question], self.value(question)
        automatic = question not in self.revision.guides
        result = self.submission.result
        checked = result.earned(question, out_of)
        why = result.why_waiting.get(question, "") if checked is None else ""
        is_blank = checked is not None and not (automatic and result.answer_digests)
        if is_blank and (self.joined or result.beside or self.submission.file_problems):
            checked, why = None, "it is blank, but the answer may be in another file that came"

        points = checked
        if typed:
            why = self._why_not_counted(question)
            points = None if why else number(typed)
        elif checked is not None and self.is_current(question):
            points, why = None, f"it was cleared, and the check gave {checked:g}"
        return Mark(points, out_of, automatic, checked, why, typed)

    def _why_not_counted(self, question: str) -> str:
        if self.clash(question):
            return f"different points were typed, so choose {self.value(question)}"
        entry, out_of = self._different(question)[0], self.revision.points[question]
        points = number(entry.value)
        if entry.answer != self.answer(question):
            return f"{entry.value} was typed for an earlier submission"
        if not self.is_current(question):
            return f"{entry.value} was typed when it was out of {shown(entry.out_of)}"
        if points is None:
            return f"{entry.value} is not a number"
        if not 0 <= round(points, 9) <= out_of:
            return f"{points:g} is outside 0 to {out_of:g}"
        return ""


def shown(points: float | None) -> str:
    return "" if points is None else f"{points:g}"


def _sum(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known), 9) if known and len(known) == len(values) else None
