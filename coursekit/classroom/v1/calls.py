"""Functions of version 1 that no command uses. Programs written against it may."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbformat import NotebookNode

from coursekit.classroom import UserError, folders
from coursekit.classroom.edition import ASSIGNMENT
from coursekit.classroom.edition.build import load
from coursekit.classroom.grade.attempts import read_attempts
from coursekit.classroom.grade.submissions import Student, looks_gradable, visible
from coursekit.places import NOTEBOOKS


def find_source(source: Path | None) -> list[Path]:
    """The worked notebooks: in the folder named, or else in this one, or else as installed."""
    folders.require_nbgrader()
    paths = folders.worked_notebooks(source or Path.cwd())
    if source and not paths:
        raise UserError(f"{source} does not hold notebooks 01 to 05.")
    return paths or folders.worked_notebooks(NOTEBOOKS)


def build_course(course: Path, paths: list[Path]) -> Path:
    """Lay out an nbgrader course and generate its assignment. Returns the released folder."""
    notebook = nbformat.writes(load(None, paths[0].parent).source)
    folders.write_files(course / "source" / ASSIGNMENT, {folders.EDITION: notebook.encode()})
    nbgrader(course, "generate_assignment")
    return course / "release" / ASSIGNMENT


def nbgrader(course: Path, command: str, *options: str, timeout: float | None = None) -> None:
    """Run an nbgrader command, untouched by the user's own Jupyter settings and kernels."""
    private = {
        name: str(course / ".jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")
    }
    log = course / "nbgrader.log"
    with log.open("wb") as output:
        status = subprocess.call(
            [sys.executable, "-m", "nbgrader", command, ASSIGNMENT, *options],
            cwd=course,
            env=os.environ | private,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=timeout,
        )
    if status:
        text = log.read_text(encoding="utf-8", errors="replace")
        causes = re.findall(r"(?m)^\s*[\w.]+(?:Error|Entry): .*", text) or text.strip().splitlines()
        raise UserError(f"nbgrader {command} failed: {''.join(causes[-1:]).strip()}")


def unpack(submission: Path, target: Path, default_data: Path) -> NotebookNode:
    """The notebook. Its data, and the student's own modules if it came with any, go in target."""
    folders.write_files(target, {folders.DATA: default_data.read_bytes()})
    with TemporaryDirectory() as scratch:
        student = Student("", "", files={submission.name: submission})
        attempts, faults = read_attempts(student, Path(scratch))
        if not attempts:
            raise UserError(faults[submission.name])
        attempt = min(attempts, key=lambda attempt: not attempt.name.endswith(folders.EDITION))
        folders.write_files(target, attempt.files())
        if attempt.data:
            folders.write_files(target, {folders.DATA: attempt.data.read_bytes()})
    return attempt.notebook


def find_submissions(folder: Path) -> list[Path]:
    """Every file under the folder, except the PDF and page that come with a notebook or zip."""
    files = visible(folder) if folder.is_dir() else []
    stems = {path.with_suffix("") for path in files if looks_gradable(path)}
    if not stems:
        raise UserError(f"{folder.name} has no notebooks or hand-in zips in it.")
    return [path for path in files if looks_gradable(path) or path.with_suffix("") not in stems]
