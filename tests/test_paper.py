import io

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from pypdf import PdfReader

from coursekit.classroom import maths
from coursekit.classroom.paper import Paper


@pytest.fixture
def typeset(tmp_path):
    def typeset(*cells, author="A Student"):
        cells = [new_markdown_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        paper = Paper({"n.ipynb": new_notebook(cells=cells)}, author, tmp_path)
        pages = PdfReader(io.BytesIO(paper.pdf())).pages
        return "".join(page.extract_text() for page in pages), paper.html(), paper.problems

    return typeset


def test_mathematics_as_students_write_it(typeset):
    pdf, html, problems = typeset(
        r"$ {\bf w} + x $ and $\newcommand{\vw}{\hbar}$ $\vw$",
        r"$$\langle a \rangle \cap \otimes \Big| |b| \tag{6}$$",
        "\\begin{align}\na &= b \\tag{7a} \\label{first} \\\\\n"
        "c &= {\\cal D} \\tag{7b}\n\\end{align}",
        r"See \eqref{first}.",
        r"<div>in HTML, $\alpha$</div>",
    )
    assert not problems
    for text in (pdf, html):
        assert "(6)" in text and "(7b)" in text and text.count("(7a)") >= 2
    assert "\\" not in pdf and "$" not in pdf and "𝐰" in pdf and "𝐱" not in pdf


def test_what_cannot_be_shown_is_reported_and_kept(typeset):
    pdf, html, problems = typeset("fine", r"$\nosuchthing{x}$ ![](absent.png) ![](attachment:no)")
    assert len(problems) == 3 and "n.ipynb, cell 2" in problems[0]
    for text in (pdf, html):
        assert r"\nosuchthing{x}" in text and "absent.png" in text


def test_maths_that_only_typst_rejects_is_reported(typeset, monkeypatch):
    convert = maths.convert

    def spoil(formulas):
        convert(formulas)
        formulas[1].typst = "$nosuchsymbol$"

    monkeypatch.setattr(maths, "convert", spoil)
    pdf, _, problems = typeset(r"$\alpha$ and $\beta$")
    assert len(problems) == 1 and r"\beta" in pdf and r"\alpha" not in pdf


def test_text_stays_text(typeset):
    name = 'Zoë #1 $x$ <b>&amp; \\n "*Ü*"'
    code = new_code_cell("x = '```'", outputs=[new_output("stream", text="<script>#panic()")])
    pdf, html, _ = typeset("#panic() @home <script>alert(1)</script>", code, author=name)
    assert name in pdf and "<script>#panic()" in pdf
    assert "Zoë #1 $x$ &lt;b&gt;&amp;amp; \\n" in html and "<script" not in html


def test_inequalities_and_bars_are_not_taken_for_markup(typeset):
    table = "| size | value |\n|--|--|\n| $|w|$ | 2 |\n| $\\|w\\|_2$ | 3 |"
    pdf, html, problems = typeset("if r<rho and rho>0, a<b or b>c, <b>go</b>", table)
    assert "if r<rho and rho>0, a<b or b>c, go" in pdf and "<strong>go" in html
    assert html.count("<td") == 4 and not problems


def test_long_lines_wrap(typeset):
    pdf, _, _ = typeset(new_code_cell(f"x = '{'Q' * 300}'"))
    assert pdf.count("Q") == 300 and max(line.count("Q") for line in pdf.splitlines()) < 110


def test_repeated_set_up_is_left_out_but_changes_to_it_are_not(typeset):
    cells = [
        new_code_cell(f"import os\nsame = 1\ns = {s}", metadata={"tags": ["setup"]}) for s in (1, 9)
    ]
    pdf, _, _ = typeset(*cells)
    assert (pdf.count("import os"), pdf.count("same"), pdf.count("s = 9")) == (1, 1, 1)
