"""Finding each student's files in what the instructor downloaded, however it is laid out."""

import hashlib
import re
import time
import zipfile
import zlib
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import utime
from pathlib import Path
from tempfile import mkdtemp

from coursekit.classroom import UserError, digest, file_stem, layout
from coursekit.classroom.submissions import names
from coursekit.classroom.submissions.names import Origin

MOST_FOR_A_FILE, MOST_FOR_A_CLASS = 200_000_000, 5_000_000_000  # bytes, unpacked
DEEPEST = 3  # zips within zips
_MOST_WITHOUT_WORK = 30  # files; a folder of more, with no notebook, is the wrong folder
_HANDIN = re.compile(r"(?i)(.+-handin)\W*(\d+\)?)?")  # perhaps with a browser's (1) after it
_LISTINGS = ("index.html", "submission_metadata.yml")  # which D2L and Gradescope add
_NAMED_IN_UTF_8 = 0x800  # a flag of the zip format


@dataclass
class Delivery:
    """What one download holds for one student. Outside a known system, names only suggest so."""

    id: str  # the same in every download, and safe as a file name
    name: str
    system: str = ""
    system_id: str = ""
    late: bool = False
    files: dict[str, Path] = field(default_factory=dict)  # by name in the download, oldest first
    origins: dict[str, Origin] = field(default_factory=dict)

    @cached_property
    def folder(self) -> str:
        """Where it is kept, under received/. The same files in another download have the same."""
        contents = sorted((name, fingerprint(path)) for name, path in self.files.items())
        return f"{self.id}/{digest(contents)[:10]}"

    def own_name(self, file: str) -> str:
        """What the student called this file, without what a learning system put before that."""
        return self.origins[file].file or file if file in self.origins else file


def find_deliveries(
    download: Path,
    scratch: Path,
    without: Path,
    known: Container[str] = (),
    canvas_ids: Collection[str] = (),
) -> list[Delivery]:
    """Every file in this folder or zip, by student. Zips of a whole class are opened in scratch.

    `known` holds the ids from earlier downloads, which settle what a name alone cannot.
    """
    files = _files_in(download, scratch, without, known)
    work = [name for name, path in files.items() if holds_work(path)]
    origins = names.recognise(files, canvas_ids)
    has_scans = any(name.lower().endswith((*layout.PICTURES, ".heic", ".pdf")) for name in files)
    if not (work or origins or (has_scans and len(files) <= _MOST_WITHOUT_WORK)):
        raise UserError(f"{download.name} has no notebooks or hand-in zips in it.")
    owners = {name: _owner(name, work, known) for name in work if name not in origins}

    def age(name: str) -> tuple[tuple[int, str], float]:
        order = origins[name].order if name in origins else ""
        return names.age(order), files[name].stat().st_mtime

    deliveries: dict[tuple[str, str, str], Delivery] = {}
    for name in sorted(files, key=age):
        if origin := origins.get(name):
            if origin.system == names.MOODLE:  # which gives no number, but dates its files
                origin = replace(origin, order=str(int(files[name].stat().st_mtime)))
            key = f"{origin.system}-{file_stem(origin.id)}"
            new = Delivery(key, origin.name, origin.system, origin.id)
            delivery = deliveries.setdefault((origin.system, origin.id, origin.name), new)
            delivery.late, delivery.origins[name] = origin.late, origin
        else:
            owner = owners.get(name) or _goes_with(name, owners)
            if not owner and (name in _LISTINGS or names.is_ours(name, files[name])):
                continue
            owner = owner or _stem(name)
            delivery = deliveries.setdefault(("", "", owner), Delivery(_key(owner), owner))
        delivery.files[name] = files[name]
    return sorted(deliveries.values(), key=lambda delivery: delivery.name.casefold())


def looks_gradable(path: Path) -> bool:
    return bool(re.search(r"(?i)(\.ipynb(\.txt)?|\.json|\.zip)$", path.name))


def holds_work(path: Path) -> bool:
    """Whether a file is a notebook or a hand-in, by its ending or else by how it begins."""
    if re.search(r"(?i)\.(ipynb|zip)\b[^.]*$", path.name):  # a.ipynb (1), but no a.ipynb.pdf
        return True
    with path.open("rb") as file:
        start = file.read(10_000).replace(b"\0", b"")
    return bool(re.match(rb'(?s)\W*\{.*"(cells|nbformat)"', start))


