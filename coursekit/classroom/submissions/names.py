"""What the names in a learning system's download say of whose each file is.

The shapes are those of Canvas's content_zipper.rb and quiz_submission_zipper.rb, of Moodle's
downloader.php, and of public Blackboard downloads.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from coursekit._places import shipped_notebooks
from coursekit.classroom import layout

CANVAS, ANONYMOUS, MOODLE, BLACKBOARD = "canvas", "canvas-anonymous", "moodle", "blackboard"
OUR_NAMES = [layout.EDITION, *(path.name for path in shipped_notebooks())]

_UPLOAD = r"((?P<order>\d+)_(?P<file>.+)|(text|link)\.html)"
_PLAIN = [  # shapes that nothing else has
    (MOODLE, r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)"),
    (BLACKBOARD, r"[^_]+_(?P<name>(?P<id>.+))_attempt_(?P<order>\d{4}(-\d\d){5})_?(?P<file>.*)"),
    (ANONYMOUS, rf"(?P<late>LATE_)?(?P<name>anon_(?P<id>[A-Za-z0-9]{{5}}))_{_UPLOAD}"),
    (CANVAS, r"(?P<name>\S*?\D)(?P<id>\d+)_question_\d+_(?P<order>\d+)_(?P<file>.+)"),
]
# Canvas leaves only lower-case letters, digits and _ in a name, of any script.
_CANVAS_NAME = re.compile(r"(?P<name>([a-z0-9_]|[^\x00-\x7f])+?)(?P<late>_LATE|_late)?")
_CANVAS_REST = re.compile(rf"_(?P<id>\d+)_{_UPLOAD}")
_NO_UPLOAD = re.compile(r"\d\d?|0\d*|(19|20)\d\d")  # but a day, a set's number or a year
_STEMS = "|".join(re.escape(PurePosixPath(name).stem) for name in OUR_NAMES)
_NAMELESS = re.compile(
    rf"(?i)(copy.of.)?(untitled\d*|{_STEMS})([-_ ]*(copy ?\d*|\(\d+\)))*(\.\w+){{0,2}}"
)
_OURS = re.compile(rf"(.*/)?((coursekit|_helpers)/.*|requirements\.txt|{re.escape(layout.DATA)})")


@dataclass(frozen=True)
class Origin:
    system: str
    id: str
    name: str
    late: bool
    order: str  # grows with each upload, where the system has such a thing
    file: str  # what the student called it


def recognise(files: Iterable[str], canvas_ids: Collection[str] = ()) -> dict[str, Origin]:
    """The origin of each file whose name leaves no doubt. `canvas_ids` are known to be users'."""
    found, readings = {}, {}
    for file in files:
        if origin := _plain(file):
            found[file] = origin
        elif possible := _canvas_readings(file, canvas_ids):
            readings[file] = possible
    sizes = {len(possible[0].order) for possible in readings.values() if len(possible) == 1}
    canvas = {}
    for file, possible in readings.items():
        if origin := _likeliest(possible, canvas_ids, sizes):
            canvas[file] = origin

    # Canvas numbers every upload, so hw_3_414_a and hw_3_414_b are not from Canvas.
    uploads = defaultdict(set)
    for origin in canvas.values():
        uploads[origin.order].add(origin.file)
    return found | {
        file: origin
        for file, origin in canvas.items()
        if not origin.order or len(uploads[origin.order]) == 1
    }


def is_nameless(name: str) -> bool:
    """Whether this is a name that tells no student from another, or what copying makes of one."""
    return bool(_NAMELESS.fullmatch(PurePosixPath(name).name))


def is_ours(name: str, path: Path) -> bool:
    """Whether `release` or `handin` put this file beside a notebook."""
    if PurePosixPath(name).name == "README.md":  # in which a student may have written
        return path.read_bytes() == layout.STUDENT_README.read_bytes()
    return bool(_OURS.fullmatch(name))


def participant(number: str) -> str:
    """All that Moodle calls someone while marking is blind."""
    return f"Participant {number}"


def age(order: str) -> tuple[int, str]:
    """Sorts upload numbers and times, oldest first."""
    return len(order), order


def _plain(file: str) -> Origin | None:
    parts = unicodedata.normalize("NFC", file).split("/")
    for n, part in enumerate(parts):
        for system, pattern in _PLAIN:
            if match := re.fullmatch(pattern, part):
                return _origin(system, match.groupdict(), parts[n + 1 :])
    return None


def _canvas_readings(file: str, canvas_ids: Collection[str]) -> list[Origin]:
    """A group's name may end in a number, and a student's own file name may start with one."""
    parts = unicodedata.normalize("NFC", file).split("/")
    readings = []
    for n, part in enumerate(parts):
        for gap in re.finditer("_", part):
            name = _CANVAS_NAME.fullmatch(part, 0, gap.start())
            rest = _CANVAS_REST.fullmatch(part, gap.start())
            if name and rest:
                readings.append(
                    _origin(CANVAS, name.groupdict() | rest.groupdict(), parts[n + 1 :])
                )
        if readings:
            break
    return [r for r in readings if r.id in canvas_ids or not _NO_UPLOAD.fullmatch(r.order)]


def _likeliest(possible: list[Origin], ids: Collection[str], sizes: set[int]) -> Origin | None:
    """The one reading that the evidence leaves, strongest evidence first. A tie gives no ID."""
    evidence: list[Callable[[Origin], bool]] = [
        lambda reading: reading.id in ids,
        lambda reading: reading.late,  # the word stands just before the ID
        lambda reading: len(reading.order) in sizes,  # as long as the class's other uploads
        lambda reading: int(reading.order or 0) > int(reading.id),
        lambda reading: len(reading.id) > 2,  # the 3 of team_3 is no user
    ]
    for fits in evidence:
        possible = [reading for reading in possible if fits(reading)] or possible
    return possible[0] if len(possible) == 1 else None


def _origin(system: str, parts: dict[str, str], below: list[str]) -> Origin:
    file = "/".join(filter(None, [parts.get("file"), *below]))
    late, order = bool(parts.get("late")), parts.get("order") or ""
    is_blind = (system, parts["name"]) == (MOODLE, "Participant")
    name = participant(parts["id"]) if is_blind else parts["name"]
    return Origin(system, parts["id"], name, late, order, file)
