"""A user's file as text, or a workbook as rows of text. Every reader of users' files starts here.

Each ValueError gives a cause and a remedy, and leaves it to the caller to name the file.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable

import chardet
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

MOST_UNPACKED_BYTES, MOST_CELLS = 200_000_000, 5_000_000

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .ods and .numbers; .xls
_NOT_TEXT = "it is not text in an encoding we know. Save it as CSV, in UTF-8."
_NOT_XLSX = (
    "it is not a workbook that can be read. Save the sheet as .xlsx, with no password, or as CSV."
)

# In a workbook's XML: a cell that is not empty, a text that cells share, and a cell's use of one.
_FILLED_CELL = re.compile(rb"""[<:]c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ />]")
_USE_OF_TEXT = re.compile(rb"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")


def decode(raw: bytes) -> str:
    """Text that was saved as UTF-8, UTF-16, UTF-32 or Windows-1252, without its byte-order mark."""
    return decode_with_encoding(raw)[0]


def decode_with_encoding(raw: bytes) -> tuple[str, str]:
    """The same text, and chardet's name for the encoding that it was in."""
    encoding = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    encoding = encoding or "utf-8"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        raise ValueError(_NOT_TEXT) from None
    if "\0" in text:
        raise ValueError(_NOT_TEXT)
    return text.lstrip("\ufeff"), encoding


def is_workbook(raw: bytes) -> bool:
    return raw.startswith(_WORKBOOKS)


def workbook_rows(raw: bytes) -> list[list[str]]:
    """The one sheet of an .xlsx file that shows anything, from cell A1, in rows of equal length."""
    sheets = workbook_sheets(raw)
    if len(sheets) > 1:
        raise ValueError(
            f"it has {len(sheets)} sheets with something on them: {', '.join(map(repr, sheets))}. "
            "Save the one that you mean as CSV, or as a workbook of its own."
        )
    return rows_of(*sheets.values()) if sheets else []


def workbook_sheets(raw: bytes) -> dict[str, CalamineSheet]:
    """The sheets of an .xlsx file that show anything, by name."""
    try:
        _check_size(raw)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = [
            book.get_sheet_by_name(sheet.name)
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, CalamineError):
        raise ValueError(_NOT_XLSX) from None
    return {sheet.name: sheet for sheet in sheets if sheet.height}


def rows_of(sheet: CalamineSheet) -> list[list[str]]:
    return [[_as_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]


def _as_text(value: object) -> str:
    """A cell to a spreadsheet's own 15 digits, so that 101.0 is "101" and 0.1 + 0.2 is "0.3"."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e20 else f"{value:.15g}"
    return str(value)


def _check_size(raw: bytes) -> None:
    """A small file can fill the memory: by compression, by one far cell, or by repeating a text."""
    too_large = f"unpacked, it is over the limit of {MOST_UNPACKED_BYTES // 10**6} MB. "
    too_large += "Save only the rows and columns that you need."
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError(_NOT_XLSX)
        size = sum(part.file_size for part in archive.infolist())
        if size > MOST_UNPACKED_BYTES:
            raise ValueError(too_large)
        # zipfile refuses a part that is longer than it claims to be.
        parts = {name.lower(): archive.read(name) for name in archive.namelist()}
    shared = _SHARED_TEXT.split(parts.get("xl/sharedstrings.xml", b""))[1:]
    lengths = {b"%d" % i: len(text) for i, text in enumerate(shared)}
    sheets = [xml for xml in parts.values() if b"sheetData" in xml]
    size += sum(lengths.get(use[1], 0) for xml in sheets for use in _USE_OF_TEXT.finditer(xml))
    if size > MOST_UNPACKED_BYTES:
        raise ValueError(too_large)
    _check_extent(sheets)


def _check_extent(sheets: Iterable[bytes]) -> None:
    """Every cell from A1 to the last row and column takes memory, even an empty one."""
    n_cells = 0
    for xml in sheets:
        height, columns = 0, {b"A"}
        for cell in _FILLED_CELL.finditer(xml):
            columns.add(cell[1])
            height = max(height, int(cell[2]))
        last = max(columns, key=lambda letters: (len(letters), letters)).decode()
        width = sum((ord(letter) - ord("A") + 1) * 26**i for i, letter in enumerate(last[::-1]))
        n_cells += width * height
        if n_cells > MOST_CELLS:
            raise ValueError(
                f"it reaches to column {last} and row {height}, which is over the limit of "
                f"{MOST_CELLS:,} cells. Delete any stray cell, and the rows that you do not need."
            )
