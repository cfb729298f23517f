"""CSV files as spreadsheets save them, and as they can safely open them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from coursekit._data import files
from coursekit.classroom import UserError

_MOST_BYTES = 20_000_000
MOST_IN_A_CELL = 32_000  # characters; Excel takes few more
UNWRITABLE = re.compile(r"[\0-\10\13-\37]")  # control characters, but for a tab and a line break


def content_of(path: Path) -> bytes:
    if path.stat().st_size > _MOST_BYTES:
        raise UserError(f"{path} is over {_MOST_BYTES // 10**6} MB, which no class needs.")
    return path.read_bytes()


def decoded(content: bytes, path: Path) -> tuple[str, bool]:
    """The text, and whether the file could have held any letter, as Excel's plain CSV cannot."""
    if files.is_workbook(content):
        raise UserError(f"{path} is a spreadsheet workbook. Save the sheet as CSV.")
    try:
        text, encoding = files.decode_with_encoding(content)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    return text, encoding.lower().startswith("utf") and not content.isascii()


def lines_of(text: str, separator: str) -> dict[int, list[str]]:
    """The rows that are not empty, by the numbers that a spreadsheet gives them."""
    try:
        lines = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    except csv.Error:  # a quotation mark that never ends, or a cell beyond csv's limit
        return {}
    stripped = ([cell.replace("\r\n", "\n").strip() for cell in line] for line in lines)
    return {n: line for n, line in enumerate(stripped, start=1) if any(line)}


def from_header(text: str, is_header: Callable[[list[str]], bool]) -> dict[int, list[str]]:
    """The rows from the header on, all of one length. `is_header` gets a row in lower case."""
    for separator in ",;\t":
        lines = lines_of(text, separator)
        for first, header in lines.items():
            if is_header([cell.lower() for cell in header]):
                lines = {n: line for n, line in lines.items() if n >= first}
                width = max(map(len, lines.values()))
                return {n: line + [""] * (width - len(line)) for n, line in lines.items()}
    return {}


def to_csv(lines: Iterable[Sequence[str]]) -> str:
    csv.writer(text := io.StringIO()).writerows(lines)
    return text.getvalue()


def as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe is first."""
    text = _writable(text)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def guarded(text: str) -> str:
    """For text that is read back, which must not become a number, a date or a TRUE either."""
    text = _writable(text)
    is_short = len(text.split()) < 6 and re.search(r"\d", text)  # as any language's dates are
    return f"'{text}" if is_short or text.isalpha() or re.match(r"[\W\d]", text) else text


def as_typed(text: str) -> str:
    """Without the apostrophe that `guarded` gave it. A spreadsheet too takes one for a guard."""
    return text.removeprefix("'")


def _writable(text: str) -> str:
    """LibreOffice drops a tab from a cell of several lines, which would be read as an edit."""
    return UNWRITABLE.sub(" ", text).replace("\t", " ")[:MOST_IN_A_CELL].strip()
