"""Index entries, which put the place where a thing is taught first among a search's results."""

import re
import tomllib
from pathlib import Path

from nbformat import NotebookNode


def terms_taught_in(name: str, source: Path) -> list[str]:
    """The glossary's names that link to this notebook, and its further terms in terms.toml."""
    glossary = (source / "docs/glossary.md").read_text(encoding="utf-8")
    linked = re.findall(rf"(?m)^\| \[([^]]+)\]\(\.\./notebooks/{re.escape(name)}", glossary)
    further = tomllib.loads((source / "docs/book/terms.toml").read_text(encoding="utf-8"))
    return [term for names in linked for term in names.split(", ")] + further.get(name[:2], [])


def add_index(notebook: NotebookNode, terms: list[str]) -> None:
    """An entry for each of these terms, and for each exercise."""
    _title, *prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    exercises = re.findall(r"\*\*(Exercise \d+\.\d+)\*\*", "".join(cell.source for cell in prose))
    places = [(term, _place_of(term, prose)) for term in [*terms, *exercises] if prose]
    for term, cell in places:
        cell.source = f"```{{index}} ! {term}\n```\n\n{cell.source}"


def _place_of(term: str, prose: list[NotebookNode]) -> NotebookNode:
    """The first cell that has the term in bold, or else in a heading, or else anywhere."""
    words = r"\s+".join(map(re.escape, term.split()))
    for pattern in (rf"\*\*{words}", rf"^##.*\b{words}", rf"\b{words}"):
        for cell in prose:
            if re.search(pattern, cell.source, re.IGNORECASE | re.MULTILINE):
                return cell
    return prose[0]
