"""Executed notebooks set as a paper: a PDF through Typst, or a self-contained web page."""

import base64
import json
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from html import escape, unescape
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import matplotlib
import typst
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from coursekit.classroom import UserError
from coursekit.classroom.paper import maths
from coursekit.classroom.paper.markup import Markup
from coursekit.classroom.paper.maths import Formula, pandoc
from coursekit.classroom.templates import TEMPLATES

TITLE = "Bayesian machine learning by Metropolis sampling"
_FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
_FORMULA = r'<span class="formula-(\d+)"></span>'
_PYTHON = re.compile(r'<pre><code class="language-python">([^<]*)</code></pre>')
_COLOURS = HtmlFormatter(nowrap=True, style="friendly")
_STAY = ' typst:sticky="true"'  # on the same page as what follows
_NEXT_CELL = uuid4().hex  # which no cell holds

Node = dict[str, Any]  # of pandoc's syntax tree


class Paper:
    """`.problems` lists what could not be shown as written, once html() or pdf() has run."""

    def __init__(self, notebooks: Mapping[str, NotebookNode], author: str, folder: Path) -> None:
        markup = Markup(notebooks, folder)
        titles = {str(n.get("metadata", {}).get("title") or "") for n in notebooks.values()} - {""}
        self.title = titles.pop() if len(titles) == 1 else TITLE
        self.author, self._formulas, self._cells = author, markup.formulas, markup.cells
        self.problems = list(dict.fromkeys(markup.problems))
        for place, html in list(self._cells.items())[:1]:  # the title is not given twice
            self._cells[place] = html.replace(f"<h1>{escape(self.title, quote=False)}</h1>", "", 1)
        maths.convert(self._formulas)

    def html(self) -> str:
        page = Template((TEMPLATES / "paper.html").read_text(encoding="utf-8")).substitute(
            title=escape(self.title),
            author=escape(self.author),
            style=style(),
            body="\n".join(self.cells()),
        )
        return page.encode(errors="replace").decode()

    def cells(self) -> list[str]:
        """Each cell as HTML that runs nothing, for a page that has `style()`."""
        marked = (re.sub(_FORMULA, self._mathml, html) for html in self._cells.values())
        return [_PYTHON.sub(_coloured, html) for html in marked]

    def pdf(self) -> bytes:
        template = (TEMPLATES / "paper.typ").read_text(encoding="utf-8")
        inputs = {"title": self.title, "author": self.author}
        with TemporaryDirectory() as folder:
            self._main = Path(folder, "main.typ")
            self._main.touch()
            for font in _FONTS.glob("[DS]*.ttf"):  # DejaVu and STIX cover many alphabets and signs
                shutil.copy(font, folder)
            compiler = typst.Compiler(self._main, font_paths=[self._main.parent], sys_inputs=inputs)

            def build(body: str, *standards: Any) -> bytes:
                self._main.write_bytes(f"{template}\n{body}".encode(errors="replace"))
                return compiler.compile(self._main, pdf_standards=list(standards))  # type: ignore[return-value]

            def fault(body: str, *standards: Any) -> str:
                try:
                    build(body, *standards)
                except typst.TypstError as error:
                    return error.message
                return ""

            cells = self._typst()
            # PDF/A refuses a letter that no font has, where a plain PDF prints an empty box.
            if fault("#front\n" + "".join(cells.values()), "a-2b"):
                for formula in self._formulas:
                    if fault(formula.typst or ""):
                        formula.typst = None
                cells = self._typst()
                for place, body in {"the title and name": "#front", **cells}.items():
                    if why := fault(body):
                        self._report(f"{place}: the PDF leaves this cell out ({why}).")
                        cells[place] = "\n#highlight[\\[left out: a cell that is on the page\\]]\n"
                    elif letter := re.search(r'text `?(".*?")', fault(body, "a-2b")):
                        self._report(
                            f"{place}: no font here has {letter[1]}, so the PDF shows a box."
                        )
            try:
                pdf = build("#front\n" + "".join(cells.values()))
            except typst.TypstError as error:
                raise UserError(f"the PDF could not be typeset: {error}") from None
            for n in json.loads(compiler.query("<tiny>", field="value")):
                self._report(f"{[*cells][n]}: a wide formula or table is tiny in the PDF.")
            return pdf

    def _typst(self) -> dict[str, str]:
        """Each cell in Typst's language, by place."""
        html = "".join(f'<div class="cell"></div>{html}' for html in self._cells.values())
        html = re.sub(r"(?s)<(p|h\d)( [^>]*align[^>]*)>.*?</\1>", r"<div\2>\g<0></div>", html)
        html = html.replace("<center", '<center align="center"')
        html = re.sub(r"<(/?)(font|center|details|summary)\b", _plain_tag, html)
        html = re.sub(
            r'(?<=class="picture")(?=><img[^>]*></div>[^/]*/div><div class="caption)', _STAY, html
        )
        tree = json.loads(pandoc(html, "html-auto_identifiers", "json"), object_hook=self._adapt)
        options = ["--syntax-highlighting=idiomatic", "--dpi=122"]  # a line is 810 pixels
        texts = pandoc(json.dumps(tree), "json", "typst", *options).split(_NEXT_CELL)[1:]
        cells = enumerate(zip(self._cells, texts, strict=True))
        return {place: f"\n#cell.update({n})\n{text}" for n, (place, text) in cells}

    def _adapt(self, node: Node) -> Node:
        match node:
            case {"t": "Div", "c": [[_, ["cell"], _], []]}:
                return {"t": "RawBlock", "c": ["typst", _NEXT_CELL]}
            case {"t": "Span", "c": [[_, [name], _], []]} if name.startswith("formula-"):
                formula = self._formulas[int(name.removeprefix("formula-"))]
                if formula.typst is None:
                    return {"t": "Code", "c": [["", [], []], self._source(formula)]}
                tag = json.dumps(formula.tag, ensure_ascii=False)
                return {"t": "RawInline", "c": ["typst", f"#formula({formula.typst}, {tag});"]}
            case {"t": "Image", "c": [_, _, address]}:
                image = self._main.with_name(f"image-{hash(address[0])}")  # Typst tells its format
                image.write_bytes(base64.b64decode(address[0].partition(",")[2]))
                address[0] = image.name
            case {"t": "Div", "c": [[_, ["picture" | "caption" | "output" as kind], _], blocks]}:
                node["c"][1] = _within(kind, blocks)
            case {"t": "Span" | "Div" as kind, "c": [[_, _, attributes], blocks]}:
                side = re.search(r"align\W+(center|right)", str(attributes))
                if side and kind == "Div":
                    node["c"][1] = _within(f"align({side[1]})", blocks)
                if kind == "Div":
                    attributes.append(["typst:width", "100%"])
                if found := re.search(r"color(?:: ?|', ')([^;']+)", str(attributes)):
                    with suppress(ValueError):
                        attributes.append(["typst:text:fill", f'rgb("{maths.colour(found[1])}")'])
        return node

    def _mathml(self, mark: re.Match[str]) -> str:
        formula = self._formulas[int(mark[1])]
        if formula.html is None:
            return f'<code class="unconverted">{escape(self._source(formula))}</code>'
        number = f"<span>{escape(formula.tag)}</span>" if formula.tag else ""
        html = formula.html + number
        return f'<span class="equation">{html}</span>' if formula.display else html

    def _source(self, formula: Formula) -> str:
        self._report(f"{formula.place}: this maths is shown as source: {formula.tex}")
        return " ".join(formula.tex.split())

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)


def style() -> str:
    colours = _COLOURS.get_token_style_defs(".python")
    return "\n".join([(TEMPLATES / "paper.css").read_text(encoding="utf-8"), *colours])


def _coloured(code: re.Match[str]) -> str:
    spans = highlight(unescape(code[1]), PythonLexer(), _COLOURS)
    return f'<pre class="python"><code>{spans}</code></pre>'


def _within(function: str, blocks: list[Node]) -> list[Node]:
    opening, closing = ({"t": "RawBlock", "c": ["typst", t]} for t in (f"#{function}[", "]"))
    return [opening, *blocks, closing]


def _plain_tag(tag: re.Match[str]) -> str:
    """pandoc skips the tags that it does not know, attributes and paragraph breaks included."""
    return f"<{tag[1]}{'span' if tag[2] == 'font' else 'div'}"
