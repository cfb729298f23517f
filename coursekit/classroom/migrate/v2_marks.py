"""A marks folder of format version 2, as version 3 would have held it.

Its release and records are made from the notebooks as they ran.
"""

import base64
import json
from dataclasses import replace
from typing import Any

from nbformat import v4

from coursekit.classroom import layout
from coursekit.classroom.autograde import evidence
from coursekit.classroom.cells import errors, grade_id, has_role, is_check, passed, points_of
from coursekit.classroom.edition.stored import Release, Revision, wording_of
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate.v3_marks import RUN, Version3, last_sheet, read_json
from coursekit.classroom.submissions import names
from coursekit.classroom.submissions.submission import Outcome

_KEPT = ("id", "name", "system", "system_id", "late", "file", "files", "graded", "seen")
_STUBS = {"markdown": "YOUR ANSWER HERE", "code": "# YOUR CODE HERE\nraise NotImplementedError()"}


def read(folder: MarksFolder) -> Version3 | None:
    """Every mark stays as it was. A folder that holds no student yet has nothing to keep."""
    course = folder.root
    about = read_json(course / "edition.json")
    entries = [read_json(path) for path in sorted(course.glob("students/*.json"))]
    if not entries:
        return None
    entries.sort(key=lambda entry: entry["edition"] == about["edition"])  # the newest comes last
    origins = names.recognise([entry["file"] for entry in entries])
    data = next(course.glob(f"autograded/*/{RUN}/{layout.DATA}"), None)
    content = base64.b64encode(data.read_bytes() if data else b"").decode()

    revisions: dict[str, Revision] = {}
    records = []
    for entry in entries:
        path = course / "autograded" / entry["id"] / RUN / layout.EDITION
        ran = v4.reads(path.read_text(encoding="utf-8"))  # valid or not
        blank = _as_released(ran)
        wording = wording_of(blank)
        revisions.pop(wording, None)
        revisions[wording] = Revision(wording, about["title"], blank, about["guides"], content)
        records.append(_record(entry, ran, origins.get(entry["file"])) | {"revision": wording})
    for record in records:
        record["revision"] = list(revisions).index(record["revision"])
    release = Release(list(revisions.values()))
    if release.newest.points != about["points"]:  # changed by a download that had nobody in it
        release = release.revised(_with_points(release.newest, about["points"]))

    return Version3(release, records, last_sheet(folder))


def _record(entry: dict[str, Any], ran: Any, origin: names.Origin | None) -> dict[str, Any]:
    record = {key: entry[key] for key in _KEPT}
    record |= {"suggested": entry["id"], "found": entry["problems"]}
    record["written"] = evidence.written(ran)
    if entry["graded"]:
        record["outcomes"] = _outcomes(ran, answered=bool(entry["answers"]))
    if origin is None:
        return record | {"system": "", "system_id": ""}
    who = {"system": origin.system, "system_id": origin.id, "name": origin.name}
    return record | who | {"upload": origin.order}  # which version 2 may have misread


def _as_released(ran: Any) -> dict[str, Any]:
    """The edition's cells without the student's work. Their checksums still tell a blank."""
    notebook = json.loads(json.dumps(ran))
    notebook["cells"] = [cell for cell in notebook["cells"] if grade_id(cell)]
    notebook["metadata"].pop("language_info", None)
    for cell in notebook["cells"]:
        cell["metadata"].pop("answers", None)
        if cell["cell_type"] == "code":
            cell |= {"outputs": [], "execution_count": None}
        if has_role(cell, "solution"):
            cell["source"] = _STUBS.get(cell["cell_type"], "")
            cell.pop("attachments", None)
    return notebook


def _with_points(revision: Revision, points: dict[str, float]) -> Revision:
    notebook = json.loads(json.dumps(revision.notebook))
    for cell in notebook["cells"]:
        if has_role(cell, "grade"):
            cell["metadata"]["nbgrader"]["points"] = points[grade_id(cell)]
    return replace(revision, notebook=notebook)


def _outcomes(ran: Any, answered: bool) -> dict[str, Outcome]:
    """As version 2 judged, which had no doubt of a rerun or of a blank."""
    outcomes = dict.fromkeys(points_of(ran), Outcome.WAITS)
    for cell in ran.cells:
        if not has_role(cell, "grade"):
            continue
        if not answered or (is_check(cell) and errors(cell)):
            outcomes[grade_id(cell)] = Outcome.FAILED
        elif is_check(cell) and passed(cell):
            outcomes[grade_id(cell)] = Outcome.PASSED
        elif not is_check(cell) and "answers" not in cell.metadata:
            outcomes[grade_id(cell)] = Outcome.FAILED
    return outcomes
