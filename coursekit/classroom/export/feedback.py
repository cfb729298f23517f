"""A page for each submission: the points, then the work with each mark and comment in its place."""

import base64
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from coursekit._files import write_whole
from coursekit.classroom import cores, digest
from coursekit.classroom.cells import is_check, passed
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.row import COMMENT, Mark, Row, shown
from coursekit.classroom.submissions.download import files_under
from coursekit.classroom.submissions.names import CANVAS
from coursekit.report import literal, table

_STAMP = re.compile(rb"<!-- [0-9a-f]{16} -->")  # ends a page, and changes when it must be rewritten
_MATHS = re.compile(r"(\$\$[^$]+\$\$|\$(?=\S)[^$\n]+(?<=\S)\$(?!\d))")  # but not $5 and $6
# What stands before a picture's address, and the address: in Markdown's two forms, or in HTML.
_PICTURE = re.compile(
    r"""(?m)(!\[[^\]]*\]\(\s*|^ *\[[^\]]+\]: *|<img\b[^>]*?\bsrc\s*=\s*)"""
    r"""(<[^>\n]+>|"[^"]+"|'[^']+'|(?:[^\s()>]|\([^\s()]*\))+)"""
)


def write_pages(folder: MarksFolder, rows: list[Row]) -> None:
    due = [row for row in rows if not _is_written(folder, row)]
    if due:
        with ThreadPoolExecutor(cores() if len(due) > 1 else 1) as pool:
            list(pool.map(lambda row: _write_page(folder, row), due))
    current = {folder.out / row.feedback_page for row in rows}
    for page in set(folder.out.glob("feedback/*.html")) - current:
        if _STAMP.fullmatch(_ending(page)):  # ours, under a name that it no longer has
            page.unlink()


def notebook_of(folder: MarksFolder, row: Row) -> Path:
    """The same as a notebook, for a row that came from Canvas."""
    return folder.root / "feedback" / f"{row.submission.id}.ipynb"


def _is_written(folder: MarksFolder, row: Row) -> bool:
    if row.submission.system == CANVAS and not notebook_of(folder, row).is_file():
        return False
    return _ending(folder.out / row.feedback_page) == _stamp(row)


def _stamp(row: Row) -> bytes:
    work = [one.submission for one in (row, *row.joined)]
    notes = [_note(row, question) for question in row.comments]
    content = digest(work, row.marks, notes, row.adjustment, row.name, row.revision.wording)
    return f"<!-- {content} -->".encode()


def _ending(page: Path) -> bytes:
    return page.read_bytes()[-25:] if page.is_file() else b""


def _write_page(folder: MarksFolder, row: Row) -> None:
    from nbformat import v4

    from coursekit.classroom.gradebook.work import work
    from coursekit.classroom.paper import Paper

    submission, beside = row.submission, folder.run_folder(row.submission)
    cells = [v4.new_markdown_cell(_summary(row))]
    ours = list(cells)
    for other in (joined.submission for joined in row.joined):
        for cell in work(folder, other)[0][1] if other.result.beside else []:  # which shows them
            _attach_pictures(cell, files_under(folder.run_folder(other)))
            cells.append(cell)
    questions = {cell: name for name, cell in row.revision.comment_cells.items()}
    for name, own in work(folder, submission):
        if not (is_check(own[0]) and _is_superseded(own[0], name, row)):
            cells += own
        question = name if name in row.marks or questions.get(name) == name else ""
        if note := _note(row, question):
            cells.append(v4.new_markdown_cell(note))
            ours.append(cells[-1])

    def notebook(cells: list[Any]) -> Any:
        whole = v4.new_notebook(metadata={"title": row.revision.title})
        whole.cells = cells
        return whole

    def typeset(cells: list[Any]) -> bytes:
        return Paper({submission.file: notebook(cells)}, row.name, beside).html().encode()

    try:
        html = typeset(cells)
    except Exception as error:  # whatever one student wrote, the others get their pages
        print(f"{submission.name}: the feedback page has only the marks and comments ({error}).")
        html = typeset(ours)
    if submission.system == CANVAS:
        for cell in cells:
            cell.metadata = {}
            if cell.cell_type == "markdown":
                _attach_pictures(cell, files_under(beside))
        write_whole(notebook_of(folder, row), v4.writes(notebook(cells)).encode())
    write_whole(folder.out / row.feedback_page, html + _stamp(row))


