"""Canvas and Moodle in miniature: what each gives an instructor, and does with an upload.

The rules are restated from their source.
Canvas: lib/gradebook_exporter.rb, lib/gradebook_importer.rb, and generate_comments_from_files in
app/models/assignment.rb.
Moodle: mod/assign/gradingtable.php, lib/table/classes/base_export_format.php, and in
mod/assign/feedback, offline/importgradeslib.php, offline/locallib.php and file/importziplib.php.
Its worksheet's columns and its downloads' names and dates are those that a Moodle 4.5 wrote.
"""

import csv
import html
import io
import json
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from dateutil import parser

MOODLE_TIME = "%A, %d %B %Y, %I:%M %p"


def _lines(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _csv(lines):
    csv.writer(text := io.StringIO()).writerows(lines)
    return text.getvalue()


def _files(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@dataclass
class Canvas:
    title: str
    users: dict  # each id's sortable name
    points: float = 20
    grades: dict = field(default_factory=dict)  # by user, as the gradebook shows them
    attachments: dict = field(default_factory=dict)  # by user: their latest attempt's, by id
    comments: dict = field(default_factory=lambda: defaultdict(list))  # by user: (name, content)

    def hand_in(self, user, number, name):
        """Returns the file's name in a download."""
        self.attachments[user] = {str(number): name}
        return f"{re.sub('[^a-z]', '', self.users[user].lower())}_{user}_{number}_{name}"

    def gradebook(self):
        header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Section"]
        blank = [""] * 5
        lines = [
            [*header, "Quiz (70)", f"{self.title} (71)", "Current Score"],
            ["", *blank, "", "Manual Posting", ""],
            ["    Points Possible", *blank, "10.00", f"{self.points:.2f}", "(read only)"],
        ]
        for user, name in (self.users | {"555": "Student, Test"}).items():
            own = [name, user, f"s{user}", f"l{user}", "", "Physics"]
            lines.append([*own, "7.00", self.grades.get(user, ""), "70"])
        return _csv(lines)

    def import_grades(self, path):
        header, *lines = _lines(path)
        assert len(header) > 3 and "Student" in header[0] and "ID" in header[1]
        width = 3
        if "SIS User ID" in header[2] and "SIS Login ID" in header[3]:
            width += 3 if "Integration ID" in header[4] else 2
        assert "Section" in header[width - 1]
        (heading,) = header[width:]  # any other assignment would be changed too
        assert heading.endswith(" (71)") or heading == self.title
        by_name = {name: user for user, name in self.users.items()}
        for line in lines:
            if "Points Possible" not in line[0]:
                user = line[1] if line[1] in self.users else by_name[line[0]]
                if self.grades.get(user) != "N/A":
                    self.grades[user] = line[width]  # even a blank one

    def re_upload(self, path):
        """Each file becomes a new comment, under the name of the file that it answers."""
        for name, content in _files(path).items():
            user, number = [part for part in name.split("_") if part.isdecimal()][:2]
            self.comments[user].append((self.attachments[user][number], content))


@dataclass
class Participant:
    name: str
    group: tuple = ("Default group", None)  # its name and id
    handed_in: datetime | None = None  # in the server's zone, as is `modified`
    status: str = "No submission"
    grade: float | None = None
    modified: datetime | None = None
    comment: str = ""
    locked: bool = False
    files: dict = field(default_factory=dict)


@dataclass
class Moodle:
    participants: dict  # by number
    maximum: float = 20
    in_groups: bool = False
    blind: bool = False
    zone: timedelta = timedelta()  # by which the teacher's is ahead of the server's
    now: datetime = datetime(2026, 3, 5, 17, 0, 40)
    work: dict = field(default_factory=dict)  # by number: the notebook, and when it was uploaded

    def hand_in(self, number, notebook, pause=timedelta()):
        """`pause` is between the upload and the press of Submit."""
        self.now += timedelta(minutes=18)
        self.work[number] = notebook, self.now
        self.now += pause
        one = self.participants[number]
        team = [other for other in self.participants.values() if other.group == one.group]
        for member in team if self.in_groups else [one]:
            member.handed_in, member.status = self.now, "Submitted for grading"

    def download(self, path):
        with zipfile.ZipFile(path, "w") as archive:
            for number, (notebook, uploaded) in self.work.items():
                name = f"{self.folder_of(number)}/a.ipynb"
                archive.writestr(
                    zipfile.ZipInfo(name, uploaded.timetuple()[:6]), json.dumps(notebook)
                )
        return path

    def folder_of(self, number):
        """In a download."""
        one = self.participants[number]
        name = "Participant" if self.blind else one.name
        if self.in_groups:
            name, number = html.escape(one.group[0], quote=False), one.group[1]
        name = re.sub(r"""[&<>"`|':\\/]""", "", name.replace("_", " "))
        return "_".join(filter(None, [name, number, "assignsubmission_file"]))

    def worksheet(self):
        rows = [self._row(number, one) for number, one in self.participants.items()]
        return "\ufeff" + _csv([list(rows[0]), *(row.values() for row in rows)])

    def _row(self, number, one):
        return {
            "Identifier": f"Participant {number}",
            **({} if self.blind else {"Full name": one.name, "Email address": "a@example.com"}),
            "Status": f"{one.status}{' - Graded' * (one.grade is not None)} -  - ",
            **({"Group": one.group[0]} if self.in_groups else {}),
            "Grade": "" if one.grade is None else f"{one.grade:.2f}",
            "Maximum Grade": f"{self.maximum:.2f}",
            "Grade can be changed": "No" if one.locked else "Yes",
            "Last modified (submission)": self._shown(one.handed_in),
            "Last modified (grade)": self._shown(one.modified),
            "Feedback comments": one.comment,
        }

    def _shown(self, time):
        return (time + self.zone).strftime(MOODLE_TIME) if time else "-"

    def upload_worksheet(self, path):
        """Returns the numbers of the participants whose new grade it skipped."""
        text = path.read_text(encoding="utf-8")
        header, *lines = csv.reader(io.StringIO(text), escapechar="\\")
        self.now += timedelta(days=1)
        skipped = []
        for row in [dict(zip(header, line, strict=True)) for line in lines]:  # or it takes none
            number, date = row["Identifier"][len("Participant ") :], row["Last modified (grade)"]
            one, grade = self.participants[number], float(row["Grade"])
            seen = datetime.min if date == "-" else parser.parse(date)  # in the server's zone
            is_stale = one.modified and one.modified > seen + timedelta(seconds=60)
            if grade != one.grade:
                if is_stale or one.locked or not 0 < grade <= self.maximum:  # 0 in some versions
                    skipped.append(number)
                else:
                    one.grade, one.modified = grade, self.now
            if not is_stale and row.get("Feedback comments", one.comment) != one.comment:
                one.comment, one.modified = row["Feedback comments"], self.now
        return skipped

    def upload_feedback(self, path):
        """In a group assignment, a folder's number is a group's."""
        for name, content in _files(path).items():
            folder, _, file = name.partition("/")
            _, number, *plugin, _ = folder.split("_")
            assert plugin == ["assignsubmission", "file"]
            for own, one in self.participants.items():
                if number == (one.group[1] if self.in_groups else own):
                    one.files[file] = content
