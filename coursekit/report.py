"""Computed sentences and tables, shown as Markdown so that they read like the prose around them."""

import math
import re
from collections.abc import Iterable, Mapping

WEIGHTS = ["$w_1$", "$w_2$", "$w_3$"]


class Markdown(str):
    """Text that a notebook shows as Markdown."""

    @property
    def text(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text


def table(
    columns: Iterable[str], rows: Mapping[str, Iterable[object]], form: str = ".3f"
) -> Markdown:
    """A table with one named row per entry. Numbers are formatted by `form`; strings are kept."""
    head = ["", *columns]
    body = [
        [name, *(cell if isinstance(cell, str) else _number(cell, form) for cell in cells)]
        for name, cells in rows.items()
    ]
    rule = [":--", *["--:"] * (len(head) - 1)]
    return Markdown("\n".join(f"| {' | '.join(line)} |" for line in [head, rule, *body]))


def unless(too_short: bool, cells: Iterable[object]) -> list[object]:
    """Cells for a table, each replaced by "too short" if the chain that they come from is."""
    return ["too short" if too_short else cell for cell in cells]


def roughly(value: float) -> str:
    """A count to two significant figures, such as 3,100,000."""
    if value >= 100:
        value = float(f"{value:.2g}")
    return f"{value:,.0f}"


def counted(number: str, noun: str) -> str:
    """A number as it is to be printed, and its noun: 1 sample, or 2 samples."""
    return f"{number} {noun}" if number == "1" else f"{number} {noun}s"


def with_error(value: float, error: float) -> str:
    """A signed value ± its error, to three decimals or as many as the error needs to show."""
    decimals = max(3, -math.floor(math.log10(error))) if error > 0 else 3
    return f"{value:+z.{decimals}f} ± {error:.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def literal(text: str) -> str:
    """Someone else's text, made safe to put in Markdown: it shows as typed."""

    def escaped(mark: re.Match[str]) -> str:
        # MathJax reads the page after Markdown has, but finds no maths across an element's edge.
        return f"<span>&#{ord(mark[0])};</span>" if mark[0] in "$\\" else "\\" + mark[0]

    return re.sub(r"[!-/:-@\[-`{-~]", escaped, " ".join(text.split()))


def _number(value: object, form: str) -> str:
    return re.sub("^-", "\N{MINUS SIGN}", format(value, "z" + form)).removesuffix(".")
