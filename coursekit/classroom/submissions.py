"""Finding students' submissions, and laying one out as nbgrader expects it."""

import shutil
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from nbformat import NotebookNode

from coursekit.classroom import UserError, edition, folders
from coursekit.classroom.execute import read_notebook

_MOST_UNPACKED = 200_000_000  # bytes


def find_submissions(folder: Path) -> list[Path]:
    """Every file under the folder, except the PDF and page that come with a notebook or zip."""
    files = _visible(folder, "*") if folder.is_dir() else []
    stems = {path.with_suffix("") for path in files if _is_gradable(path)}
    if not stems:
        raise UserError(f"{folder} is not a folder with notebooks or hand-in zips in it.")
    return [path for path in files if _is_gradable(path) or path.with_suffix("") not in stems]


def unpack(submission: Path, target: Path, default_data: Path) -> NotebookNode:
    """The notebook. Its data, and the student's own modules if it came with any, go in target."""
    if not _is_gradable(submission):
        raise UserError("it is neither a notebook nor a hand-in zip.")
    folders.write_files(target, {folders.DATA: default_data.read_bytes()})
    is_zip = submission.suffix.lower() == ".zip"
    notebook = _unzip(submission, target) if is_zip else read_notebook(submission)
    if not any("nbgrader" in cell.metadata for cell in notebook.cells):
        raise UserError("it has none of the assignment's cells. Is it the right notebook?")
    return notebook


def _unzip(submission: Path, target: Path) -> NotebookNode:
    with TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(submission) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED:
                    raise UserError(f"it unpacks to more than {_MOST_UNPACKED // 10**6} MB.")
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise UserError(f"it is not a readable zip: {error}") from None
        found = _visible(Path(scratch), folders.EDITION) or _visible(Path(scratch), "*.ipynb")
        worked = folders.worked_notebooks(found[0].parent) if len(found) > 1 else []
        if len(found) != 1 and not worked:
            raise UserError(
                f"it should hold one {folders.EDITION}, but has {len(found)} notebooks."
            )
        ours = shutil.ignore_patterns("*.ipynb", "coursekit", "helpers.py", "timestamp.txt")
        shutil.copytree(found[0].parent, target, ignore=ours, dirs_exist_ok=True)
        return edition.merge(worked) if worked else read_notebook(found[0])


def _is_gradable(path: Path) -> bool:
    return path.suffix.lower() in (".ipynb", ".zip")


def _visible(folder: Path, pattern: str) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob(pattern)
        if path.is_file()
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    )
