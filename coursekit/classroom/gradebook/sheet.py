"""grades.csv as an editor of the store: what was typed is taken in, and it is written anew.

It is a form. Nothing in it is matched by likeness, and one doubt leaves all of it unread.
"""

import re
from collections import defaultdict
from itertools import count
from pathlib import Path

from coursekit._files import write_whole
from coursekit.classroom import UserError, digest, listed
from coursekit.classroom.gradebook import columns, tables
from coursekit.classroom.gradebook.columns import VERSION, Cells
from coursekit.classroom.gradebook.edits import Doubt, Edits
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.row import FLAG, Row
from coursekit.classroom.gradebook.store import SheetLine, Store

FILE = "grades.csv"
# The store's notes: the rows and columns that were added to the sheet, and its digest as written.
ADDED_ROWS, _ADDED_COLUMNS, _WRITTEN = "added rows", "added columns", "sheet"
_MOST_DOUBTS = 10  # that are named


class _SavedMeanwhile(Exception):
    pass


def update(folder: MarksFolder) -> dict[str, Row]:
    """For a caller who holds the lock. Returns the rows as the sheet now shows them."""
    while True:
        try:
            require_no_other_sheet(folder.out / FILE)
            return _update(folder, folder.out / FILE)
        except _SavedMeanwhile:
            continue
        except UserError:
            folder.withdraw_uploads()  # the sheet may say otherwise
            raise


def is_as_written(folder: MarksFolder) -> bool:
    """False if the sheet may hold something that the store lacks."""
    written = folder.store.note(_WRITTEN, "")
    found = _content(folder.out / FILE)
    return not (written and found) or digest(found) == written


def _update(folder: MarksFolder, path: Path) -> dict[str, Row]:
    """The store first and then the file, so that a stop between the two loses nothing."""
    found, said = _content(path), []
    with folder.store.changing():
        rows = folder.rows()
        if not rows:
            return rows
        if found:  # even if it is as we wrote it: the work for an added line may have come
            said = take_in(found, path, folder.store, rows)
            rows = folder.rows()
            if digest(found) != folder.store.note(_WRITTEN, ""):
                _back_up(found, folder.out / "edited")
        content = _to_write(folder.store, rows)
        _require_as_read(path, found)
        if content != found:
            _require_closed(path)
    for line in said:
        print(line)
    if content != found:
        write_whole(draft := folder.root / f"{FILE}.part", content)
        _require_as_read(path, found)
        draft.replace(path)
    return rows


def take_in(content: bytes, path: Path, store: Store, rows: dict[str, Row]) -> list[str]:
    """For a caller who is changing the store. Returns what to tell the instructor."""
    ours = columns.ours(next(iter(rows.values())))
    lines, is_unicode = read(content, path, ours)
    edits, doubts = Edits(store, digest(content), is_unicode), []
    names, numbers = defaultdict(set), defaultdict(list)
    for key, row in rows.items():
        for name in (row.submission.name, row.name):
            for form in (name, name.encode("cp1252", "replace").decode("cp1252")):
                names[form.casefold()].add(key)
    # A code page spoils the name with which an id may begin, and not the digest that ends it.
    spoilt = {key.rpartition("-")[2]: key for key in rows if not key.isascii()}
    for number, line in lines.items():
        if (key := line.get("id", "")) not in rows:
            line["id"] = spoilt.get(key.rpartition("-")[2], key)
        numbers[line["id"]].append(number)
    for number, line in lines.items():
        key, whose = line["id"], names[tables.as_typed(line["student"]).casefold()]
        try:
            if key:
                known = _as_written(line, numbers[key], whose, store)
                edits.take(rows[key], line, known)
            elif whose:
                raise Doubt("it has a row's name and no id. Type in that row, and delete this line")
        except Doubt as doubt:
            doubts.append(f"\n  line {number} ({line['student']:.40}): {doubt}.")
    for column in edits.shuffled():
        doubts.append(
            f"\n  {column}: its cells have only traded places, as when a column is sorted alone. "
            "Undo that. If you meant it, change some of them now, and the rest afterwards."
        )
    if doubts:
        raise _refusal(path, doubts)

    said = [f"From {FILE}: {change}" for change in edits.replaced]
    if edits.filled:
        said.append(f"Cells newly filled in {FILE}: {edits.filled}.")
    earlier = {"", *(line.get("student") for line in store.note(ADDED_ROWS, []))}
    added = [line for line in lines.values() if not line["id"]]
    if new := [line["student"] for line in added if line["student"] not in earlier]:
        said.append(
            f"A row that you add to {FILE} stays there, and is not uploaded: {listed(new)}. "
            "To give a partner the mark, name both under belongs_to in the sender's row."
        )
    keep_additions([*lines.values()], ours, store)
    return said


def _refusal(path: Path, doubts: list[str]) -> UserError:
    more = f"\n  and {len(doubts) - _MOST_DOUBTS} more." * (len(doubts) > _MOST_DOUBTS)
    return UserError(
        f"nothing in {path} has been read, and it is left as it is."
        f"{''.join(doubts[:_MOST_DOUBTS])}{more}\n"
        "Or move it out of the folder. The next command writes a new one, with all that was read "
        "before, and you can type there whatever only the old one has."
    )


