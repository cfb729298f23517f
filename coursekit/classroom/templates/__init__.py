"""The pages, with their styles and script."""

from functools import cache
from pathlib import Path
from typing import Any

TEMPLATES = Path(__file__).parent


def render(template: str, **values: object) -> str:
    """One of our Jinja pages, in which every value is text unless the page says otherwise."""
    return _pages().get_template(template).render(values)


@cache
def _pages() -> Any:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(TEMPLATES)
    return Environment(loader=loader, undefined=StrictUndefined, autoescape=True, trim_blocks=True)
