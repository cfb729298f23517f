"""Saving a table for a spreadsheet. In CSV, a text such as =A1, 1-2 or 007 would not stay text."""

import io
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from coursekit._data.files import workbook_rows
from coursekit._files import write_whole


def save(table: pd.DataFrame, path: str | Path) -> Path:
    """Write a table and its index as .xlsx, and return the path.

    It never replaces a file. If another has this name, it takes a numbered one.
    """
    wanted = Path(path).expanduser()
    if wanted.suffix.lower() != ".xlsx":
        raise ValueError(f"The table is saved as a workbook, so end its name in .xlsx: {path}")
    content, path, copies = _workbook(table), wanted, count(2)
    while path.exists():
        if _holds_the_same(path, content):
            return path
        path = wanted.with_stem(f"{wanted.stem}-{next(copies)}")
    write_whole(path, content)
    return path


def _workbook(table: pd.DataFrame) -> bytes:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("table")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type = "s"  # or openpyxl would take a leading = for a formula
        return text

    for row in [[table.index.name or "row", *table.columns], *table.astype(object).itertuples()]:
        sheet.append([cell(value) for value in row])
    book.save(raw := io.BytesIO())
    return raw.getvalue()


def _holds_the_same(path: Path, content: bytes) -> bool:
    """By their cells, since a workbook's bytes include the time at which it was saved."""
    try:
        return workbook_rows(path.read_bytes()) == workbook_rows(content)
    except (OSError, ValueError):
        return False
