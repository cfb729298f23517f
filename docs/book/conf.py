"""Sphinx's settings for the book. scripts/book.py builds it."""

from docutils import nodes
from sphinx.application import Sphinx

project = html_title = "Bayesian machine learning by Metropolis MCMC"
extensions = ["myst_nb", "sphinx-mathjax-offline"]
include_patterns = ["index.md", "docs/*.md", "notebooks/[0-9][0-9]_*.ipynb"]

nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # computed tables and sentences are set like the prose
nb_code_prompt_show, nb_code_prompt_hide = "Show the code", "Hide the code"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4  # links to a section, as GitHub writes them

html_theme = "sphinx_book_theme"
html_theme_options = {
    "home_page_in_toc": True,
    "use_fullscreen_button": False,
    "navbar_persistent": [],  # or there would be two search boxes
    "footer_content_items": [],
}
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["book.js"]


def note_explorers(app: Sphinx, page: nodes.document) -> None:
    """Under each explorer, say that it is a picture here, and link to how to run it."""
    for cell in list(page.findall(nodes.container)):
        if "tag_hide-input" in cell["classes"] and "explorer" in cell.astext():
            address = app.builder.get_relative_uri(app.env.docname, "index") + "#run-it"
            note = nodes.paragraph(text="This is a picture of an explorer. To move its controls, ")
            note += nodes.reference(text="run the notebook in Jupyter", refuri=address)
            note += nodes.Text(".")
            note["classes"].append("explorer-note")
            cell += note


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", note_explorers)
