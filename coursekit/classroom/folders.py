"""Writing folders of files, with nothing overwritten and nothing left half done."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from coursekit.classroom import UserError


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_folders(contents: Mapping[Path, dict[str, bytes]]) -> None:
    """Fill new or empty folders. Each is written under a hidden name, and renamed once all are."""
    drafts = {}
    for folder in contents:
        place = folder.resolve()
        drafts[place] = place.with_name(f".{place.name}.part")
    try:
        for draft, files in zip(drafts.values(), contents.values(), strict=True):
            shutil.rmtree(draft, ignore_errors=True)  # which a killed command may have left
            write_files(draft, files)
        for place, draft in drafts.items():
            _rename(draft, place)
    finally:
        for draft in drafts.values():
            shutil.rmtree(draft, ignore_errors=True)


def _rename(draft: Path, folder: Path) -> None:
    if folder != Path.cwd():
        with suppress(OSError):
            folder.rmdir()
    if not folder.exists():
        draft.rename(folder)
        return
    for entry in draft.iterdir():  # into a folder that must stay, such as the current one
        shutil.move(entry, folder)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is in use, and nothing is overwritten. Name a new folder.")
