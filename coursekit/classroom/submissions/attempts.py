"""The notebooks in a student's files, and what came with each."""

import hashlib
import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import nbformat
from nbformat import NotebookNode

from coursekit.classroom import UserError, digest, layout
from coursekit.classroom.edition import setup_cell
from coursekit.classroom.edition.stored import Notebook, Release
from coursekit.classroom.edition.worked import as_given, merge
from coursekit.classroom.submissions.download import (
    DEEPEST,
    MOST_FOR_A_FILE,
    Delivery,
    extract,
    holds_work,
    is_too_big,
)


@dataclass
class Attempt:
    file: str  # as the download names it
    name: str  # the same, and where in a zip the notebook lies
    order: str  # the upload's number or time, where the system gives one
    notebook: NotebookNode
    around: dict[str, Path]  # the other files, by the names that the notebook would use
    own_edition: Notebook | None = None  # the blank that it was done on, if no release has that
    own_modules: dict[str, bytes] | None = None  # of ours, if it was given others than today's

    def editions(self, release: Release) -> list[Notebook]:
        """All that its student may have been given."""
        own = self.own_edition or (as_given() if self.is_walkthrough else None)
        ours = [revision.notebook for revision in release.revisions]
        return [own, *ours] if own else ours

    @cached_property
    def digest(self) -> str:
        """Equal for two downloads of the same work."""
        texts = [[cell.source, cell.get("attachments")] for cell in self.notebook.cells]
        content = json.dumps(texts).encode()
        for name in sorted(self.around):
            if name.endswith(".py") and "/" not in name:
                content += self.around[name].read_bytes()
        return hashlib.sha256(content).hexdigest()[:16]

    @property
    def saved(self) -> str:
        """A digest of its outputs, or nothing if it has none."""
        outputs = [output for cell in self.notebook.cells for output in cell.get("outputs", [])]
        return digest(outputs) if outputs else ""

    @property
    def is_walkthrough(self) -> bool:
        """Notebooks 01 to 05, and no edition that was saved under the first one's name."""
        is_named = PurePosixPath(self.name).name.startswith("01_network_and_loss")
        return is_named and "training_data" not in setup_cell.constants_of(self.notebook)

    @property
    def data(self) -> Path | None:
        return self.around.get(layout.DATA)


def read_attempts(delivery: Delivery, scratch: Path) -> tuple[list[Attempt], dict[str, str]]:
    """The student's notebooks, oldest first, and why each file that should hold one does not."""
    big = [name for name, path in delivery.files.items() if is_too_big(path)]
    files = {name: path for name, path in delivery.files.items() if name not in big}
    loose = {delivery.own_name(name): path for name, path in files.items()}

    attempts: list[Attempt] = []
    faults: dict[str, str] = {}
    for name, path in files.items():
        order = delivery.origins[name].order if name in delivery.origins else ""
        around = _seen_from(delivery.own_name(name), loose)
        for place, notebook, near in _open(name, path, around, scratch, faults):
            attempts.append(Attempt(name, place, order, notebook, near))
    too_big = f"it is over {MOST_FOR_A_FILE // 10**6} MB, and was not kept."
    return attempts, faults | dict.fromkeys(big, too_big)


def _seen_from(notebook: str, files: dict[str, Path]) -> dict[str, Path]:
    """The files other than this one, named from its folder if they are in it."""
    folder = f"{PurePosixPath(notebook).parent}/"
    return {name.removeprefix(folder): path for name, path in files.items() if name != notebook}


def _open(
    place: str,
    path: Path,
    around: dict[str, Path],
    scratch: Path,
    faults: dict[str, str],
    depth: int = 0,
) -> Iterator[tuple[str, NotebookNode, dict[str, Path]]]:
    """The notebooks in a file, known by its content: where, which, and what is around.

    What should be one, and cannot be read, is added to `faults`.
    """
    members: dict[str, Path] = {}
    try:
        if zipfile.is_zipfile(path):
            if not (members := extract(path, scratch, MOST_FOR_A_FILE)):
                raise UserError("there is nothing in it.")
        elif path not in (worked := _walkthrough_of(path)):
            yield place, _read(path), around
        elif path == worked[0]:  # the five are one attempt
            yield place, merge(worked), around
    except (UserError, OSError) as error:
        if holds_work(path):  # any other file merely came along
            faults[place] = str(error)
    for name, member in sorted(members.items(), key=lambda pair: pair[1].stat().st_mtime):
        if depth < DEEPEST and holds_work(member):
            near = around | _seen_from(name, members)
            yield from _open(f"{place}/{name}", member, near, scratch, faults, depth + 1)


def _walkthrough_of(path: Path) -> list[Path]:
    is_numbered = re.fullmatch(r"0[1-5]_\w+\.ipynb", path.name)
    return layout.worked_notebooks(path.parent) if is_numbered else []


def _read(path: Path) -> NotebookNode:
    """What the student saved. Outputs and metadata that the schema refuses are no obstacle."""
    try:
        notebook = nbformat.from_dict(json.loads(path.read_bytes()))
        for part in (notebook, *notebook.cells):
            part.metadata = NotebookNode(part.get("metadata") or {})
        for cell in notebook.cells:
            cell.source = _text(cell.get("source") or "")
            cell.cell_type = str(cell.cell_type)
            cell.metadata.nbgrader = NotebookNode(cell.metadata.get("nbgrader") or {})
            cell.outputs = [_output(o) for o in cell.get("outputs") or [] if isinstance(o, dict)]
            for bundle in (cell.get("attachments") or {}).values():
                bundle.update({kind: _text(content) for kind, content in bundle.items()})
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise UserError(f"it is not a readable notebook or zip ({error!s:.80}).") from None
    return notebook


def _output(output: Any) -> NotebookNode:
    if "text" in output:
        output.text = _text(output.text)
    for kind, content in (output.get("data") or {}).items():
        if "json" not in kind:
            output.data[kind] = _text(content)
    return output


def _text(lines: Any) -> str:
    """A notebook file may store a text as a list of its lines."""
    text = "".join(map(str, lines)) if isinstance(lines, list) else str(lines)
    return text.encode(errors="replace").decode()
