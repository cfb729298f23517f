"""Finding each student's attempts in what the instructor downloaded, however it is laid out."""

import hashlib
import json
import re
import shutil
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from os import utime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import nbformat
from nbformat import NotebookNode

from coursekit.classroom import UserError, edition, file_stem, folders
from coursekit.shipped import NOTEBOOKS

_MOST_UNPACKED, _MOST_FOR_A_CLASS = 200_000_000, 5_000_000_000  # bytes
# How each system names a file, or its folder, in a download. `order` grows with each upload.
_SYSTEMS = {
    "moodle": r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_.*",
    "blackboard": r".+_(?P<name>(?P<id>[^_]+))_attempt_(?P<order>\d{4}(-\d\d){5}).*",
    "canvas": r"(?P<name>[^\WA-Z]+?)(?P<late>_LATE|_late)?_(?P<id>\d+)_"
    r"((?P<order>\d+)_.+|(text|link)\.html)",
}
_HANDIN = re.compile(r"(?i)(.+-handin)\W*(\d+\)?)?")  # perhaps with a browser's (1) after it
# Names that tell no student from another, and what copying makes of them.
_OUR_NAMES = [folders.EDITION, *(path.name for path in NOTEBOOKS.glob("0*.ipynb"))]
_NAMELESS = re.compile(
    rf"(?i)(copy.of.)?(untitled\d*|{'|'.join(re.escape(Path(n).stem) for n in _OUR_NAMES)})"
    r"([-_ ]*(copy ?\d*|\(\d+\)))*(\.\w+){1,2}"
)
_NOT_THEIRS = shutil.ignore_patterns(
    "*.ipynb*", "*.zip", "*-handin.*", ".*", "__*", "coursekit", "helpers.py", "_helpers"
)


@dataclass
class Student:
    id: str  # the same in every download, and safe as a file name
    name: str
    system: str = ""
    system_id: str = ""
    late: bool = False
    files: dict[str, Path] = field(default_factory=dict)  # by name in the download, oldest first


@dataclass
class Attempt:
    file: str  # as the download names it
    name: str  # the same, and where in a zip the notebook lies
    notebook: NotebookNode
    folder: Path | None  # what came with it

    @property
    def digest(self) -> str:
        """Equal for two downloads of the same work."""
        texts = [[cell.source, cell.get("attachments")] for cell in self.notebook.cells]
        modules = sorted(self.folder.glob("*.py")) if self.folder else []
        content = json.dumps(texts).encode() + b"".join(path.read_bytes() for path in modules)
        return hashlib.sha256(content).hexdigest()[:16]

    def copy_files(self, target: Path) -> None:
        """The student's own modules, pictures and data."""
        if self.folder:
            shutil.copytree(self.folder, target, ignore=_NOT_THEIRS, dirs_exist_ok=True)


def find_students(
    download: Path, scratch: Path, without: Path, known: Container[str] = ()
) -> list[Student]:
    """Everyone with a file in this folder or zip. Zips of a whole class are opened in scratch.

    `known` holds the ids from earlier downloads, which settle what a name alone cannot.
    """
    if not download.exists():
        raise UserError(f"{download} does not exist.")
    if download.is_dir():
        paths = [
            p for p in find_submissions(download) if without.resolve() not in p.resolve().parents
        ]
        found = {_relative(path, download): path for path in paths}
    else:
        found = {download.name: download}
    files: dict[str, Path] = {}
    for name, path in found.items():
        if _is_class(path, name, named=path == download):
            root = _extract(path, scratch, _MOST_FOR_A_CLASS)
            files |= _unwrapped({_relative(p, root): p for p in find_submissions(root)}, known)
        else:
            files[name] = path

    matches = {name: _match_system(name) for name in files}
    # Canvas numbers every upload, so hw_3_2026_x and hw_3_2026_y are not from Canvas.
    canvas = {Path(n).name.replace("_LATE", ""): m for n, m in matches.items() if m}
    uploads = Counter(parts["order"] for system, parts in canvas.values() if system == "canvas")
    students: dict[str, Student] = {}

    def age(name: str) -> tuple[int, str, float]:
        order = (match[1].get("order") or "") if (match := matches[name]) else ""
        return len(order), order, files[name].stat().st_mtime

    for name in sorted(files, key=age):
        system, parts = matches[name] or ("", {})
        if system and not (parts.get("order") and uploads[parts["order"]] > 1):
            key = f"{system}-{file_stem(parts['id'])}"
            student = students.setdefault(key, Student(key, parts["name"], system, parts["id"]))
            student.late = bool(parts.get("late"))
        else:
            key = _key(owner := _owner(name, files, known))
            student = students.setdefault(key, Student(key, owner))
        student.files[name] = files[name]
    return sorted(students.values(), key=lambda student: student.name.casefold())


def find_submissions(folder: Path) -> list[Path]:
    """Every file under the folder, except the PDF and page that come with a notebook or zip."""
    files = _visible(folder) if folder.is_dir() else []
    stems = {path.with_suffix("") for path in files if _looks_gradable(path)}
    if not stems:
        raise UserError(f"{folder.name} has no notebooks or hand-in zips in it.")
    return [path for path in files if _looks_gradable(path) or path.with_suffix("") not in stems]


