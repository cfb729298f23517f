"""Markdown, HTML or LaTeX as safe HTML, by JupyterLab's steps: lift the maths out, read the
Markdown, clean the HTML, and put the maths back."""

import base64
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape, unescape
from pathlib import Path
from urllib.parse import unquote
from uuid import uuid4

import nh3
import numpy as np
from markdown_it import MarkdownIt
from PIL import Image, ImageOps, ImageSequence

from coursekit.classroom.paper.maths import Formula

_MOST_PIXELS = 100_000_000  # of all a scan's pages
LIVE = r"(?i:</?(script|iframe|svg|canvas|video|audio|object|embed|math)\b)"  # needs a browser
_KEY = uuid4().hex  # which nobody types
_MARK = rf"@{_KEY}(?P<n>\d+)@"  # stands in for a formula while the Markdown is read
_LINE, _PAGE = 810, 1000  # the paper's width and height, in pixels

_TAGS = nh3.ALLOWED_TAGS | {"big", "font", "tfoot"}


def _cleaner(attributes: str, styles: str, **classes: set[str]) -> nh3.Cleaner:
    return nh3.Cleaner(
        tags=_TAGS,
        attributes={
            "*": {"style", "align", "color", "colspan", "rowspan", "start", *attributes.split()},
            "a": {"href"},
            "img": {"src", "alt", "width", "height"},
        },
        allowed_classes={"code": {"language-python"}, **classes},
        filter_style_properties={"color", "text-align", "width", "height", "font-weight"}
        | {*styles.split()},
        url_schemes={"http", "https", "mailto", "data", "attachment"},
    )


_CLEANER = _cleaner("", "", div=set())
_AS_IN_LAB = _cleaner(  # which also keeps the styling that the paper has no room for
    "size face bgcolor",
    "background background-color border border-left display float font font-family font-size "
    "font-style text-decoration",
    div={"alert"},
)
# Markdown would also take the middle of "r<rho and rho>0" for a tag, and hide it.
_TAG = re.compile(rf"(?is)<!--.*|{LIVE}.*|</?(style|{'|'.join(_TAGS)})\s*(\s[\w-]+\s*=.*|/)?>")
_MARKDOWN = MarkdownIt("gfm-like2", {"linkify": False, "alerts": False})
_MEAN = re.compile(r"<([A-Za-z]\w*)>")  # as in <w>, or a tag with no attributes
_TASK = re.compile(r'<input class="task-list-item-checkbox"[^>]*>')
_RULES = re.compile(r"\\h(dash)?line|\\begin\{array\}\s*\{[^}]*[|:]")

# Where maths may start, and what is stepped over on the way: code, and escaped characters.
_OPENER = r"\$\$?|\\begin\{[A-Za-z]+\*?\}|\\(?:eq)?ref\{[^{}]*\}"
_CODE = r"^ *(?P<fence>```+|~~~+)[^`\n]*\n(?s:.*?)^ *(?P=fence)|(?P<ticks>`+)[^\n]+?(?P=ticks)"
_IN_MARKDOWN = re.compile(rf"(?m){_CODE}|(?P<opener>{_OPENER}|\\\\[(\[$])|\\.")
_IN_TEXT = re.compile(rf"(?s)<(pre|code|script)\b.*?</\1>|(?P<opener>{_OPENER}|\\[(\[$])|\\.")


