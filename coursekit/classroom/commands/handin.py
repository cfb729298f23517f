"""`coursekit handin`: run the assignment afresh, and write it up as a PDF, a page and a zip."""

import io
import os
import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode

from _helpers.progress import progress_bar
from coursekit._clashes import clashes
from coursekit.classroom import CELL_TIMEOUT, UserError, file_stem, folders, installed, layout
from coursekit.classroom.execute import execute, read_notebook
from coursekit.classroom.paper import Paper

_IMPORTS_COURSEKIT = re.compile(r"(?m)^\s*(from|import) coursekit\b")


def handin(
    name: str,
    out: Path,
    source: Path | None = None,
    timeout: int = CELL_TIMEOUT,
    allow_errors: bool = False,
) -> None:
    source = (source or Path.cwd()).resolve()
    edition = source if source.is_file() else source / layout.EDITION
    paths = [edition] if edition.is_file() else layout.worked_notebooks(source)
    if not paths:
        raise UserError(
            f"{source} has neither {layout.EDITION} nor notebooks 01 to 05. "
            "Run this in the folder that does, or name that folder with --from. "
            "For one notebook of another name, name the file with --from."
        )
    if not name.strip():
        raise UserError("--name is empty.")
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file, and --out must be a folder.")

    _name_clashes(paths)
    notebooks = _run(paths, timeout, allow_errors)
    for notebook in notebooks.values():
        notebook.metadata.authors = [{"name": name}]
    print("Typesetting", flush=True)
    paper = Paper(notebooks, name, paths[0].parent)
    stem = f"{file_stem(name)}-handin"
    files = {
        f"{stem}.pdf": paper.pdf(),
        f"{stem}.html": paper.html().encode(),
        f"{stem}.zip": _archive(notebooks, paths[0].parent),
    }

    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out) as staging:  # an earlier hand-in stays until this one is whole
        folders.write_files(Path(staging), files)
        for file in files:
            print("Wrote", (Path(staging) / file).replace(out / file))
    for problem in [*paper.problems, *_unanswered(notebooks)]:
        print(f"Warning: {problem}", file=sys.stderr)


def _name_clashes(paths: list[Path]) -> None:
    """The worked notebooks cannot run beside another helpers.py. The one-file edition can."""
    advice = clashes(str(paths[0].parent))
    about_helpers = advice.pop("helpers", None)
    if about_helpers and any(_IMPORTS_COURSEKIT.search(_source(path)) for path in paths):
        raise UserError(about_helpers)
    for line in advice.values():
        print(f"Warning: {line}", file=sys.stderr)


def _source(path: Path) -> str:
    return "\n".join(cell.source for cell in read_notebook(path).cells)


def _unanswered(notebooks: dict[str, NotebookNode]) -> list[str]:
    return [
        f"{name}, cell {n} still says YOUR ANSWER HERE."
        for name, notebook in notebooks.items()
        for n, cell in enumerate(notebook.cells, start=1)
        if cell.source.strip() == "YOUR ANSWER HERE"
    ]


def _run(paths: list[Path], timeout: int, allow_errors: bool) -> dict[str, NotebookNode]:
    """Execute the notebooks, two at a time. The first failure stops the rest."""
    failures: list[UserError] = []
    stop = Event()

    def tick() -> None:
        if stop.is_set():
            raise UserError("stopped")
        bar.update()

    def run(path: Path) -> NotebookNode | None:
        try:
            if not stop.is_set():
                bar.write(f"Running {path.name}")
                return execute(path, timeout, allow_errors, tick)
        except UserError as failure:
            failures.append(failure)
            stop.set()
        return None

    cells = sum(len(read_notebook(path).cells) for path in paths)
    with progress_bar(total=cells, unit=" cells") as bar, ThreadPoolExecutor(2) as pool:
        try:
            results = list(pool.map(run, paths))
        finally:
            stop.set()
    if failures:
        raise failures[0]
    return {path.name: notebook for path, notebook in zip(paths, results, strict=True) if notebook}


def _archive(notebooks: dict[str, NotebookNode], folder: Path) -> bytes:
    """A zip of the notebooks, the code they import, and every file of the folder that they name."""
    text = "\n".join(cell.source for notebook in notebooks.values() for cell in notebook.cells)
    files = {}
    if re.search(r"(?m)^\s*(from|import) .*\b(coursekit|helpers)\b", text):
        files = installed.code_files(folder if (folder / "coursekit").is_dir() else None)
        files["requirements.txt"] = installed.requirements()
    named = re.findall(r"""(?<=["'(])[^"'()\n\0]{1,200}(?=["')])""", text)
    for name in [*folder.glob("*.py"), *named, *map(unquote, named), "requirements.txt"]:
        if os.path.isfile(folder / name):  # which, unlike Path.is_file, takes any text calmly
            path = (folder / name).resolve()
            if path.is_relative_to(folder) and path.suffix != ".ipynb":
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    files |= {name: nbformat.writes(notebook).encode() for name, notebook in notebooks.items()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in sorted(files.items()):
            archive.writestr(name, content)
    return packed.getvalue()
