"""A table's columns as someone choosing among them sees them, and the choices that are obvious."""

from collections import Counter
from html import escape
from itertools import islice

from coursekit.textfiles import LABEL_NAMES, MISSING, Table, fold, number, shorten


def titles_of(table: Table) -> list[str]:
    """A different title for each column: its name, or its letter in a spreadsheet, or both."""

    def letter(place: int) -> str:
        return (letter(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)

    names = [shorten(name) for name in table.names]
    times = Counter(names)
    return [
        name if name and times[name] == 1 else f"column {letter(place)}" + f" ({name})" * bool(name)
        for name, place in zip(names, table.places, strict=True)
    ]


def guess_label(table: Table, titles: list[str]) -> str | None:
    """The only column with two values, or the only such column that is named like a label."""
    spellings = {title: set(table.column(i)) for i, title in enumerate(titles)}
    few = {title: {*map(fold, cells)} for title, cells in spellings.items() if len(cells) < 20}
    likely = [title for title, values in few.items() if len(values - MISSING) == 2]
    likely = [title for title in likely if fold(title) in LABEL_NAMES] or likely
    return likely[0] if len(likely) == 1 else None


def guess_features(table: Table, titles: list[str], label: str | None) -> list[str | None]:
    """The two columns of measurements, if there are just two."""
    numeric = (title for i, title in enumerate(titles) if title != label and _is_numeric(table, i))
    found = list(islice(numeric, 3))
    return [*found] if len(found) == 2 else [None, None]


def _is_numeric(table: Table, column: int) -> bool:
    """Whether a column is mostly numbers, other than the rows' own numbers."""
    values = [number(cell) for cell in table.column(column)[:200]]
    counting = values in ([*range(len(values))], [*range(1, len(values) + 1)])
    return not counting and 2 * values.count(None) < len(values)


def preview(table: Table, titles: list[str]) -> str:
    """The first rows and columns, as they were understood."""
    html = ""
    for tag, row in [("th", titles), *(("td", row) for row in list(table.rows.values())[:3])]:
        cells = [escape(shorten(cell)) for cell in row[:12]] + ["..."] * (len(row) > 12)
        html += "<tr>" + "".join(f'<{tag} style="padding: 0 0.7em">{c}</{tag}>' for c in cells)
    style = "margin: 0.4em 0 0.4em 80px; line-height: 1.5; text-align: right"
    return f'<table style="{style}">{html}</table>'
