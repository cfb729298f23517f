"""A marks folder of any earlier version, brought up to today's.

Each version is read into what the next one held, and the store is then made in one transaction.
Until that commits the old files are the gradebook, so an interrupted upgrade starts over. After
it they are moved to course/before-upgrade, where no earlier version will write to them.
"""

from pathlib import Path

from coursekit._files import write_whole
from coursekit.classroom.gradebook import sheet
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate import v1_marks, v4_marks

KEPT_IN = "before-upgrade"
_VERSION_2, _VERSION_3 = "edition.json", "release.json"
_REPLACED = (
    *("students", "rows", "batches.json", "roster.csv", "last-written.csv", "moodle-written.json"),
    *("gradebook.db", "gradebook.db-journal", "nbgrader_config.py", "source"),
    *(_VERSION_2, _VERSION_3),
)


def has_earlier_gradebook(folder: MarksFolder) -> bool:
    return any((folder.root / name).is_file() for name in (_VERSION_2, _VERSION_3))


def upgrade(folder: MarksFolder) -> bool:
    """For a caller who holds the lock. Returns whether the marks have moved to a new store."""
    kept, path, has_moved = folder.root / KEPT_IN, folder.out / sheet.FILE, False
    if folder.store.format() == 4:
        _keep(folder.store.path, kept / "marks-4.sqlite")
        _keep(path, kept / "grades-4.csv")
        v4_marks.upgrade(folder)
        has_moved = True
    if not folder.store.exists():
        _keep(path, kept / sheet.FILE)
        if has_earlier_gradebook(folder):
            has_moved = _make_the_store(folder)
        elif path.is_file():
            v1_marks.put_aside(folder)
    for name in _REPLACED:
        if (folder.root / name).exists() and not (kept / name).exists():
            kept.mkdir(exist_ok=True)
            (folder.root / name).rename(kept / name)
    return has_moved


def _keep(path: Path, copy: Path) -> None:
    if path.is_file() and not copy.exists():
        write_whole(copy, path.read_bytes())


def _make_the_store(folder: MarksFolder) -> bool:
    from coursekit.classroom.migrate import v2_marks, v3_marks

    is_version_3 = (folder.root / _VERSION_3).is_file()
    held = v3_marks.read(folder) if is_version_3 else v2_marks.read(folder)
    if held:
        with folder.store.changing():
            v3_marks.enter(held, folder)
    return bool(held)
