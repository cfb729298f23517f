"""The one gate before upload: whose each row is, and whether its total may leave."""

from collections import defaultdict

from coursekit._data.cells import number
from coursekit.classroom.gradebook import newer, owners
from coursekit.classroom.gradebook.roster import Person, Roster
from coursekit.classroom.gradebook.row import ADJUSTMENT, BELONGS_TO, Row
from coursekit.classroom.gradebook.store import Entry
from coursekit.classroom.submissions import names


def review(rows: list[Row], roster: Roster | None, downloads: newer.Downloads) -> None:
    """Give each row its owners, the reasons to hold it back, and its twins."""
    rows = [row for row in rows if not row.set_aside]
    known = owners.in_downloads(rows)
    for row in rows:
        row.owners, why_not = owners.find(row, roster, known)
        row.held_back = [why_not] if why_not else []
    _join_loose_files(rows)  # before any mark is looked at, since it is typed for those files too

    rows = [row for row in rows if not row.set_aside]
    if roster and roster.system == names.MOODLE:
        newer.hold(rows, roster, downloads)
    for row in rows:
        row.held_back += _about_the_marks(row) + _about_the_total(row, roster)
    owners.hold_rivals(rows, [] if roster else known)
    _find_twins(rows)


def review_alone(row: Row, entry: Entry, roster: Roster | None) -> bool:
    """Give a reviewed row one more entry. False if that may bear on others, and nothing is done."""
    if entry.field == BELONGS_TO or row.has_rivals or row.set_aside or not row.submission.is_graded:
        return False
    outdated = _about_the_marks(row) + _about_the_total(row, roster)
    row.take(entry)
    row.held_back = [reason for reason in row.held_back if reason not in outdated]
    row.held_back += _about_the_marks(row) + _about_the_total(row, roster)
    return True


def absent(rows: list[Row], roster: Roster) -> list[Person]:
    present = {person.key for row in rows for person in row.owners}
    return [person for person in roster.lines if person.key not in present]


def _join_loose_files(rows: list[Row]) -> None:
    """Files that came with no notebook, and have no marks of their own, go with their owners' work.

    If that is all there is of someone, the first of them stands for the rest.
    """
    work: dict[object, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=_is_loose):
        if _is_loose(row) and row.owners and all(person.key in work for person in row.owners):
            row.has_joined = True
            hosts = {host.submission.id: host for one in row.owners for host in work[one.key]}
            for host in hosts.values():
                host.joined.append(row)
        else:
            for person in row.owners:
                work[person.key].append(row)


def _is_loose(row: Row) -> bool:
    is_marked = any(map(row.value, [*row.revision.points, ADJUSTMENT]))
    return not row.submission.is_graded and not is_marked


def _about_the_marks(row: Row) -> list[str]:
    marks = row.marks
    reasons = [f"{name}: {mark.why_waiting}" for name, mark in marks.items() if mark.why_waiting]
    if row.clash(ADJUSTMENT):
        reasons.append(f"{ADJUSTMENT}: different ones were typed, so choose {row.adjustment}")
    elif number(row.adjustment or "0") is None:
        reasons.append("adjustment in grades.csv is not a number")
    return reasons


def _about_the_total(row: Row, roster: Roster | None) -> list[str]:
    """Why the learning system would pass over it."""
    if roster is None or (total := row.total) is None:
        return []
    out_of, title = row.out_of(), row.revision.title
    reasons = [roster.would_skip(person, total, out_of, title) for person in row.owners]
    return [reason for reason in dict.fromkeys(reasons) if reason]


def _find_twins(rows: list[Row]) -> None:
    """Written answers that are the same but for spacing and case, other than partners'."""
    alike = defaultdict(list)
    for row in rows:
        for question, text in row.submission.result.word_digests.items():
            alike[question, text].append((row, row.name, _circle(row)))
    for (question, _), group in alike.items():
        for row, _, circle in group:
            if others := [name for _, name, theirs in group if circle.isdisjoint(theirs)]:
                row.same_as[question] = others


def _circle(row: Row) -> set[object]:
    """What a row shares with its partners': an owner, or the upload of a Canvas group."""
    submission = row.submission
    circle: set[object] = {submission.id, *(person.key for person in row.owners)}
    if submission.system == names.CANVAS and submission.upload:
        circle.add(("upload", submission.upload))
    return circle
