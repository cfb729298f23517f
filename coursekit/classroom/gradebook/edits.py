"""What a person typed in one line of grades.csv.

A line's version names the state that it was written from, and an edit is a difference from that.
It is entered as typed over that state, for the work as it was then. So it replaces nothing that its
typist had not seen, and it waits if the work has changed since.
"""

import re
from collections import defaultdict
from dataclasses import replace

from coursekit.classroom.gradebook import columns
from coursekit.classroom.gradebook.columns import VERSION, Cells
from coursekit.classroom.gradebook.row import FLAG, Row
from coursekit.classroom.gradebook.store import SheetLine, Store
from coursekit.classroom.gradebook.tables import MOST_IN_A_CELL, as_typed

WHERE = "grades.csv"
_AS_UNICODE = "Save the sheet as CSV UTF-8"
_FEWEST_SORTED = 3  # cells; two that trade values are more likely a mended slip


class Doubt(Exception):
    """Why a line cannot be taken, and what to do about it."""


class Edits:
    """Takes in the lines of one sheet."""

    def __init__(self, store: Store, sheet_digest: str, is_unicode: bool) -> None:
        self.store, self.sheet_digest, self.is_unicode = store, sheet_digest, is_unicode
        self.filled = 0  # cells of ours that were empty
        self.replaced: list[str] = []  # what to say of each that was not
        self._changes: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by column

    def shuffled(self) -> list[str]:
        """The columns whose changed cells only traded values, as when one is sorted alone."""
        found = []
        for column, changes in self._changes.items():
            before, after = zip(*changes, strict=True)
            if len(changes) >= _FEWEST_SORTED and sorted(before) == sorted(after):
                found.append(column)
        return found

    def take(self, row: Row, line: Cells, known: SheetLine) -> None:
        ours = columns.ours(row)
        if not (edits := self._edits(line, known, ours)):
            return
        # The questions come first, since a sum that was typed too may then be right.
        for column in sorted(edits, key=lambda column: not columns.question_under(column, row)):
            field, text = columns.question_under(column, row) or column, edits[column]
            if not (column in ours and columns.is_a_sum(column)):
                self._enter(row, field, as_typed(text) if field in (*ours, FLAG) else text, known)
            elif not text or columns.same(text, columns.ours(row)[column]):
                continue
            elif field in row.marks:
                self._enter(row, field, text, known)
            else:
                raise Doubt(
                    f"{text:.40} is typed under {column}, which is worked out. Empty that cell, "
                    "and type the questions' points or an adjustment"
                )
        known.read |= edits  # so that a line which is read again says nothing new
        self.store.save_sheet_line(row.submission.id, line.get(VERSION, ""), known)

    def _edits(self, line: Cells, known: SheetLine, ours: Cells) -> Cells:
        foreign = set(line["student"]) - set(known.written["student"])
        if not (self.is_unicode or "".join(foreign).isascii()):
            raise Doubt(f"the name's letters are not those that were written. {_AS_UNICODE}")
        before, edits = known.written | known.read, {}
        deleted = {column: "" for column in before if column not in ours}
        for column, text in (deleted | line).items():
            was = before.get(column, "")
            if column in columns.NOT_READ or columns.same(text, was) or _lost_letters(text, was):
                continue
            if column in known.read and columns.same(text, known.written.get(column, "")):
                raise Doubt(
                    f"{column} is as it was before “{as_typed(was):.40}” was read there, so this "
                    "may be an old copy of the sheet"
                )
            if not (self.is_unicode or was.isascii()):
                raise Doubt(
                    f"{column} has changed, perhaps only by being saved as plain CSV. It was "
                    f"“{as_typed(was):.80}”. {_AS_UNICODE}, with that cell as it should be"
                )
            if len(text) > MOST_IN_A_CELL:
                raise Doubt(f"{column} has over {MOST_IN_A_CELL:,} characters. Shorten it")
            edits[column] = text
            self._changes[column].append((columns.plain(was), columns.plain(text)))
        return edits

    def _enter(self, row: Row, field: str, text: str, known: SheetLine) -> None:
        entry = row.entry(field, text, WHERE, self.sheet_digest)
        answer, out_of = known.work.get(field, (entry.answer, entry.out_of))
        over = " ".join(old.key for old in row.history(field) if old.key in known.entries)
        self.store.add(entry := replace(entry, answer=answer, out_of=out_of, replaces=over))
        row.take(entry)

        name, was = row.submission.name, as_typed(known.written.get(field, ""))
        if row.value(field) != text and field not in row.decisive:
            self.replaced.append(f"{field} for {name} was changed elsewhere too. Both are kept.")
        elif not was:
            self.filled += 1
        elif not text:
            self.replaced.append(f"{field} is cleared for {name}. It was {was:.40}.")
        else:
            self.replaced.append(f"{name} has {text:.40} for {field}, in place of {was:.40}.")


def _lost_letters(saved: str, written: str) -> bool:
    """Whether all that differs is a question mark for each letter that plain CSV lacks."""
    plain = [re.sub(rb"\?+", b"?", text.encode("cp1252", "replace")) for text in (saved, written)]
    return plain[0] == plain[1] and set(saved) - {"?"} < set(written) - {"?"}
