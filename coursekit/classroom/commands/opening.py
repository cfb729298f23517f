"""What grade, mark and export do first."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coursekit.classroom import UserError, installed
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate import marks


def has_gradebook(out: Path) -> bool:
    """Of this version or an earlier one."""
    folder = MarksFolder(out)
    return folder.store.exists() or marks.has_earlier_gradebook(folder)


@contextmanager
def open_marks(out: Path, new: bool = False) -> Iterator[MarksFolder]:
    """The marks folder, to this command alone and in today's format. `new`: it may be begun."""
    installed.require_extra("filelock", "joblib")
    if not new and not has_gradebook(out):
        raise UserError(f"{out} has no gradebook. Run: coursekit grade SUBMISSIONS --out {out}")
    folder = MarksFolder(out)
    with folder.locked():
        marks.upgrade(folder)
        yield folder