@dataclass
class RichText:
    """Writes an empty <span class="formula-N"> where `.formulas[N]` belongs."""

    folder: Path
    place: str = ""  # the cell being read
    formulas: list[Formula] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def html(self, source: str, kind: str, attached: Mapping[str, Mapping[str, str]]) -> str:
        source = source.encode(errors="replace").decode()
        text, lifted = self._lift(source, _IN_MARKDOWN if kind == "text/markdown" else _IN_TEXT)
        if kind != "text/html":
            text = self._markdown(text) if kind == "text/markdown" else f"<p>{escape(text)}</p>"

        def as_typed(mark: re.Match[str]) -> str:
            typed = lifted[int(mark["n"])][0]
            return escape(unescape(typed) if kind == "text/html" else typed)

        def put_back(mark: re.Match[str]) -> str:
            if mark["n"] is None:  # code, or a tag's attributes
                return re.sub(_MARK, as_typed, mark[0])
            typed, tex = lifted[int(mark["n"])]
            if tex is None:
                return "$"
            tex = unescape(tex) if kind == "text/html" else tex
            display = bool(re.match(r"\$\$|\\+\[|\\begin", typed))
            if _RULES.search(tex):
                self._warn("the paper leaves out an array's rules.")
            self.formulas.append(Formula(tex.strip(), display, self.place))
            return f'<span class="formula-{len(self.formulas) - 1}"></span>'

        html = _CLEANER.clean(text)
        if html != _AS_IN_LAB.clean(text) or re.search("<style[^<]*color", text):
            self._warn("the paper shows the text, but not all of its HTML styling.")
        html = html.replace("<details>", "<details open>")
        html = re.sub(rf'(?s)<code\b.*?</code>|<(?:"[^"]*"|[^">])*>|{_MARK}', put_back, html)
        html = re.sub(r'<a href="(?!https?:|mailto:)[^"]*"', "<a", html)  # it would lead nowhere
        html = re.sub(r'<img(?:"[^"]*"|[^">])*>', lambda tag: self._image(tag[0], attached), html)
        if live := re.search(f'{LIVE}|"language-(mermaid)', re.sub(r"(?s)<!--.*?-->", "", text)):
            html += self.left_out(f"{live[1] or live[2]} content")
        return html

    def left_out(self, what: str, advice: str = "") -> str:
        self._warn(f"the paper leaves out {what}.{advice}")
        return f"<mark>[left out: {escape(what)}]</mark>"

    def _warn(self, problem: str) -> None:
        self.problems.append(f"{self.place}: {problem}")

    def _markdown(self, text: str) -> str:
        tokens = _MARKDOWN.parse(text)
        for token in [*tokens, *(child for block in tokens for child in block.children or [])]:
            if token.type == "html_inline" and not _TAG.fullmatch(token.content):
                token.content = escape(token.content)
            elif token.type in ("html_inline", "html_block"):
                token.content = _MEAN.sub(lambda found: _tag_or_mean(found, text), token.content)
            # A single tilde more often means "about" or "to" than a deletion.
            if token.tag == "s" and token.markup == "~":
                token.type, token.content = "text", "~"
                self._warn("JupyterLab strikes out ~this~, but the paper only ~~this~~.")
        html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
        return _TASK.sub(lambda box: "☑" if "checked" in box[0] else "☐", html)

    def _lift(self, text: str, start: re.Pattern[str]) -> tuple[str, list[tuple[str, str | None]]]:
        """The text with a mark for each formula, and a list of each as typed with its TeX."""
        kept, done, lifted = "", 0, list[tuple[str, str | None]]()
        while found := start.search(text, done):
            opener, tex = found["opener"] or "", None
            kept, done = kept + text[done : found.start()], found.end()
            closer = opener.replace(r"\begin", r"\end").replace("(", ")").replace("[", "]")
            if opener.startswith((r"\eqref", r"\ref")):
                tex = opener
            elif opener.endswith(r"\$"):
                pass  # a dollar sign, escaped
            elif opener and (end := _closing(text, done, closer)):
                tex = opener + text[done:end] + closer if "begin" in opener else text[done:end]
                done = end + len(closer)
            else:
                if opener == "$$" or "begin" in opener:
                    self._warn(f"{opener} is not closed in its paragraph, so it is shown as text.")
                kept += found[0]
                continue
            kept += f"@{_KEY}{len(lifted)}@"
            lifted.append((text[found.start() : done], tex))
        return kept + text[done:], lifted

    def _image(self, tag: str, attached: Mapping[str, Mapping[str, str]]) -> str:
        """An <img> with its picture inside it, at a size that fits the paper."""
        attributes = dict(re.findall(r'(\w+)="([^"]*)"', tag))
        name = unquote(unescape(attributes.get("src", "")))
        try:
            content, kind, (width, height) = picture_in(self._read(name, attached))
        except (LookupError, ValueError, OSError, Image.DecompressionBombError):
            advice = " Paste an image into the cell, or keep it as a file in the notebook's folder."
            return self.left_out(f"the image {name or attributes.get('alt', ''):.80}", advice)
        sizes = re.findall(r'(width|height)(?:="|: ?)(\d+)(%?)', tag)
        asked = {side: int(n) * (_LINE / 100 if percent else 1) for side, n, percent in sizes}
        wanted = asked.get("width") or asked.get("height", height) * width / height
        pixels = round(min(wanted, _LINE, _PAGE * width / height)) or 1
        address = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        return f'<img src="{address}" alt="{attributes.get("alt", "")}" width="{pixels}">'

    def _read(self, name: str, attached: Mapping[str, Mapping[str, str]]) -> bytes:
        if name.startswith("attachment:"):
            text = [*attached[name.partition(":")[2]].values()][0]
        elif name.startswith("data:"):
            text = name.partition(",")[2]
        else:
            inside = (self.folder / name).resolve().relative_to(self.folder.resolve())
            return (self.folder / inside).read_bytes()
        return text.encode() if "<" in text else base64.b64decode(text)


