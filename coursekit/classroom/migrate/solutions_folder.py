"""The release in a solutions folder, or in a folder that stood for one in an earlier format."""

from pathlib import Path

from coursekit.classroom import layout
from coursekit.classroom.edition import stored


def release_in(folder: Path) -> stored.Release | None:
    if (folder / stored.FILE).is_file():
        return stored.read(folder / stored.FILE)
    if not any((folder / name).is_file() for name in ("solved.ipynb", layout.EDITION)):
        return None
    from coursekit.classroom.migrate import v1_edition, v2_solutions

    return v2_solutions.release_in(folder) or v1_edition.release_in(folder)
