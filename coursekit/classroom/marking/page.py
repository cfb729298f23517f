"""The questions, and one submission. Work is set by the same code as a hand-in and the feedback."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from coursekit.classroom import digest, templates
from coursekit.classroom.cells import has_role
from coursekit.classroom.gradebook import work
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.row import Row, shown
from coursekit.classroom.marking import files
from coursekit.classroom.marking.pile import Pile, address, clashes, key_of
from coursekit.classroom.paper import Paper, style


@dataclass
class Section:
    """One question of a submission, as HTML that runs nothing."""

    name: str = ""  # empty for what lies after the last question
    asked: str = ""
    cells: list[tuple[str, bool]] = field(default_factory=list)  # and whether it is a saved output
    guide: str = ""


@dataclass
class Typeset:
    sections: list[Section]
    in_prose: list[str]  # the pictures that the student's own text shows


def typeset(folder: MarksFolder, row: Row) -> Typeset:
    """The slow part of a page, which changes only with the run and the release."""
    named = work.cells_of(folder, row.submission)
    cells = [cell for _, own in named for cell in own]
    guides = work.newest_like(folder.release, row.submission).guides
    guides = dict(zip(guides, _guides_as_html(*guides.values()), strict=True))
    html = iter(_as_html(cells, folder.run_folder(row.submission)))

    sections = [Section()]
    for name, own in named:
        if name and sections[-1].name:  # a cell that the student added has no name, and stays
            sections.append(Section())
        section = sections[-1]
        if name in row.marks or name in row.comments:
            section.name, section.guide = name, guides.get(name, "")
        for n, cell in enumerate(own):
            if cell.cell_type == "markdown" and has_role(cell, "locked"):
                section.asked += next(html)
            else:
                section.cells.append((next(html), n > 0))
    sections = [section for section in sections if section.name or section.cells]
    return Typeset(sections, work.shown_in_prose(row.submission, cells))


def questions(folder: MarksFolder, pile: Pile, **frame: str) -> str:
    return _render("marking.questions.html", folder, pile, **frame)


def submission(folder: MarksFolder, pile: Pile, row: Row, paper: Typeset, **frame: str) -> str:
    roster = folder.recent_roster
    people = roster.lines if roster else [person for other in pile.rows for person in other.owners]
    in_prose = {folder.run_folder(row.submission) / name for name in paper.in_prose}
    return _render(
        "marking.submission.html",
        folder,
        pile,
        row=row,
        sections=paper.sections,
        flags=_flags(row, paper),
        beside=[file for file in files.beside(folder, row) if file.path not in in_prose],
        as_they_came=files.as_they_came(folder, row),
        people=sorted(set(map(str, people))),
        drafts=digest(folder.root, row.submission.id),
        **frame,
    )


def standing(folder: MarksFolder, pile: Pile, row: Row) -> str:
    """The parts of a submission's page that a save may change."""
    return _render("marking.standing.html", folder, pile, row=row)


def _render(template: str, folder: MarksFolder, pile: Pile, **values: Any) -> str:
    return templates.render(
        template,
        newest=folder.release.newest,
        pile=pile,
        style=style,
        address=address,
        key_of=key_of,
        clashes=clashes,
        shown=shown,
        local_time=_local_time,
        **values,
    )


@cache
def _guides_as_html(*guides: str) -> list[str]:
    """Their pictures are inside them."""
    return _as_html([new_markdown_cell(text) for text in guides], templates.TEMPLATES)


def _as_html(cells: list[NotebookNode], place: Path) -> list[str]:
    return Paper({"notebook": NotebookNode(cells=cells, metadata={})}, "", place).cells()


def _flags(row: Row, paper: Typeset) -> list[str]:
    flags = ["Handed in late."] if row.submission.late else []
    if any(is_saved for section in paper.sections for _, is_saved in section.cells):
        flags.append(
            "The rerun differs from what the student saw. Their words go with the saved output."
        )
    joined = [problem for one in row.joined for problem in one.submission.file_problems]
    return flags + row.submission.problems + joined


def _local_time(when: str) -> str:
    return f"{datetime.fromisoformat(when).astimezone():%d %b, %H:%M}"
