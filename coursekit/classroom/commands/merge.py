"""`coursekit merge`: take the entries that other copies of a marks folder have, and export."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from coursekit.classroom import UserError, digest, listed
from coursekit.classroom.commands.export import write_all
from coursekit.classroom.commands.opening import MERGED, open_marks
from coursekit.classroom.gradebook import sheet, tables
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate import marks


def merge(out: Path, copies: Sequence[Path]) -> None:
    """All the copies are taken, or none."""
    copies = [_with_its_folder(copy) for copy in copies]
    copies = [one for copy in copies for one in (copy, *MarksFolder(copy).second_stores())]
    with open_marks(out, merging=copies) as folder, TemporaryDirectory() as scratch:
        opened = {copy: _open(copy, folder, Path(mkdtemp(dir=scratch))) for copy in copies}
        with folder.store.changing():
            said = [_take(theirs, copy, folder) for copy, theirs in opened.items()]
        print("\n".join(said))
        write_all(folder)


def _with_its_folder(copy: Path) -> Path:
    """A store that lies in its marks folder stands for that, whose sheet may have more."""
    if not copy.exists():
        raise UserError(f"{copy} does not exist.")
    folder = copy.resolve().parent.parent
    return folder if copy.resolve() == MarksFolder(folder).store.path else copy


def _open(copy: Path, ours: MarksFolder, scratch: Path) -> MarksFolder:
    """A copy of the copy, in today's format and with its sheet read. Theirs is never opened, since
    even reading a store may finish what a killed command left in its journal.
    """
    theirs = MarksFolder(scratch)
    store = MarksFolder(copy).store.path if copy.is_dir() else copy
    if store.is_file() and store.read_bytes().startswith(b"SQLite"):
        theirs.root.mkdir()
        shutil.copyfile(store, theirs.store.path)
        if Path(f"{store}-journal").is_file():
            shutil.copyfile(f"{store}-journal", f"{theirs.store.path}-journal")
    elif marks.has_earlier_gradebook(MarksFolder(copy)):
        shutil.copytree(copy, scratch, copy_function=shutil.copyfile, dirs_exist_ok=True)
    else:
        raise UserError(f"{copy} is neither a marks folder (unzipped) nor its marks.sqlite.")
    if (typed := copy / sheet.FILE).is_file():
        sheet.require_no_other_sheet(typed)
        (scratch / sheet.FILE).write_bytes(tables.content_of(typed))
    try:
        marks.upgrade(theirs)
        _require_our_class(theirs, ours)
        if (path := scratch / sheet.FILE).is_file() and (content := path.read_bytes()):
            with theirs.store.changing():
                read_before = len(theirs.store.entries())
                sheet.take_in(content, typed, theirs.store, theirs.rows())
                if unread := len(theirs.store.entries()) - read_before:
                    print(f"Unread edits in {typed}: {unread}. Once merged, undo them only here.")
    except UserError as error:
        why = str(error).replace(str(theirs.store.path), "its store")
        raise UserError(f"{copy} cannot be merged, so no copy was: {why}") from None
    return theirs


def _require_our_class(theirs: MarksFolder, ours: MarksFolder) -> None:
    """And that it is not ahead of ours: its marks would be for work that nobody here can see."""
    known, ahead = ours.submissions(), []
    for key, submission in (submissions := theirs.submissions()).items():
        if key not in known or not set(submission.deliveries) <= set(known[key].deliveries):
            ahead.append(submission.name)
    is_ours = theirs.store.exists() and theirs.release.ids & ours.release.ids
    if not is_ours or (submissions and not known.keys() & submissions):
        raise UserError("it is of another class or assignment.")
    if not all(ours.release.has(revision.wording) for revision in theirs.release.revisions):
        ahead.append("a revision of the assignment")
    if ahead:
        raise UserError(
            f"it has graded what {ours.out} has not: {listed(ahead)}. If it is of this class, "
            f"move the copy out of {ours.out} if it lies there, grade that work here, and merge."
        )


def _take(theirs: MarksFolder, copy: Path, ours: MarksFolder) -> str:
    known = {entry.key for entry in ours.store.entries()}
    new = [entry for entry in theirs.store.entries() if entry.key not in known]
    for entry in new:
        ours.store.add(replace(entry, where=f"{entry.where} of {copy}"))
    if copy.resolve() in ours.second_stores():
        merged = {*ours.store.note(MERGED, []), digest(copy.read_bytes())}
        ours.store.save_note(MERGED, sorted(merged))
        for key in theirs.submissions():  # either store may have written the folder's sheet
            lines = theirs.store.sheet_lines(key) | ours.store.sheet_lines(key)
            for version, line in lines.items():
                ours.store.save_sheet_line(key, version, line)
    return f"New entries from {copy}: {len(new)}."
