"""Whose each row is. The system or the roster says so, and where they do not, a person must."""

from collections import defaultdict

from coursekit.classroom import listed
from coursekit.classroom.gradebook.roster import Person, Roster, is_test_student, spellings, words
from coursekit.classroom.gradebook.row import BELONGS_TO, NOBODY, Row
from coursekit.classroom.submissions import names
from coursekit.classroom.submissions.submission import Submission

_SAY_WHOSE = "say whose it is under belongs_to"


def in_downloads(rows: list[Row]) -> list[Person]:
    """Those whom a learning system has named."""
    known = [_person(row.submission) for row in rows if row.submission.system]
    return list({person.key: person for person in known}.values())


def find(row: Row, roster: Roster | None, known: list[Person]) -> tuple[list[Person], str]:
    """The row's owners, or else why they are not known."""
    if row.clash(BELONGS_TO):
        return [], f"{BELONGS_TO}: different owners were typed, so choose {row.belongs_to}"
    if row.belongs_to:
        return _as_declared(row, roster, known)
    return _as_received(row.submission, roster)


def hold_rivals(rows: list[Row], known: list[Person]) -> None:
    """One person, one mark. Partners who each handed in may share it, if the totals agree."""
    claims = defaultdict(list)
    for row in rows:
        for person in row.owners:
            claims[person.key].append((person, row))
            if not person.id:  # a mailed file may be from someone who is in a download too
                for other in {other for other in known if _is_called(other, person.name)}:
                    claims[other.key].append((person, row))
    agreed = {
        key
        for key, claim in claims.items()
        if all(row.belongs_to and row.ready for _, row in claim)
        and len({row.total for _, row in claim}) == 1
    }
    for key, claim in claims.items():
        for person, row in claim if len(claim) > 1 else []:
            row.has_rivals = True
            if key in agreed:
                continue
            others = listed([other.submission.id for _, other in claim if other is not row])
            remedy = "or else say whose each is"
            if all(other.belongs_to for _, other in claim):
                remedy = "or else give both the same total"
            row.held_back.append(
                f"{person.name} also has the row {others}. Under belongs_to, type {NOBODY} in a "
                f"row that should not count, {remedy}"
            )


def _person(submission: Submission) -> Person:
    return Person(submission.name, submission.system, submission.system_id)


def _as_received(submission: Submission, roster: Roster | None) -> tuple[list[Person], str]:
    """Whom the system or the roster says that a row is, or else the doubt."""
    name, system = submission.name, submission.system
    if system == names.ANONYMOUS:
        return [], f"Canvas does not say whose it is: enter it in SpeedGrader, or {_SAY_WHOSE}"
    if system == names.CANVAS and is_test_student(name):
        return [], f"it is from Canvas's test student, so type {NOBODY} under belongs_to"
    if words(name)[:2] == ["default", "group"]:
        return [], f"Moodle's default group is everyone who is in no group, so {_SAY_WHOSE}"
    if roster is None:
        if not system and names.is_nameless(name):
            return [], f"its file has no name of its own, so {_SAY_WHOSE}"
        if not system and not submission.is_graded:
            return [], f"it came with no notebook that could be graded, so {_SAY_WHOSE}"
        return [_person(submission)], ""

    if system and system == roster.system:
        found = roster.behind(name, submission.system_id)
        if len(found) > 1 and system == names.MOODLE:  # a group
            return found, ""
    else:
        found = roster.named_in(name)
    if len(found) > 1:
        return [], f"it may be {listed([*map(str, found)])}, so {_SAY_WHOSE}"
    if not found:
        return [], f"it matches nobody on the roster, so {_SAY_WHOSE}"
    return found, ""


def _as_declared(row: Row, roster: Roster | None, known: list[Person]) -> tuple[list[Person], str]:
    """Each name or ID under belongs_to: on the roster, or else among the downloads' students."""
    owners, has_ids = [], row.submission.system in (names.CANVAS, names.MOODLE)
    for entry in filter(None, map(str.strip, row.belongs_to.replace("\n", ";").split(";"))):
        found = [person for person in (roster.lines if roster else known) if _means(entry, person)]
        if len(found) > 1:
            return [], f"{entry} may be {listed([*map(str, found)])}, so give the ID"
        if not found and roster:
            return [], f"{entry} is not on the roster (put ; between people)"
        if not found and (entry.isdecimal() or has_ids):
            return [], f"{entry} is in no download, so add --roster (and put ; between people)"
        owners += found or [Person(entry)]
    return list(dict.fromkeys(owners)), "" if owners else _SAY_WHOSE


def _means(entry: str, person: Person) -> bool:
    return entry == person.id or _is_called(person, entry) or words(entry) == words(str(person))


def _is_called(person: Person, name: str) -> bool:
    """Canvas runs a name together, surname first."""
    return bool(spellings(name) & spellings(person.name))
