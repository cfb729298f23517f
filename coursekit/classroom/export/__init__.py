"""`coursekit export`: the totals, a feedback page each, and files for Canvas and Moodle."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from coursekit.classroom.grade.restore import grade_id
from coursekit.classroom.gradebook import sheet
from coursekit.classroom.gradebook.course import Course, Mark, Result, cores, digest, write_whole
from coursekit.classroom.gradebook.sheet import Row, inert, shown, to_csv
from coursekit.classroom.paper import Paper
from coursekit.report import literal, table
from helpers import progress_bar

Finished = list[tuple[Result, Row]]


def export(out: Path) -> None:
    course = Course(out)
    title, rows, results = course.about()["title"], sheet.update(course), course.results()
    with ThreadPoolExecutor(cores()) as pool:
        pages = pool.map(lambda key: _write_page(course, results[key], rows[key]), rows)
        list(progress_bar(pages, total=len(rows), desc="Feedback", unit=" pages"))

    finished = []
    for key, row in rows.items():
        if columns := sheet.unsettled(row):
            marks = results[key].marks
            ranges = {f"kept_{name}": f" (0 to {m.out_of:g})" for name, m in marks.items()}
            named = ", ".join(column + ranges.get(column, "") for column in columns)
            print(
                f"{results[key].record.name}: {named} in grades.csv is not counted. Enter a number "
                "within range under a question, or any under adjustment, or else clear it."
            )
        elif row["total"]:
            finished.append((results[key], row))
    moodle = [pair for pair in finished if pair[0].record.system == "moodle"]
    others = [pair for pair in finished if pair[0].record.system != "moodle"]
    files = {
        "canvas.csv": _canvas(others, title) if others else None,
        "moodle.csv": _moodle(moodle) if moodle else None,
        "moodle-feedback.zip": _moodle_pages(moodle, out) if moodle else None,
    }
    for name, content in files.items():
        if content:
            write_whole(out / "upload" / name, content)
        else:
            (out / "upload" / name).unlink(missing_ok=True)
    names = ["grades.csv", "feedback", *(f"upload/{name}" for name in files if files[name])]
    print(f"{len(finished)} of {len(rows)} are fully marked. In {out}: {', '.join(names)}.")
    if any(row["to_mark"] for row in rows.values()):
        print(f'To mark the rest, run: coursekit mark "{out}"')


def _canvas(finished: Finished, title: str) -> bytes:
    """Canvas finds a student by ID, and failing that by name. The other columns must be there."""
    lines = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", inert(title)],
        ["Points Possible", "", "", "", "", finished[0][1]["out_of"]],
    ]
    for result, row in finished:
        known = result.record.system_id * (result.record.system == "canvas")
        lines.append([row["student"], known, "", "", "", row["total"]])
    return to_csv(lines).encode()


def _moodle(finished: Finished) -> bytes:
    """An offline grading worksheet. Moodle insists on the date's column; comments are HTML."""
    lines = [["Identifier", "Full name", "Grade", "Last modified (grade)", "Feedback comments"]]
    for result, row in finished:
        said = [f"<p>{escape(f'{name}: {text}')}</p>" for name, text in result.comments.items()]
        participant = f"Participant {result.record.system_id}"
        comments = "".join(said).replace("\n", "<br>")
        lines.append([participant, row["student"], row["total"], "-", comments])
    return to_csv(lines).encode()


def _moodle_pages(finished: Finished, out: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for result, row in finished:
            name, participant = result.record.name.replace("_", " "), result.record.system_id
            place = f"{name}_{participant}_assignsubmission_file_/feedback.html"
            archive.write(out / row["feedback"], place)
    return packed.getvalue()


def _write_page(course: Course, result: Result, row: Row) -> None:
    """The points, then the student's work as it ran, with each mark and comment in its place."""
    page, stamp = course.out / row["feedback"], f"<!-- {digest(result, row['total'])} -->".encode()
    if page.exists() and page.read_bytes().endswith(stamp):
        return
    summary = _summary(result, row)
    cells: list[NotebookNode] = []
    for cell in course.work(result.record.id):
        name = grade_id(cell)
        notes = (
            [f"**{literal(name)}: {_verdict(result.marks[name])}.**"]
            if name in result.marks
            else []
        )
        notes += [result.comments[name]] if name in result.comments else []
        quoted = "\n".join(f"> {line}" for line in "\n\n".join(notes).splitlines())
        cells += [cell, new_markdown_cell(quoted)] if notes else [cell]

    def typeset(cells: list[NotebookNode]) -> bytes:
        cells, record = [new_markdown_cell(summary), *cells], result.record
        notebook = NotebookNode(cells=cells, metadata={"title": course.about()["title"]})
        return Paper({record.file: notebook}, record.name, course.folder(record.id)).html().encode()

    try:
        html = typeset(cells)
    except Exception as error:  # whatever one student wrote, the others get their pages
        print(f"{result.record.name}: the feedback page has only the marks and comments ({error}).")
        html = typeset([cell for cell in cells if not cell.metadata])
    write_whole(page, html + stamp)


def _summary(result: Result, row: Row) -> str:
    rows = {
        f"Part ({part})": [shown(result.total(part)) or "to be marked", shown(result.out_of(part))]
        for part in result.parts
    }
    if row["adjustment"]:
        rows["Adjustment"] = [literal(row["adjustment"]), ""]
    rows["**Total**"] = [f"**{row['total'] or 'to be marked'}**", f"**{row['out_of']}**"]
    problems = [f"> {literal(problem)}" for problem in result.record.problems]
    return "\n\n".join(["# Feedback", table(["points", "out of"], rows).text, *problems])


def _verdict(mark: Mark) -> str:
    if mark.points is None:
        return f"To be marked by the instructor, out of {mark.out_of:g}"
    blank = not mark.automatic and mark.points == mark.checked
    return f"{mark.points:g} of {mark.out_of:g}{', no answer' * blank}"