def _as_written(line: Cells, numbers: list[int], whose: set[str], store: Store) -> SheetLine:
    """`numbers` are those of the lines with this id, and `whose` the rows that have this name."""
    if len(numbers) > 1:
        raise Doubt(
            f"the lines {numbers[0]} and {numbers[1]} have the same id. Leave one. A partner goes "
            "under belongs_to, and another marker's work comes in by coursekit merge"
        )
    if not (known := store.sheet_lines(line["id"]).get(line.get(VERSION, ""))):
        raise Doubt(
            "this folder wrote no line with that id and version. Undo any change to those two "
            "columns. Another marker's work comes in by coursekit merge"
        )
    if whose and line["id"] not in whose and line["student"] != known.written["student"]:
        raise Doubt(
            f"that is another row's name, and the line is that of {known.written['student']:.40}. "
            "If one column was sorted alone, put each name and its marks back in their own line"
        )
    return known


def keep_additions(lines: list[Cells], ours: Cells, store: Store) -> None:
    """The instructor's own columns, even empty ones, and the lines that are no submission's."""
    header = dict.fromkeys(column for line in lines for column in line)
    # Format 4 had kept_ columns of its own, whose values are now clashes.
    own = [column for column in header if column.removeprefix("kept_") not in ours]
    store.save_note(_ADDED_COLUMNS, own)
    store.save_note(ADDED_ROWS, [line for line in lines if not line.get("id")])


def _to_write(store: Store, rows: dict[str, Row]) -> bytes:
    """The sheet as it should be. The store remembers each line, to know its edits later."""
    lines = []
    for key, row in rows.items():
        line = columns.line_of(row)
        if line.written[VERSION] not in store.sheet_lines(key):
            store.save_sheet_line(key, line.written[VERSION], line)
        lines.append(line.written)
    lines += [{c: text for c, text in line.items() if text} for line in store.note(ADDED_ROWS, [])]

    names = [*columns.ours(next(iter(rows.values()))), *store.note(_ADDED_COLUMNS, [])]
    header = list(dict.fromkeys(names + [column for line in lines for column in line]))
    table = [header, *([line.get(column, "") for column in header] for line in lines)]
    content = tables.to_csv(table).encode("utf-8-sig", errors="replace")
    store.save_note(_WRITTEN, digest(content))
    return content


def read(content: bytes, path: Path, ours: Cells) -> tuple[dict[int, Cells], bool]:
    """The lines under the header, by number, and whether they were saved as Unicode."""
    text, is_unicode = tables.decoded(content, path)
    table = tables.from_header(text, lambda cells: {"student", "file"} <= set(cells))
    if not table:
        raise UserError(
            f"{path} has no header with the columns student and file, so what you typed cannot be "
            "read. It is left as it is. Put the header back, or move the file elsewhere."
        )
    names, lines = _names(table.pop(min(table)), path, ours), {}
    for number, cells in table.items():
        pairs = zip(names, cells, strict=True)
        lines[number] = {c: text for c, text in pairs if text or not c.startswith("column_")}
    return lines, is_unicode


def name_of(heading: str, ours: Cells) -> str:
    """Our columns are known however they are spelt."""
    plain = re.sub(r"\W+", "_", heading.lower())
    return plain if plain in (*ours, *columns.NOT_READ, FLAG) else heading


def _names(header: list[str], path: Path, ours: Cells) -> list[str]:
    """Each column has a name of its own."""
    names: list[str] = []
    for n, typed in enumerate(header, start=1):
        name = name_of(typed, ours)
        if name in ours and name in names:
            raise UserError(f"{path} has two columns called {name}. Rename or delete one.")
        names.append(name if name and name not in names else f"column_{n}_{name}".rstrip("_"))
    return names


def _content(path: Path) -> bytes | None:
    return tables.content_of(path) if path.exists() else None


def require_no_other_sheet(path: Path) -> None:
    """What was typed may be only in a spreadsheet's own format, or in a sync client's copy."""
    saved = path.stat().st_mtime if path.exists() else 0
    others = [one for one in path.parent.glob("[!.~]*") if path.stem in one.name and one != path]
    for other in others:
        if other.suffix == ".csv":
            raise UserError(
                f"{other} is a second sheet, and only {FILE} is read. Move it out of the folder, "
                f"run the command again, and then type in {FILE} whatever only that one has."
            )
        if other.suffix in (".xlsx", ".xls", ".ods", ".numbers") and other.stat().st_mtime > saved:
            raise UserError(
                f"{other} is newer than {FILE}, and only {FILE} is read. If you typed marks in "
                f"it, save it as CSV UTF-8 over {FILE}. If not, move it out of that folder."
            )


def _require_as_read(path: Path, found: bytes | None) -> None:
    if _content(path) != found:
        raise _SavedMeanwhile


def _require_closed(path: Path) -> None:
    """On Windows, a spreadsheet keeps others from writing to the file that it shows."""
    try:
        path.open("r+b").close()
    except FileNotFoundError:
        pass
    except PermissionError:
        raise UserError(
            f"{path} cannot be written. Save and close it, and run the command again."
        ) from None


def _back_up(content: bytes, folder: Path) -> None:
    if not any(earlier.read_bytes() == content for earlier in folder.glob("grades-*.csv")):
        names = (folder / f"grades-{n}.csv" for n in count(1))
        write_whole(next(name for name in names if not name.exists()), content)