def is_too_big(path: Path) -> bool:
    return path.stat().st_size > MOST_FOR_A_FILE


def fingerprint(path: Path) -> str:
    if is_too_big(path):
        return str(path.stat().st_size)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def visible(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.name not in ("Thumbs.db", "desktop.ini")
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    )


def files_under(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in visible(folder)}


def extract(path: Path, scratch: Path, most: int) -> dict[str, Path]:
    """A zip's files by name, unpacked with their dates."""
    root = Path(mkdtemp(dir=scratch), path.name)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > most:
                raise UserError(f"{path.name} unpacks to more than {most // 10**6} MB.")
            for member in archive.infolist():
                if not member.flag_bits & _NAMED_IN_UTF_8:  # macOS writes UTF-8 and omits the flag
                    with suppress(UnicodeError):
                        member.filename = member.filename.encode("cp437").decode()
                saved = time.mktime((*member.date_time, 0, 0, -1))
                utime(archive.extract(member, root), (saved, saved))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UserError(f"{path.name} is not a readable zip: {error}") from None
    return files_under(root)


def _files_in(
    download: Path, scratch: Path, without: Path, known: Container[str]
) -> dict[str, Path]:
    if not download.exists():
        raise UserError(f"{download} does not exist.")
    found = files_under(download) if download.is_dir() else {download.name: download}
    files: dict[str, Path] = {}
    for name, path in found.items():
        if path != download and without.resolve() in path.resolve().parents:
            continue
        inside = {name: path}
        if _is_class(path, name, named=path == download):
            inside = _unwrapped(extract(path, scratch, MOST_FOR_A_CLASS), known)
        for member, place in inside.items():
            if member in files and files[member].read_bytes() != place.read_bytes():
                member = f"{name} unzipped/{member}"  # two downloads, side by side
            files[member] = place
    return files


def _is_class(path: Path, name: str, named: bool) -> bool:
    """Whether this is a zip of many students. One named on the command line usually is."""
    if names.recognise([name]) or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except zipfile.BadZipFile:
        return False
    work = [member for member in members if looks_gradable(Path(member))]
    one_student = "helpers.py" in members or (bool(work) and set(work) <= set(names.OUR_NAMES))
    return bool(names.recognise(work or members)) or (named and not one_student)


def _unwrapped(files: dict[str, Path], known: Container[str]) -> dict[str, Path]:
    """A zip's files without the folder that was zipped, unless its name may be the student's."""
    top = next(iter(files), "").partition("/")[0]
    if names.recognise([top]) or not all(name.startswith(f"{top}/") for name in files):
        return files
    bare = {name.removeprefix(f"{top}/"): path for name, path in files.items()}
    work = [name for name, path in files.items() if holds_work(path)]
    owners = {_owner(name, work, known) for name in work}
    again = any(_key(owner.partition("/")[2]) in known for owner in owners)
    return _unwrapped(bare, known) if len(owners) > 1 or again else files


def _key(owner: str) -> str:
    return f"{file_stem(owner)}-{hashlib.sha256(ascii(owner).encode()).hexdigest()[:6]}"


def _owner(name: str, work: list[str], known: Container[str]) -> str:
    """Outside a known system: the folder if it seems one student's, or else the file's own name."""
    for folder in Path(name).parents[:-1]:  # the nearest that holds work decides
        inside = [other for other in work if Path(other).parent == folder]
        if not inside or (folder.name == "handin" and len(inside) == 1):
            continue
        renamed = sum(not names.is_nameless(other) for other in inside)
        if renamed < min(2, len(inside)) or _key(folder.as_posix()) in known:
            return folder.as_posix()
        break
    return _stem(name)


def _goes_with(name: str, owners: dict[str, str]) -> str:
    """A picture or a PDF goes with work of the same name, or with the only work in its subfolder.

    Anything more would be a guess: two students may each send an image.png.
    """
    if _stem(name) in owners.values():
        return _stem(name)
    for folder in Path(name).parents[:-1]:
        if near := {owners[work] for work in owners if Path(work).is_relative_to(folder)}:
            return near.pop() if len(near) == 1 else ""
    return ""


def _stem(name: str) -> str:
    stem = re.sub(r"(?i)\.ipynb$", "", Path(name).with_suffix("").as_posix())
    return match[1] if (match := _HANDIN.fullmatch(stem)) else stem
