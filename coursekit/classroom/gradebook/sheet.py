"""grades.csv, which is written from the gradebook and keeps whatever the instructor types into it.

What was typed is what differs from our copy of the last one written. A question's points go into
the gradebook, added rows and columns are carried along, and the rest moves to a `kept_` column.
"""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

import chardet

from coursekit.classroom import UserError
from coursekit.classroom.gradebook.course import Course, Result, write_whole

Row = dict[str, str]
_LABELS = ("student", "file", "feedback")
_WORDS = ("to_mark", "problems", "late", "id")


def update(course: Course) -> dict[str, Row]:
    """Take in what was typed, and write the sheet afresh. Returns each student's row."""
    path, copy = course.out / "grades.csv", course.root / "last-written.csv"
    results = course.results()
    before = {key: _row(result) for key, result in results.items()}
    ours = {*_LABELS, *(column for row in before.values() for column in row)}
    last = _read(copy, ours) if copy.exists() else []
    written, _ = _match([row for row in last if row["id"] and row["out_of"]], results)
    typed, strangers = _match(_read(path, ours) if path.exists() else last, results)
    typed = written | typed  # a deleted row comes back
    if path.exists() and not (copy.exists() and path.read_bytes() == copy.read_bytes()):
        _back_up(path)

    for key, row in typed.items():
        _enter(course, results[key], row, written.get(key, {}), before[key])
    rows = {
        key: _merge(result, typed.get(key, {}), written.get(key, before[key]))
        for key, result in course.results().items()
    }
    everyone = [*rows.values(), *strangers]
    if rows:
        columns = list(dict.fromkeys(column for row in everyone for column in row))
        lines = [columns, *([row.get(column, "") for column in columns] for row in everyone)]
        for file in (path, copy):
            write_whole(file, to_csv(lines).encode("utf-8-sig"))
    return rows


def unsettled(row: Row) -> list[str]:
    """The columns with a typed mark that is not counted in the total."""
    kept = [c for c in row if row[c] and c.startswith("kept_") and c[5:] not in _WORDS]
    return kept + ["adjustment"] * (number(row["adjustment"] or "0") is None)


def to_csv(lines: Iterable[Sequence[str]]) -> str:
    csv.writer(text := io.StringIO()).writerows(lines)
    return text.getvalue()


def inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe is first."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text


def number(text: str) -> float | None:
    try:
        value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def shown(points: float | None) -> str:
    return "" if points is None else f"{points:g}"


def _row(result: Result, adjustment: str = "") -> Row:
    record, total, change = result.record, result.total(), number(adjustment or "0")
    waiting = {name: mark for name, mark in sorted(result.marks.items()) if mark.points is None}
    automatic = sum(mark.out_of for mark in result.marks.values() if mark.automatic)
    return {
        "student": inert(record.name),
        "file": inert(record.file),
        **{f"part_{part}": shown(result.automatic(part)) for part in result.parts},
        "automatic_total": shown(result.automatic()),
        "automatic_out_of": shown(None if result.automatic() is None else automatic),
        "to_mark": "; ".join(f"{name} (out of {m.out_of:g})" for name, m in waiting.items()),
        "problems": inert(" ".join(record.problems)),
        "feedback": f"feedback/{record.id}.html",
        "id": record.id,
        "late": "late" * record.late,
        "total": "" if total is None or change is None else shown(max(total + change, 0)),
        "out_of": shown(result.out_of()),
        **{f"total_{part}": shown(result.total(part)) for part in result.parts},
        "adjustment": adjustment,
        **{name: shown(mark.points) for name, mark in result.marks.items()},
    }


def _enter(course: Course, result: Result, typed: Row, written: Row, now: Row) -> None:
    """Put typed points in the gradebook, unless it has changed there too since we last wrote."""
    for name, mark in result.marks.items():
        part = name.split("_")[0]
        alone = [f"part_{part}", f"total_{part}"] * (len(result.of(part)) == 1)
        was = written or now
        new = [typed[c] for c in (name, *alone) if typed.get(c) and not _same(typed[c], was[c])]
        points = number(new[0]) if new else None
        if not new and written.get(name) and typed.get(name) == "" and now[name]:
            print(f"{result.record.name} keeps {now[name]} for {name}: type over it to change it.")
        if points is not None and 0 <= points <= mark.out_of and _same(was[name], now[name]):
            course.enter(result.record.id, name, points)
            replaced = f", in place of {now[name]}" * bool(now[name])
            print(f"From grades.csv: {result.record.name} has {points:g} for {name}{replaced}.")


def _merge(result: Result, typed: Row, written: Row) -> Row:
    row = _row(result, typed.get("adjustment", written.get("adjustment", "")))
    added = {column: text for column, text in typed.items() if column not in row}
    for column, text in typed.items():
        edited = text and column in row and not _same(text, written.get(column, ""))
        if edited and column not in _LABELS:
            added[f"kept_{column}"] = text
    for column, text in list(added.items()):  # a kept value goes once the gradebook agrees
        now = [row.get(column[5:], ""), row.get(column.replace("kept_part_", "total_"), "")]
        if column.startswith("kept_") and (not text or any(_same(text, value) for value in now)):
            del added[column]
    return row | added


def _match(rows: list[Row], results: dict[str, Result]) -> tuple[dict[str, Row], list[Row]]:
    """Each student's row, by id or else by file, and the rows that are nobody's."""
    owners = {inert(file): key for key, r in results.items() for file in r.record.files}
    found, strangers = {}, []
    for row in rows:
        key = row["id"] if row.get("id") in results else owners.get(row.get("file", ""))
        if key and key not in found:
            found[key] = row
        else:
            strangers.append(row)
    return found, strangers


def _read(path: Path, ours: set[str]) -> list[Row]:
    """The rows under the header, however a spreadsheet has saved them."""
    raw = path.read_bytes()
    text = raw.decode(chardet.detect(raw)["encoding"] or "utf-8", errors="replace")
    for separator in ",;\t":
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        rows = [cells for line in lines if any(cells := [cell.strip() for cell in line])]
        for n, header in enumerate(rows):
            if {"student", "file"} <= set(map(str.lower, header)):
                names = _names(header + [""] * (max(map(len, rows)) - len(header)), ours)
                pairs = [zip(names, row, strict=False) for row in rows[n + 1 :]]
                return [{c: v for c, v in row if v or not c.startswith("column_")} for row in pairs]
    raise UserError(
        f"{path} has no header with the columns student and file, so what you typed cannot be "
        "read. It is left as it is. Put the header back, or move the file elsewhere."
    )


def _names(header: list[str], ours: set[str]) -> list[str]:
    """Our columns however they are spelt, and a name of its own for every other."""
    names: list[str] = []
    for n, typed in enumerate(header, start=1):
        name = plain if (plain := re.sub(r"\W+", "_", typed.lower())) in ours else typed
        names.append(name if name and name not in names else f"column_{n}_{name}".rstrip("_"))
    return names


def _same(one: str, other: str) -> bool:
    return one == other or (number(one) is not None and number(one) == number(other))


def _back_up(path: Path) -> None:
    folder, content = path.parent / "edited", path.read_bytes()
    if not any(earlier.read_bytes() == content for earlier in folder.glob("grades-*.csv")):
        names = (folder / f"grades-{n}.csv" for n in count(1))
        write_whole(next(name for name in names if not name.exists()), content)
