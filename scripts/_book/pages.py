"""A stored notebook, rewritten as its page of the book."""

import base64
import io
from html import escape
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_output
from PIL import Image

from _book.search import add_index
from coursekit._display.unseen import is_unseen


def explorer_cells(notebook: NotebookNode) -> list[int]:
    return [
        n
        for n, cell in enumerate(notebook.cells)
        if any(output.get("metadata", {}).get("explorer") for output in cell.get("outputs", []))
    ]


def rewrite(notebook: NotebookNode, folder: Path, terms: list[str]) -> None:
    """Its pictures go into `folder`, beside its explorers' frames. `terms` lead a search here."""
    folder.mkdir(parents=True, exist_ok=True)
    for n, cell in enumerate(notebook.cells):
        if cell.cell_type == "code":
            seen = [output for output in cell.outputs if not is_unseen(output)]
            cell.outputs = [
                _picture(output, folder, n, i) if "image/png" in output.get("data", {}) else output
                for i, output in enumerate(seen)
            ]
    notebook.cells = [cell for cell in notebook.cells if "kernel-only" not in _tags(cell)]
    add_index(notebook, terms)
    for cell in notebook.cells:
        kinds = {"exercise", "caption"}.intersection(_tags(cell))
        if kinds and cell.cell_type == "markdown":
            cell.source = f'<div class="{" ".join(kinds)}-cell">\n\n{cell.source}\n\n</div>'


def _tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def _picture(output: NotebookNode, folder: Path, cell: int, place: int) -> NotebookNode:
    """MyST-NB would drop the description. An explorer's still also says where its frames are."""
    png, about = base64.b64decode(output.data["image/png"]), output.metadata.get("image/png", {})
    (folder / f"{cell}-{place}.png").write_bytes(png)
    pixels = Image.open(io.BytesIO(png)).size
    width = about.get("width", pixels[0])
    address = f"../{folder.parent.name}/{folder.name}/{cell}"
    attributes = {
        "src": f"{address}-{place}.png",
        "alt": about.get("alt", ""),
        "width": width,
        "height": round(width * pixels[1] / pixels[0]),
    }
    if output.metadata.get("explorer"):
        attributes["data-frames"] = address
        attributes["data-explorer"] = (folder / str(cell) / "frames.json").read_text()
    text = " ".join(f'{name}="{escape(str(value))}"' for name, value in attributes.items())
    return new_output("display_data", {"text/html": f"<img {text}>"})