def _tag_or_mean(found: re.Match[str], text: str) -> str:
    """A physicist writes <p> and <a> for means. As tags they would be closed somewhere."""
    unclosed = len(found[1]) == 1 and f"</{found[1].lower()}>" not in text.lower()
    return escape(found[0]) if unclosed or not _TAG.fullmatch(found[0]) else found[0]


def picture_in(content: bytes) -> tuple[bytes, str, tuple[float, float]]:
    """An image in a format that both the page and the PDF read, that format, and its size."""
    if svg := re.match(rb"(?s)(?:\xef\xbb\xbf)?\s*(?:<[?!].*?)?(<svg[^>]*>)", content):
        sizes = re.findall(rb"""\s(?:width|height)=["']([1-9][\d.]*)(pt|px|)["']""", svg[1])
        pixels = [float(n) * (4 / 3 if unit == b"pt" else 1) for n, unit in sizes]
        return content, "svg+xml", (pixels[0], pixels[1]) if len(pixels) == 2 else (600, 600)
    picture = Image.open(io.BytesIO(content))
    size, kind = ImageOps.exif_transpose(picture).size, str(picture.format).lower()
    kind = kind.replace("mpo", "jpeg")  # which is what Pillow calls a phone's JPEG
    if kind not in ("png", "jpeg", "gif", "webp"):
        whole = _all_pages(picture)
        whole.save(packed := io.BytesIO(), kind := "png")
        content, size = packed.getvalue(), whole.size
    return content, kind, size


def _all_pages(scan: Image.Image) -> Image.Image:
    """One under another, in 8 bits. Pillow alone would clip 16 bits to white."""
    pages = []
    for page in map(ImageOps.exif_transpose, ImageSequence.Iterator(scan)):
        if page.mode[0] in "IF":
            levels = np.asarray(page, float)
            page = Image.fromarray((255 * levels / (levels.max() or 1)).astype(np.uint8))
        pages.append(page.convert("RGBA"))
        size = max(page.width for page in pages), sum(page.height for page in pages)
        if size[0] * size[1] > _MOST_PIXELS:
            raise ValueError("too many pages")
    whole, top = Image.new("RGBA", size), 0
    for page in pages:
        whole.paste(page, (0, top))
        top += page.height
    return whole


def _closing(text: str, start: int, closer: str) -> int | None:
    """Where a formula ends: within its paragraph, and outside braces if they are balanced."""
    depth, first = 0, None
    for token in re.compile(rf"{re.escape(closer)}|\\.|[{{}}]|\n\s*\n").finditer(text, start):
        if token[0] == closer and depth <= 0:
            return token.start()
        if token[0].isspace():
            break
        first = first or (token.start() if token[0] == closer else None)
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    return first
