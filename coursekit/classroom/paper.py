"""Executed notebooks set as a paper: a PDF through Typst, or a self-contained web page."""

import base64
import json
import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
import typst
from nbformat import NotebookNode

from coursekit.classroom import UserError, maths
from coursekit.classroom.folders import TEMPLATES, write_files
from coursekit.classroom.markup import Markup
from coursekit.classroom.maths import Formula, pandoc

TITLE = "Bayesian machine learning by Metropolis sampling"
_FONTS = [Path(matplotlib.get_data_path()) / "fonts" / "ttf"]  # DejaVu covers many alphabets

Node = dict[str, Any]  # of pandoc's syntax tree


class Paper:
    """`.problems` lists what could not be shown as written, once html() or pdf() has run."""

    def __init__(self, notebooks: Mapping[str, NotebookNode], author: str, folder: Path) -> None:
        markup = Markup(notebooks, folder)
        self.author, self._formulas = author, markup.formulas
        self.problems: list[str] = []
        self._images: dict[str, bytes] = {}
        self._tree = pandoc(markup.html, "html-auto_identifiers", "json")
        maths.convert(self._formulas)

    def html(self) -> str:
        template = f"--template={TEMPLATES / 'paper.html'}"
        return pandoc(self._document("html"), "json", "html", template)

    def pdf(self) -> bytes:
        try:
            self._compile(self._body("#author"), pdf_standards="a-2b")  # fails on a missing glyph
        except typst.TypstError:
            self._report("no font here has every letter of the name; check the PDF's first page.")
        try:
            return self._compile(self._body())
        except typst.TypstError:  # pandoc can write maths that Typst rejects: find out which
            for formula in self._formulas:
                try:
                    self._compile(formula.typst or "")
                except typst.TypstError:
                    formula.typst = None
        try:
            return self._compile(self._body())
        except typst.TypstError as error:
            raise UserError(f"the PDF could not be typeset: {error}") from None

    def _body(self, text: str | None = None) -> str:
        style = "--syntax-highlighting=idiomatic"
        body = text or pandoc(self._document("typst"), "json", "typst-smart", style)
        return f"{(TEMPLATES / 'paper.typ').read_text(encoding='utf-8')}\n{body}"

    def _compile(self, source: str, **options: Any) -> bytes:
        inputs = {"title": TITLE, "author": self.author}
        with TemporaryDirectory() as folder:
            write_files(Path(folder), {"main.typ": source.encode(), **self._images})
            main = Path(folder, "main.typ")
            return typst.compile(main, font_paths=_FONTS, sys_inputs=inputs, **options)

    def _document(self, target: str) -> str:
        tree = json.loads(self._tree, object_hook=lambda node: self._adapt(node, target))
        named = {"title": TITLE, "author": self.author}
        tree["meta"] = {key: {"t": "MetaString", "c": text} for key, text in named.items()}
        return json.dumps(tree)

    def _adapt(self, node: Node, target: str) -> Node:
        match node:
            case {"t": "Span", "c": [[_, [name], _], []]} if re.fullmatch(r"formula-\d+", name):
                return self._set(self._formulas[int(name.removeprefix("formula-"))], target)
            case {"t": "Image", "c": [_, _, [source, _]]} if not source.startswith("data:image/"):
                self._report(f"the image {source} is not in the notebooks' folder, so is left out.")
                return {"t": "Str", "c": f"[missing image: {source}]"}
            case {"t": "Image", "c": [_, _, address]} if target == "typst":
                name = f"image-{len(self._images)}"  # Typst tells the format from the content
                self._images[name] = base64.b64decode(address[0].partition(",")[2])
                address[0] = name
            case {"t": "Link", "c": [_, text, [url, _]]} if not re.match("https?:|mailto:", url):
                return {"t": "Span", "c": [["", [], []], text]}  # it would lead nowhere
            case {"t": "Div", "c": [[_, ["picture" | "caption" | "output" as kind], _], blocks]}:
                if target == "typst":
                    opening, closing = (
                        {"t": "RawBlock", "c": [target, t]} for t in (f"#{kind}[", "]")
                    )
                    stays_with_caption = ["typst:sticky", json.dumps(kind == "picture")]
                    return {
                        "t": "Div",
                        "c": [["", [], [stays_with_caption]], [opening, *blocks, closing]],
                    }
        return node

    def _set(self, formula: Formula, target: str) -> Node:
        text = formula.html if target == "html" else formula.typst
        if text is None:
            self._report(f"{formula.place}: this maths is shown as source: {formula.tex}")
            return {"t": "Code", "c": [["", ["unconverted"], []], " ".join(formula.tex.split())]}
        if formula.display and target == "html":
            number = f"<span>({escape(formula.tag)})</span>" if formula.tag else ""
            text = f'<span class="equation">{text}{number}</span>'
        elif formula.tag:
            text = f"#numbered({json.dumps(formula.tag, ensure_ascii=False)}, {text});"
        return {"t": "RawInline", "c": [target, text]}

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
