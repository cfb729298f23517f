"""What grade, mark, merge and export do first."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from coursekit.classroom import UserError, digest, installed
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate import marks

MERGED = "merged"  # the store's note of the second stores that need no more merging, as digests


def has_gradebook(out: Path) -> bool:
    """Of this version or an earlier one."""
    folder = MarksFolder(out)
    return folder.store.exists() or marks.has_earlier_gradebook(folder)


@contextmanager
def open_marks(out: Path, new: bool = False, merging: Sequence[Path] = ()) -> Iterator[MarksFolder]:
    """The marks folder, to this command alone and in today's format. `new`: it may be begun."""
    installed.require_extra("filelock", "joblib")
    if not new and not has_gradebook(out):
        raise UserError(f"{out} has no gradebook. Run: coursekit grade SUBMISSIONS --out {out}")
    folder = MarksFolder(out)
    with folder.locked():
        if marks.upgrade(folder):
            print(
                f"{out} has been upgraded, with all its marks. The files that this replaces are "
                f"kept in course/{marks.KEPT_IN}.",
                file=sys.stderr,
            )
        require_one_store(folder, merging)
        yield folder


def require_one_store(folder: MarksFolder, merging: Sequence[Path] = ()) -> None:
    merged = folder.store.note(MERGED, [])
    others = [path for path in folder.second_stores() if path not in map(Path.resolve, merging)]
    if unmerged := [f'"{path}"' for path in others if digest(path.read_bytes()) not in merged]:
        folder.withdraw_uploads()
        raise UserError(
            f"{folder.out} has a second store of marks, as Dropbox or OneDrive leaves when two "
            f'people mark at once. Run: coursekit merge "{folder.out}" {" ".join(unmerged)}'
        )
