"""Sphinx's settings for the book. scripts/book.py builds it."""

import re

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

project = html_title = "Bayesian machine learning by Metropolis MCMC"
extensions = ["myst_nb", "sphinx-mathjax-offline"]
include_patterns = ["index.md", "CHANGELOG.md", "docs/*.md", "notebooks/[0-9][0-9]_*.ipynb"]

nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # computed tables and sentences are set like the prose
nb_code_prompt_show, nb_code_prompt_hide = "Show the code", "Hide the code"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4  # links to a section, as GitHub writes them

html_theme = "sphinx_book_theme"
html_theme_options = {
    "home_page_in_toc": True,
    "use_fullscreen_button": False,
    "use_download_button": False,  # a notebook alone has neither its data nor its code
    "navbar_persistent": [],  # or there would be two search boxes
    "footer_content_items": [],
}
html_static_path = ["static"]
html_css_files = ["book.css", "explorer.css", "print.css"]
html_js_files = ["book.js", "explorer.js", "search.js"]
html_extra_path = ["../../_site"]  # the pictures and the download, which scripts/book.py puts there
html_copy_source = False
templates_path = ["templates"]


class WordsAndDecimals(SearchEnglish):
    """Sphinx would cut 0.234 into two whole numbers, and index neither."""

    js_splitter_code = (
        r"var splitQuery = (query) => query.match(/\d+\.\d+|[\p{L}\p{N}_]+/gu) ?? [];"
    )

    def split(self, input: str) -> list[str]:
        return re.findall(r"\d+\.\d+|\w+", input)


def setup(app: Sphinx) -> None:
    app.add_search_language(WordsAndDecimals)
