"""A roster as people save it gives the same people as the clean one, or names the cause."""

import csv
import io

import pytest
from openpyxl import Workbook

from coursekit.classroom import UserError
from coursekit.classroom.gradebook.roster import parse, read_roster

CANVAS = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Set ½ (71)"],
    ["", "", "", "", "", "Manual Posting"],
    ["    Points Possible", "", "", "", "", 20.0],
    ["Doe, Jane", 101, "s1", "l1", "Physics", ""],
    ["García, José", 102, "s2", "l2", "Physics", ""],
    ["Student, Test", 555, "", "abc", "Physics", ""],
]
MOODLE = [
    ["Identifier", "Full name", "Grade", "Maximum grade", "Last modified (grade)"],
    ["Participant 101", "Doe, Jane", "", 20.0, "-"],
    ["Participant 102", "García, José", "", 20.0, "-"],
]
NAMES = [["No.", "Name"], [1, "Doe, Jane"], [2, "García, José"]]


def as_csv(table, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(table)
    return text.getvalue().encode(encoding)


def as_workbook(table):
    book = Workbook()
    for row in table:
        book.active.append(row)
    book.save(packed := io.BytesIO())
    return packed.getvalue()


SAVED = {
    "clean": as_csv,
    "workbook": as_workbook,
    "cp1252": lambda table: as_csv(table, "cp1252", delimiter=";"),
    "utf-16": lambda table: as_csv(table, "utf-16", delimiter="\t"),
    "moved columns": lambda table: as_csv([row[::-1] for row in table]),
    "titled": lambda table: as_workbook([["Physics 414"], [], *table]),
    "101.0": lambda table: as_csv([[c + 0.0 if type(c) is int else c for c in r] for r in table]),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("system, table", [("canvas", CANVAS), ("moodle", MOODLE), ("", NAMES)])
def test_a_roster_as_people_save_it(system, table, saved):
    roster = parse(SAVED[saved](table), "roster")
    assert roster.system == system
    assert [person.name for person in roster.lines] == ["Doe, Jane", "García, José"]
    assert [person.id for person in roster.lines] == (["101", "102"] if system else ["", ""])
    if system == "canvas":
        assert [float(roster.points_possible[n]) for n in roster.columns_for("set ½")] == [20]


@pytest.mark.parametrize(
    "content",
    [
        "Jane Doe\nJosé García\n".encode("cp1252"),
        "Name,Surname\nJane,Doe\nJosé,García\n".encode(),
        "\ufeffName\r\n\r\nJane Doe\r\nJosé García".encode(),
        "414\n\nNo.;First name;Last name;Email\n1;Jane;Doe;a@b.c\n2;José;García;d@e.f\n".encode(),
        "Student,ID,Section\nJane Doe,1001,A\nJosé García,1002,A\n".encode(),  # a registrar's IDs
        as_workbook([["Jane Doe"], ["José García"]]),
    ],
    ids=range(6),
)
def test_a_list_of_names_as_people_type_it(content):
    people = parse(content, "roster").lines
    assert [(person.name, person.id) for person in people] == [
        ("Jane Doe", ""),
        ("José García", ""),
    ]


def test_a_name_with_a_comma_is_not_cut_at_it():
    assert [person.name for person in parse(b"Name\nDoe, Jane\n", "roster").lines] == ["Doe, Jane"]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"Jane Doe\nDoe, Jane\n", "twice"),
        (b"Jane Doe,jane@b.c\n", "is not a name"),
        ("ID,Vollständiger Name,Status,Bewertung\n".encode(), "in English"),
        (as_csv(CANVAS).replace(b"102", b"1.02E+16"), "is not an ID"),
        (b"PK\x03\x04", "Save the sheet as .xlsx"),
        (b"\n", "names nobody"),
    ],
    ids=range(6),
)
def test_a_roster_that_cannot_be_read_names_the_cause(content, cause):
    with pytest.raises(UserError, match=f"roster.*{cause}"):
        parse(content, "roster")


def test_a_date_that_cannot_be_read_is_refused_unless_an_earlier_version_stored_it(tmp_path):
    content = b"Identifier,Grade,Last modified (submission)\n1,,Donnerstag\n"
    (path := tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(UserError, match="`Donnerstag` is not a date"):
        read_roster(path)
    assert [person.id for person in parse(content, "roster").lines] == ["1"]
