"""TeX as people write it in notebooks, turned into MathML and Typst by pandoc."""

import json
import re
from dataclasses import dataclass
from typing import Any

import pypandoc

_GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"  # braces, nested up to three deep
_TAG = re.compile(rf"\\tag\*?\s*{_GROUP}")
_LABEL = re.compile(rf"\\label\s*{_GROUP}")
_MACRO = re.compile(rf"\\(?:re)?newcommand\s*\{{?\\[A-Za-z]+\}}?\s*(?:\[\d\])?\s*{_GROUP}")
_FONT_SWITCH = re.compile(r"\\(bf|rm|it|cal|sf|tt)(?![A-Za-z])")


@dataclass
class Formula:
    tex: str
    display: bool
    place: str
    tag: str = ""
    html: str | None = None  # None where pandoc could not convert it
    typst: str | None = None


def convert(formulas: list[Formula]) -> None:
    """Fill in each formula's tag, html and typst."""
    labels = {}
    for row in (row for formula in formulas for row in formula.tex.split(r"\\")):
        if (label := _LABEL.search(row)) and (tag := _TAG.search(row)):
            labels[label[1]] = tag[1]
    macros, blocks = "", []
    for formula in formulas:
        tex = _resolve_references(_scope_fonts(formula.tex), labels)
        macros += "".join(match[0] for match in _MACRO.finditer(tex))
        tex, formula.tag = _take_tag(_MACRO.sub("", tex), formula.display)
        kind = {"t": "DisplayMath" if formula.display else "InlineMath"}
        blocks += [
            {"t": "Plain", "c": [{"t": "Math", "c": [kind, macros + (tex.strip() or "{}")]}]}
        ]
        blocks += [{"t": "Plain", "c": [{"t": "Str", "c": "ENDOFFORMULA"}]}]
    document = json.loads(pandoc("", "html", "json")) | {"blocks": blocks}
    html, typst = (
        pandoc(json.dumps(document), "json", to, "--mathml").split("ENDOFFORMULA")
        for to in ("html", "typst")
    )
    for formula, as_html, as_typst in zip(formulas, html, typst, strict=False):
        if "<math" in as_html:  # otherwise pandoc has passed the TeX through as text
            formula.html = as_html.strip()
            formula.typst = _mend(as_typst.strip())


def name_bars(tex: str) -> str:
    """The same TeX, with its single and double bars spelled out."""
    return tex.replace(r"\|", r"\Vert ").replace("|", r"\vert ")


def pandoc(text: str, source: str, target: str, *options: Any) -> str:
    arguments = ["--quiet", "--wrap=none", *map(str, options)]
    return pypandoc.convert_text(text, target, source, arguments, verify_format=False)


def _mend(typst: str) -> str:
    """Update symbols that Typst has renamed, and close up the spaces inside the bars of |w|."""
    typst = re.sub(r"\b(times|plus|minus|dot)\.circle", r"\1.o", typst)
    typst = re.sub(r"\bsect\b", "inter", typst)
    # Both bars of a norm come out as the relation "parallel to", with any subscript underneath.
    typst = re.sub(r"\bparallel(?![a-z.])|∥", ' class("normal", bar.v.double)', typst)
    return re.sub(r"(?:(?<![\\$]) )?(\\\|)(?: (?!\$))?", r"\1", typst)


def _resolve_references(tex: str, labels: dict[str, str]) -> str:
    for label, tag in labels.items():
        tex = tex.replace(rf"\eqref{{{label}}}", rf"\text{{({tag})}}")
        tex = tex.replace(rf"\ref{{{label}}}", rf"\text{{{tag}}}")
    return _LABEL.sub("", tex)


def _take_tag(tex: str, display: bool) -> tuple[str, str]:
    """The TeX without its \\tag, which pandoc would drop, and the tag."""
    tex = re.sub(r"\\(notag|nonumber)(?![A-Za-z])", "", tex)
    if r"\\" in tex and r"\begin" not in tex:
        tex = rf"\begin{{aligned}}{tex}\end{{aligned}}"
    if "{eqnarray" in tex:
        tex = re.sub(r"&([^&]{1,9})&", r"&\1", tex.replace("{eqnarray", "{align"))
    tags = _TAG.findall(tex)
    has_rows = re.search(r"\\begin\{(align|gather)\*?\}", tex) and r"\\" in tex
    if display and len(tags) == 1 and not has_rows:
        return _TAG.sub("", tex), tags[0].replace("$", "")
    # Where each row has a number of its own, the numbers form a last column.
    column = "&& " if r"\begin{align" in tex else ""
    pieces = re.split(r"(\\\\|\\end\{(?:align|gather)(?:ed|\*)?\})", tex)
    for i, piece in enumerate(pieces):
        numbers = "".join(rf"{column}\qquad\text{{({tag})}}" for tag in _TAG.findall(piece))
        pieces[i] = _TAG.sub("", piece) + numbers
    return "".join(pieces), ""


def _scope_fonts(tex: str) -> str:
    """Rewrite {\\bf w}, which lasts to the end of its group, as {\\mathbf{w}}."""
    while switch := _FONT_SWITCH.search(tex):
        rest, depth = tex[switch.end() :], 0
        end = len(rest)
        for token in re.finditer(r"\\(?:begin|end|left|right)(?![a-z])|\\.|[{}&]", rest):
            depth += token[0] in ("{", r"\begin", r"\left")
            depth -= token[0] in ("}", r"\end", r"\right")
            if depth < 0 or (depth == 0 and token[0] in ("&", r"\\")):
                end = token.start()
                break
        tex = rf"{tex[: switch.start()]}\math{switch[1]}{{{rest[:end].strip()}}}{rest[end:]}"
    return tex
