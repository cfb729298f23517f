"""A table's columns as someone choosing among them sees them, and the choices that are obvious."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

from coursekit._data.cells import MISSING, fold, measurement, shorten
from coursekit._data.table import LABEL_NAMES, Table, distinct_names, letters
from coursekit._data.values import are_truths, classes_of

_MOST_CLASSES = 50


def titles_of(table: Table) -> list[str]:
    """A different title for each column: its name, or its letter in a spreadsheet, or both."""
    return distinct_names([shorten(name) for name in table.names], table.places)


def title_for(chosen: object, places: Mapping[str, int]) -> object:
    """The title of a column that was chosen by its title, its place or its letter."""
    if chosen in list(places):
        return chosen
    by_place = (title for title, at in places.items() if chosen in (at, f"column {letters(at)}"))
    return next(by_place, None)


def guess_label(table: Table, titles: list[str]) -> str | None:
    """The only column with two values, or the only such column that is named like a label."""
    spellings = {title: set(table.column(i)) for i, title in enumerate(titles)}
    few = {title: {*map(fold, cells)} for title, cells in spellings.items() if len(cells) < 20}
    likely = [title for title, values in few.items() if len(values - MISSING) == 2]
    likely = [title for title in likely if fold(title) in LABEL_NAMES] or likely
    return likely[0] if len(likely) == 1 else None


def guess_features(table: Table, titles: list[str], label: str | None) -> list[str | None]:
    """The two columns of measurements, if there are just two. Yes/no counts if there are fewer."""
    others = {title: i for i, title in enumerate(titles) if title != label}
    found = list(islice((title for title, i in others.items() if _is_numeric(table, i)), 3))
    if len(found) < 2:
        found = [title for title, i in others.items() if title in found or _is_yes_no(table, i)]
    return [*found] if len(found) == 2 else [None, None]


def _is_numeric(table: Table, column: int) -> bool:
    """Whether a column is mostly numbers, other than the rows' own numbers."""
    values = [measurement(cell) for cell in table.column(column)[:200]]
    counting = values in ([*range(len(values))], [*range(1, len(values) + 1)])
    return not counting and 2 * values.count(None) < len(values)


def _is_yes_no(table: Table, column: int) -> bool:
    return are_truths(table.column(column)[:200])


class Labels:
    """The values in the label's column. Each is folded, so that Cat and cat are one."""

    def __init__(self, table: Table, column: int) -> None:
        self.names = {value: shorten(text) for value, text in classes_of(table, column).items()}
        if not self.names:
            raise table.fault("the label has no value in any row. Choose another column.")
        if len(self.names) > _MOST_CLASSES:
            raise table.fault(
                f"the label has {len(self.names):,} different values. Choose another column."
            )
        self.by_line = {line: fold(row[column]) for line, row in table.rows.items()}
        self._counts = Counter(self.by_line.values())

    def leave_out(self, lines: Iterable[int]) -> None:
        self._counts.subtract(self.by_line[line] for line in lines)

    def name(self, value: str) -> str:
        """A value as the file spells it. Class 1 of a file of zeros is in no row."""
        return self.names.get(value, value)

    def counts(self, values: Iterable[str]) -> dict[str, int]:
        """How many rows have each of these values, by name."""
        counts: Counter[str] = Counter()
        for value in values:
            counts[self.name(value)] += self._counts[value]  # two long names may shorten alike
        return dict(counts)
