"""TeX as JupyterLab's MathJax reads it, rewritten in the smaller dialect that pandoc reads."""

import re

from coursekit.classroom.templates import TEMPLATES

_TOKEN = re.compile(r"%[^\n]*|\\(?:begin|end)\{[^{}]*\}|\\tag\*|\\[A-Za-z]+|\\.|\{,\}|.", re.DOTALL)
_OPENS, _CLOSES = re.compile(r"\{|\\left|\\begin\{.*"), re.compile(r"\}|\\right|\\end\{.*")
_DEFINES = re.compile(r"\\(def|(re)?newcommand|DeclareMathOperator)")
_MOST_TOKENS = 50_000  # in one formula, with its macros expanded: one may call itself


class Dialect:
    """Macros and `.labels` carry over from one formula to the next, as they do in a notebook."""

    def __init__(self) -> None:
        self.labels: dict[str, str] = {}
        self._macros: dict[str, tuple[int, str]] = {}
        self.rewrite((TEMPLATES / "paper.tex").read_text(encoding="utf-8"))

    def rewrite(self, tex: str) -> str:
        """Raises ValueError or IndexError where the TeX is not well formed."""
        self._ahead: list[str] = []  # the tokens still to be read, last first
        self._count, self._scripts, self._row = 0, 0, dict[str, str]()
        self._push(tex)
        text = self._rows(stack=True)
        if self._ahead:
            raise ValueError("a group is closed that was never opened")
        return text

    def _rows(self, stack: bool) -> str:
        """Read to the end of a group. With `stack`, a line break starts a centred line."""
        text = self._cell()
        while self._ahead[-1:] in (["&"], [r"\\"]):
            if self._ahead[-1] == r"\\":
                self._row = {}
                if stack:
                    self._ahead.pop()
                    return rf"\begin{{gathered}}{text}\\{self._rows(stack=False)}\end{{gathered}}"
            text += self._ahead.pop() + self._cell()
        return text

    def _cell(self) -> str:
        """Read to the end of a group or a table's cell, which is how far a switch reaches."""
        text = ""
        while self._ahead and self._ahead[-1] not in ("&", r"\\"):
            if _CLOSES.fullmatch(self._ahead[-1]):
                break
            token = self._ahead.pop()
            if token in (r"\tag", r"\tag*", r"\label"):
                self._row[token[:4]] = argument = self._argument()
                if len(self._row) == 2:
                    self.labels[self._row[r"\lab"]] = self._row[r"\tag"]
                if token == r"\label":
                    continue
                self._push(f"{{{argument}}}")
            if token in self._macros:
                self._expand(*self._macros[token])
            elif _DEFINES.fullmatch(token):
                self._define(token)
            elif _OPENS.fullmatch(token):
                plain = token in ("{", r"\begin{equation}", r"\begin{equation*}")
                self._scripts += (script := text.rstrip().endswith(("^", "_")))
                if self._scripts > 6:
                    raise ValueError("pandoc's time grows exponentially with nested scripts")
                text += token + self._rows(stack=plain) + self._ahead.pop()
                self._scripts -= script
            elif token in (r"\bf", r"\rm", r"\it", r"\cal", r"\sf", r"\tt"):
                self._push(rf"\math{token[1:]}{{{self._cell()}}}")
            elif token == r"\color":
                text += rf"{{\text{{§§{self._argument()}}}{self._cell()}}}"
            elif token in (r"\over", r"\choose"):
                command = r"\frac" if token == r"\over" else r"\binom"
                text = f"{command}{{{text}}}{{{self._cell()}}}"
            else:
                text += r"{\mathord{,}}" if token == "{,}" else token
        return text

    def _define(self, command: str) -> None:
        head = ""
        name = self._argument()
        if name == "*":
            command, name = command + name, self._argument()
        while self._ahead[-1] != "{":
            head += self._ahead.pop()
        if not re.fullmatch(r"\s*(\[\d\]|(#\d)*)\s*", head):
            raise ValueError("only plain arguments are understood")
        body = self._argument()
        if command.startswith(r"\Declare"):
            body = rf"\operatorname{'*' * command.endswith('*')}{{{body}}}"
        self._macros[name.strip()] = int(max(re.findall(r"\d", head), default=0)), body

    def _expand(self, count: int, body: str) -> None:
        arguments = [self._argument() for _ in range(count)]
        for piece in reversed(re.split(r"(#\d)", body)):
            self._push(arguments[int(piece[1]) - 1] if re.fullmatch(r"#\d", piece) else piece)

    def _argument(self) -> str:
        """The next token, or what is inside the next braces, unread."""
        while (token := self._ahead.pop()).isspace():
            pass
        if token != "{":
            return token
        text, depth = "", 1
        while depth := depth + {"{": 1, "}": -1}.get(token := self._ahead.pop(), 0):
            text += token
        return text

    def _push(self, tex: str) -> None:
        tokens = [token for token in _TOKEN.findall(tex) if token[0] != "%"]
        if tokens and re.fullmatch(r"\\[A-Za-z]+", tokens[-1]):
            tokens.append(" ")  # or the command would run into a letter that follows it
        self._ahead += reversed(tokens)
        self._count += len(tokens)
        if self._count > _MOST_TOKENS:
            raise ValueError("a macro never ends")
