"""What an upload to Canvas and one to Moodle have in common."""

import io
import zipfile
from dataclasses import dataclass, field

from coursekit._data.cells import number
from coursekit.classroom.gradebook.roster import Person
from coursekit.classroom.gradebook.row import Row

Marked = dict[Person, Row]


class Refusal(Exception):
    """The system would get the marks wrong. The message says what to do first."""


@dataclass
class Upload:
    marks: list[list[str]]  # a table
    feedback: dict[str, bytes] = field(default_factory=dict)  # what goes in the zip
    reached: set[Person] = field(default_factory=set)  # by that feedback


def require_maximum(there: str, out_of: float, remedy: str) -> None:
    """No upload changes what an assignment is out of, so 18 of 20 would become 18 of 100."""
    if number(there) != round(out_of, 2):
        found = "gives it no maximum" if number(there) is None else f"has it out of {there}"
        raise Refusal(f"the assignment is out of {out_of:g}, but the roster {found}. {remedy}")


def zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()
