"""Notebooks as one piece of HTML, read by Jupyter's own Markdown rules, with the maths set aside.

Cell tags shape the result: `screen-only` leaves a cell out, `hide-input` shows only its output,
`caption` marks a figure's caption, and `setup` shows only what an earlier cell has not.
"""

import ast
import base64
import re
from collections.abc import Iterator, Mapping
from html import escape, unescape
from pathlib import Path
from urllib.parse import unquote

from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode

from coursekit.classroom.execute import plain
from coursekit.classroom.maths import Formula, name_bars

_FULL_WIDTH = 810  # the pixels of a figure that fills the line
# Markdown would also take the middle of "r<rho and rho>0" for a tag, and hide it.
_TAG = re.compile(
    r"<!--.*|</?(a|b|big|br|center|code|del|div|em|font|h[1-6r]|i|img|kbd|li|mark|ol|p|s|small|span"
    r"|strong|sub|sup|table|t[dhrt]|u|ul)\s*(\s[\w-]+\s*=.*|/)?>",
    re.IGNORECASE | re.DOTALL,
)


class Markup(IPythonRenderer):
    """`.html` has an empty <span class="formula-N"> where `.formulas[N]` belongs."""

    def __init__(self, notebooks: Mapping[str, NotebookNode], folder: Path) -> None:
        super().__init__(
            escape=False, embed_images=True, exclude_anchor_links=True, path=str(folder)
        )
        self.formulas: list[Formula] = []
        self._shown: set[str] = set()
        pieces: list[str] = []
        for name, notebook in notebooks.items():
            for n, cell in enumerate(notebook.cells, start=1):
                self._place, self.attachments = f"{name}, cell {n}", cell.get("attachments", {})
                pieces += self._cell(cell)
        self.html = "\n".join(pieces)

    def _cell(self, cell: NotebookNode) -> Iterator[str]:
        tags = cell.metadata.get("tags", [])
        if "screen-only" in tags:
            return
        if cell.cell_type == "markdown":
            kind = "caption" if "caption" in tags else "prose"
            yield f'<div class="{kind}">{self._markdown(cell.source)}</div>'
            return
        repeat = "setup" in tags and bool(self._shown)
        source = self._new_statements(cell.source) if repeat else cell.source
        if source.strip() and "hide-input" not in tags:
            yield self.block_code(source, "python" if cell.cell_type == "code" else None)
            self._shown.update(source.splitlines())
        for output in map(self._output, cell.get("outputs", [])):
            if not (repeat and output in self._shown):
                yield output
            self._shown.add(output)

    def _new_statements(self, source: str) -> str:
        try:
            statements = ast.parse(source).body
        except SyntaxError:  # IPython's own syntax
            return source
        texts = [
            ast.get_source_segment(source, statement) or ""
            for statement in statements
            if not isinstance(statement, ast.Import | ast.ImportFrom)
        ]
        return "\n".join(text for text in texts if not self._shown.issuperset(text.splitlines()))

    def _output(self, output: NotebookNode) -> str:
        data = output.get("data", {})
        for kind in ("image/png", "image/jpeg", "image/svg+xml"):
            if kind in data:
                is_text = kind.endswith("xml")
                content = base64.b64encode(data[kind].encode()).decode() if is_text else data[kind]
                pixels = output.metadata.get(kind, {}).get("width", 600)
                width = min(100, round(100 * pixels / _FULL_WIDTH))
                uri = escape(f"data:{kind};base64,{''.join(content.split())}")
                return f'<div class="picture"><img src="{uri}" width="{width}%"></div>'
        for kind in ("text/markdown", "text/latex"):
            if kind in data:
                return self._markdown(data[kind])
        if "<table" in data.get("text/html", ""):
            return f"<div>{data['text/html']}</div>"
        text = data.get("text/plain") or output.get("text", "")
        if output.output_type == "error":
            text = f"{output.ename}: {output.evalue}"
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in plain(text).split("\n")]
        text = "\n".join(lines).rstrip()
        return f'<div class="output">{self.block_code(text)}</div>' if text else ""

    def _markdown(self, source: str) -> str:
        def unbarred(row: re.Match[str]) -> str:  # a bar in a formula does not end a table's cell
            return re.sub(r"\$[^$]+\$", lambda m: name_bars(m[0]), row[0])

        return MarkdownWithMath(renderer=self).render(re.sub(r"(?m)^\|.*", unbarred, source))

    def _formula(self, tex: str, display: bool) -> str:
        self.formulas.append(Formula(tex.strip(), display, self._place))
        return f'<span class="formula-{len(self.formulas) - 1}"></span>'

    def block_code(self, code: str, info: str | None = None) -> str:
        language = f' class="{escape(info.split()[0])}"' if info and info.strip() else ""
        return f"<pre{language}><code>{escape(code)}</code></pre>"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        url = unquote(url)
        if url.startswith("attachment:") and url.partition(":")[2] not in self.attachments:
            return f'<img src="{escape(url)}">'  # to be reported with the other missing images
        return super().image(text, url, title)

    def block_html(self, html: str) -> str:
        """Jupyter typesets maths inside HTML too."""

        def formula(match: re.Match[str]) -> str:
            return self._formula(unescape(match[2]), display=match[1] == "$$")

        return super().block_html(re.sub(r"(?s)(?<!\\)(\$\$?)(.+?)(?<!\\)\1", formula, html))

    def inline_html(self, html: str) -> str:
        if html.lower().startswith("<img"):  # nbconvert would close any other tag where it opens
            return super().inline_html(html)
        return html if _TAG.fullmatch(html) else escape(html)

    def text(self, text: str) -> str:
        reference = r"\\(eq)?ref\{[^{}]*\}"
        return re.sub(reference, lambda match: self.inline_math(match[0]), super().text(text))

    def inline_math(self, body: str) -> str:
        return self._formula(body, display=False)

    def block_math(self, body: str) -> str:
        return self._formula(body, display=True)

    def latex_environment(self, name: str, body: str) -> str:
        return self._formula(rf"\begin{{{name}}}{body}\end{{{name}}}", display=True)
