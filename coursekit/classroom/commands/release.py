"""`coursekit release`: the folder that students get, and beside it the one that they must not."""

import ast
import itertools
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbformat import NotebookNode

from coursekit.classroom import CELL_TIMEOUT, UserError, folders, installed, layout
from coursekit.classroom.cells import errors, is_check, passed
from coursekit.classroom.edition import build, doubts, setup_cell, stored
from coursekit.classroom.edition.build import Edition
from coursekit.classroom.edition.settings import DEFAULTS
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.execute import execute, plain
from coursekit.classroom.migrate import solutions_folder

# These would give answers away, so they stay behind even if a module that students get names them.
_ANSWERS = re.compile(r"helpers\.py|_helpers/fast\.py|coursekit/(__init__\.py|_posterior/.*)")
# Of the files that are not Python, students get only those from which a paper is set.
_FOR_PAPER = re.compile(r"coursekit/classroom/(templates/paper\.|paper/).*(?<!\.py)")
_IF_SLOW = "Every student's would be too. Set fewer points of data, or give the cell less to do."


def release(
    folder: Path,
    source: Path | None = None,
    settings: Path | None = None,
    solutions: Path | None = None,
    revise: Path | None = None,
) -> None:
    folders.require_empty(folder)
    solutions = solutions or _beside(folder.resolve())
    folders.require_empty(solutions)
    if solutions.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"--solutions must be outside {folder}, which students get.")
    earlier = solutions_folder.release_in(revise) if revise else None
    if revise and not (earlier and (revise / build.SOURCE.name).is_file()):
        raise UserError(
            f"--revise takes a release's solutions folder, with its {build.SOURCE.name}, "
            f"and {revise} is none."
        )

    made = build.load(settings, source or revise, earlier.newest if earlier else None)
    if not (earlier and earlier.newest.sets(setup_cell.constants_of(made.student))):
        for note in doubts.of_problem(made.settings, made.problem):
            print(f"Warning: {note}", file=sys.stderr)
    if earlier:
        earlier.require_same_questions(made.points)
    for_students = _student_files(made)

    print("Running the solved edition", flush=True)
    solved = _run_solved(made)
    for_instructor = _instructor_files(made, solved)
    revisions = [*(earlier.revisions if earlier else []), made.revision_with(solved)]
    whole = Release(revisions, made_from=stored.inputs_of(for_instructor))
    for_instructor[stored.FILE] = whole.to_bytes()
    folders.write_folders({solutions: for_instructor, folder: for_students})
    print(
        f"Release {whole.newest.release}, revision {len(whole.revisions)}, "
        f"made from {made.origin}\n  with the settings {made.settings.path}\n"
        f"  and the data {made.data}.\n"
        f"The solved edition passes every check. There are {sum(made.points.values()):g} points.\n"
        f"For students: {folder / layout.EDITION}\n"
        f"For you alone, and for grade --from: {solutions}"
    )


def _beside(folder: Path) -> Path:
    """DIR-solutions, numbered if an earlier release has that name."""
    endings = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    names = (folder.parent / f"{folder.name}-solutions{ending}" for ending in endings)
    return next(name for name in names if not name.exists())


def _run_solved(made: Edition) -> NotebookNode:
    """The solved edition as it ran, if it earns every automatic point and nothing in it fails."""
    with TemporaryDirectory() as scratch:
        folders.write_files(Path(scratch), {layout.EDITION: _bytes(made.solved)})
        path = Path(scratch, layout.EDITION)
        solved = execute(path, CELL_TIMEOUT, allow_errors=True, if_slow=_IF_SLOW)
    for cell in solved.cells:
        faults = [f"{name}: {plain(message)}" for name, message in errors(cell).items()]
        if is_check(cell) and not passed(cell):
            faults.append("the check does not pass")
        if faults:
            raise UserError(
                "the solved edition does not get full marks, so nothing was written.\n"
                f"  In the cell {cell.id} of {made.origin}, {faults[0]}"
            )
    return solved


def _instructor_files(made: Edition, solved: NotebookNode) -> dict[str, bytes]:
    """The answers, and the files from which a revision can be made."""
    rubric = [
        f"## {name} (out of {made.points[name]:g})\n\n{text}" for name, text in made.rubric.items()
    ]
    opening = "# Rubric\n\nThe model answers are in `solved.ipynb`."
    files = {"solved.ipynb": _bytes(solved), "rubric.md": "\n\n".join([opening, *rubric]).encode()}
    data = Path(layout.DATA).with_suffix(made.data.suffix).as_posix()
    text = made.settings.text
    if made.settings.data:
        text = re.sub(r"""(?im)^[ \t]*["']?data["']?\s*=.*""", f'data = "{data}"', text, count=1)
    return (
        made.pictures
        | files
        | {
            DEFAULTS.name: text.encode(),
            build.SOURCE.name: made.origin.read_bytes(),
            data: made.data.read_bytes(),
        }
    )


def _student_files(made: Edition) -> dict[str, bytes]:
    """The notebook, and the code for `python -m coursekit handin`."""
    code = installed.code_files()
    script = "import coursekit.__main__, coursekit.classroom.commands.handin\n"
    package = '"""The command that makes a PDF of the assignment."""\n'
    names = _imported(script, code) | set(filter(_FOR_PAPER.fullmatch, code))
    files = {name: code[name] for name in sorted(names) if not _ANSWERS.fullmatch(name)}
    return files | {
        "coursekit/__init__.py": package.encode(),
        layout.EDITION: _bytes(made.student),
        "README.md": layout.STUDENT_README.read_bytes(),
        "requirements.txt": installed.requirements(without=("arviz-stats", "scikit-learn")),
    }


def _imported(script: str, code: dict[str, bytes]) -> set[str]:
    """The files of ours that a script imports, directly or through one another."""
    found: set[str] = set()
    waiting: list[str | bytes] = [script]
    while waiting:
        for node in ast.walk(ast.parse(waiting.pop())):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                stems = ["/".join(parts[: n + 1]) for n in range(len(parts))]
                names = {stem + end for stem in stems for end in (".py", "/__init__.py")}
                for name in (names & code.keys()) - found:
                    found.add(name)
                    if not _ANSWERS.fullmatch(name):
                        waiting.append(code[name])
    return found


def _bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()
