"""A data file as lines: those of its text, or the rows of one of its sheets."""

import re
from pathlib import Path

from coursekit._data import files
from coursekit._data.cells import fold, some
from coursekit._data.splitting import SEPARATORS
from coursekit._data.table import MOST_BYTES, Lines, fault, too_large


class Source:
    """A file that has been opened, before a sheet is chosen."""

    def __init__(self, path: Path) -> None:
        raw = _read(path)
        self.path, self.is_workbook = path, files.is_workbook(raw)
        try:
            self.sheets = files.workbook_sheets(raw) if self.is_workbook else {}
            self._text = "" if self.is_workbook else files.decode(raw)
        except ValueError as error:
            raise fault(path, str(error)) from None

    def lines(self, sheet: str | None) -> Lines:
        """The lines that are not empty. A workbook's rows have their cells joined by tabs."""
        if self.sheets:
            rows = files.rows_of(self.sheets[self._find(sheet)])
            lines = ["\t".join(" ".join(cell.split()) for cell in row) for row in rows]
        elif sheet is None or self.is_workbook:
            lines = re.split(r"\r\n?|\n", self._text)
        else:
            raise fault(self.path, f"it is text, and has no sheet {sheet!r}. Leave sheet= out.")
        blank = SEPARATORS + "\xa0"
        return {n: line for n, line in enumerate(lines, start=1) if line.strip(blank)}

    def _find(self, sheet: str | None) -> str:
        if sheet in self.sheets:
            return str(sheet)
        found = [name for name in self.sheets if sheet is None or fold(name) == fold(str(sheet))]
        if len(found) == 1:
            return found[0]
        cause = "it has several sheets" if sheet is None else f"it shows no data on {sheet!r}"
        choices = some(f"sheet={name!r}" for name in self.sheets)
        raise fault(self.path, f"{cause}. Pass one of {choices}.")


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise too_large(path)
        raw = path.read_bytes()
    except OSError as error:
        remedy = f"Check the name of the file; a relative path starts from {Path.cwd()}."
        raise fault(path, f"cannot read it ({error.strerror}). {remedy}") from None
    if raw.startswith(b"\x93NUMPY"):
        raise fault(path, "it is not text but a NumPy array. Save it with numpy.savetxt.")
    return raw