def read_attempts(student: Student, scratch: Path) -> tuple[list[Attempt], dict[str, str]]:
    """The student's notebooks, oldest first, and why each file that should hold one does not."""
    attempts, faults = [], {}
    for name, path in student.files.items():
        beside = [p for p in path.parent.iterdir() if p.is_file() and _looks_gradable(p)]
        own_folder = "/" in name and set(beside) <= set(student.files.values())
        try:
            attempts += _open(path, name, name, scratch, own_folder)
        except (UserError, OSError) as error:
            faults[name] = str(error)
    if attempts:  # the other files then merely came along
        faults = {name: why for name, why in faults.items() if _looks_gradable(Path(name))}
    return attempts, faults


def unpack(submission: Path, target: Path, default_data: Path) -> NotebookNode:
    """The notebook. Its data, and the student's own modules if it came with any, go in target."""
    folders.write_files(target, {folders.DATA: default_data.read_bytes()})
    with TemporaryDirectory() as scratch:
        attempts = _open(submission, "", "", Path(scratch), own_folder=False)
        attempt = min(attempts, key=lambda attempt: not attempt.name.endswith(folders.EDITION))
        attempt.copy_files(target)
    return attempt.notebook


def _open(path: Path, file: str, name: str, scratch: Path, own_folder: bool) -> list[Attempt]:
    """The notebooks in a file, which is known by its content and not by its ending."""
    if not zipfile.is_zipfile(path):
        folder = path.parent if own_folder else None
        if re.fullmatch(r"0[1-5]_\w+\.ipynb", path.name):
            worked = folders.worked_notebooks(path.parent)
            if path in worked:
                return [Attempt(file, name, edition.merge(worked), folder)] * (path == worked[0])
        return [Attempt(file, name, _read(path), folder)]
    root, attempts = _extract(path, scratch, _MOST_UNPACKED), []
    fault = UserError("there is no notebook in it.")
    for member in sorted(_visible(root), key=lambda member: member.stat().st_mtime):
        if _looks_gradable(member) and name.lower().count(".zip") < 3:
            try:
                attempts += _open(member, file, f"{name}/{_relative(member, root)}", scratch, True)
            except UserError as error:
                fault = error
    if not attempts:
        raise fault
    return attempts


def _read(path: Path) -> NotebookNode:
    """What the student typed. Outputs and metadata that the schema refuses are no obstacle."""
    try:
        notebook = nbformat.from_dict(json.loads(path.read_bytes()))
        for part in (notebook, *notebook.cells):
            part.metadata = part.get("metadata") or NotebookNode()
        for cell in notebook.cells:
            cell.source = "".join(cell.get("source") or "").encode(errors="replace").decode()
    except (ValueError, AttributeError, TypeError) as error:
        if _looks_gradable(path):
            raise UserError(f"it is not a readable notebook or zip ({error!s:.80}).") from None
        raise UserError("it is neither a notebook nor a hand-in zip.") from None
    return notebook


def _match_system(name: str) -> tuple[str, dict[str, str]] | None:
    for part in name.split("/"):
        for system, pattern in _SYSTEMS.items():
            if match := re.fullmatch(pattern, part):
                return system, match.groupdict()
    return None


def _key(owner: str) -> str:
    return f"{file_stem(owner)}-{hashlib.sha256(ascii(owner).encode()).hexdigest()[:6]}"


def _unwrapped(files: dict[str, Path], known: Container[str]) -> dict[str, Path]:
    """A zip's files without the folder that was zipped, unless its name may be the student's."""
    top = next(iter(files)).partition("/")[0]
    if _match_system(top) or not all(name.startswith(f"{top}/") for name in files):
        return files
    bare = {name.removeprefix(f"{top}/"): path for name, path in files.items()}
    owners = {_owner(name, files, known) for name in files if _looks_gradable(Path(name))}
    again = any(_key(owner.partition("/")[2]) in known for owner in owners)
    return _unwrapped(bare, known) if len(owners) > 1 or again else files


def _owner(name: str, files: dict[str, Path], known: Container[str]) -> str:
    """Outside a known system: the folder if it is one student's, or else the file's own name."""
    path = Path(name)
    for folder in path.parents[:-1]:  # the nearest that holds work decides
        inside = [Path(n) for n in files if Path(n).parent == folder and _looks_gradable(Path(n))]
        if not inside or (folder.name == "handin" and len(inside) == 1):
            continue
        renamed = sum(not _NAMELESS.fullmatch(other.name) for other in inside)
        if renamed < min(2, len(inside)) or _key(folder.as_posix()) in known:
            return folder.as_posix()
        break
    stem = re.sub(r"(?i)\.ipynb$", "", path.with_suffix("").as_posix())
    return match[1] if (match := _HANDIN.fullmatch(stem)) else stem


def _is_class(path: Path, name: str, named: bool) -> bool:
    """Whether this is a zip of many students. One named on the command line usually is."""
    if _match_system(name) or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except zipfile.BadZipFile:
        return False
    work = [member for member in members if _looks_gradable(Path(member))]
    one_student = "helpers.py" in members or set(work) <= set(_OUR_NAMES)
    return any(map(_match_system, work)) or (named and not one_student)


def _extract(path: Path, scratch: Path, most: int) -> Path:
    root = Path(mkdtemp(dir=scratch), path.name)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > most:
                raise UserError(f"{path.name} unpacks to more than {most // 10**6} MB.")
            for member in archive.infolist():
                saved = time.mktime((*member.date_time, 0, 0, -1))
                utime(archive.extract(member, root), (saved, saved))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UserError(f"{path.name} is not a readable zip: {error}") from None
    return root


def _looks_gradable(path: Path) -> bool:
    return bool(re.search(r"(?i)(\.ipynb(\.txt)?|\.json|\.zip)$", path.name))


def _relative(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _visible(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    )