def _attach_pictures(cell: Any, files: dict[str, Path]) -> None:
    """The notebook travels alone, so each file that this cell shows goes inside it."""
    from PIL.Image import DecompressionBombError

    from coursekit.classroom.paper.richtext import picture_in

    def attach(found: re.Match[str]) -> str:
        name = unquote(found[2].strip("<>\"'")).removeprefix("./")
        try:
            content, kind, _ = picture_in(files[name].read_bytes())
        except (KeyError, ValueError, OSError, DecompressionBombError):  # no picture of theirs
            return found[0]
        key, text = digest(name), base64.b64encode(content).decode()
        cell.setdefault("attachments", {})[key] = {f"image/{kind}": text}
        quote = '"' if found[1].startswith("<img") else ""
        return f"{found[1]}{quote}attachment:{key}{quote}"

    cell.source = _PICTURE.sub(attach, cell.source)


def _is_superseded(check: Any, question: str, row: Row) -> bool:
    """Whether what the check said may be at odds with the marks that a person then gave.

    A check that passes may still tell the student to mend an earlier part.
    """
    mark = row.marks[question]
    if not passed(check):
        return mark.points == mark.out_of and bool(mark.typed)
    return _has_gained(row) or mark.points not in (None, mark.out_of)


def _has_gained(row: Row) -> bool:
    """Whether a person gave points that the rerun did not."""
    return any((m.points or 0) > (m.checked or 0) for m in row.marks.values() if m.automatic)


def _summary(row: Row) -> str:
    lines = {
        f"Part ({part})": [shown(row.marked(part)) or "to be marked", shown(row.out_of(part))]
        for part in row.parts
    }
    if row.adjustment:
        lines["Adjustment"] = [literal(row.adjustment), ""]
    lines["**Total**"] = [f"**{shown(row.total) or 'to be marked'}**", f"**{row.out_of():g}**"]
    problems = row.submission.file_problems if _has_gained(row) else row.submission.problems
    quoted = [f"> {literal(problem)}" for problem in problems]
    return "\n\n".join(["# Feedback", table(["points", "out of"], lines).text, *quoted])


def _note(row: Row, question: str) -> str:
    paragraphs = []
    if mark := row.marks.get(question):
        paragraphs.append(f"**{literal(question)}: {_verdict(mark)}.**")
    if comment := row.comments.get(question, "").strip():
        if not row.is_current(COMMENT + question):
            paragraphs.append("*This comment was written before your latest files came.*")
        paragraphs.append(_as_typed(comment))
    return "\n>\n".join(f"> {paragraph}" for paragraph in paragraphs)


def _verdict(mark: Mark) -> str:
    if mark.points is None:
        return f"To be marked by the instructor, out of {mark.out_of:g}"
    if not mark.automatic and mark.points == mark.checked:
        return f"{mark.points:g} of {mark.out_of:g}, no answer"
    if mark.automatic and mark.points != mark.checked:
        return f"{mark.points:g} of {mark.out_of:g}, from the marker in place of the check"
    return f"{mark.points:g} of {mark.out_of:g}"


def _as_typed(comment: str) -> str:
    """A comment is plain text with its line breaks, but for maths between dollar signs."""
    markdown = ""
    for n, piece in enumerate(_MATHS.split(comment)):
        if n % 2:
            markdown += " ".join(piece.split())
        else:
            text = re.sub(r"\S+", lambda word: literal(word[0]), piece)
            markdown += re.sub(r"\r?\n", "<br>", text)
    return markdown
