"""What a student sent, in a form that is safe to give a browser.

A file's type is one of those named here, and never guessed by the browser. All but a PDF come in a
sandbox, where nothing runs and nothing is fetched. A browser's PDF viewer has a sandbox of its own.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from PIL import Image

from coursekit.classroom import digest, layout
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.row import Row
from coursekit.classroom.marking.pile import key_of
from coursekit.classroom.paper.richtext import picture_in
from coursekit.classroom.submissions import received

_SANDBOX = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_TYPES = {
    **{f".{ending}": f"image/{ending}" for ending in ("png", "jpeg", "gif", "webp", "bmp")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
    **dict.fromkeys((".html", ".htm"), "text/html; charset=utf-8"),
    **dict.fromkeys((".txt", ".md", ".tex", ".py", ".csv"), "text/plain; charset=utf-8"),
}


@dataclass(frozen=True)
class File:
    name: str
    path: Path
    owner: str  # the key of the row on whose page it is
    as_it_came: bool = False

    @property
    def key(self) -> str:
        return digest(self.path)

    @property
    def address(self) -> str:
        name = quote(PurePosixPath(self.name).name, errors="replace")
        return f"/files/{self.owner}/{self.key}/{name}"

    @property
    def is_picture(self) -> bool:
        return self.name.lower().endswith(layout.PICTURES)

    def served(self) -> tuple[bytes, dict[str, str]]:
        """Its content, and the headers to send with that."""
        content, ending = self.path.read_bytes(), self.path.suffix.lower()
        if ending in (".tif", ".tiff") and not self.as_it_came:  # which few browsers read
            with suppress(OSError, ValueError, Image.DecompressionBombError):
                content, kind, _ = picture_in(content)
                ending = f".{kind}"
        if ending == ".pdf":
            return content, {"Content-Type": _TYPES[ending]}
        headers = {"Content-Security-Policy": _SANDBOX}
        if ending in _TYPES:
            return content, headers | {"Content-Type": _TYPES[ending]}
        download = {"Content-Type": "application/octet-stream", "Content-Disposition": "attachment"}
        return content, headers | download


def beside(folder: MarksFolder, row: Row) -> list[File]:
    """All but notebooks, with those that came on their own for the same student."""
    return [
        File(name, folder.run_folder(one.submission) / name, key_of(row))
        for one in (row, *row.joined)
        for name in one.submission.result.beside
    ]


def as_they_came(folder: MarksFolder, row: Row) -> list[File]:
    """From every download, notebooks and zips among them."""
    return [
        File(name, path, key_of(row), as_it_came=True)
        for one in (row, *row.joined)
        for name, path in received.files_of(one.submission, folder.out).items()
    ]
