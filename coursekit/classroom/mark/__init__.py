"""`coursekit mark`: nbgrader's formgrader, with the rubric and the model beside each answer."""

import contextlib
import os
import re
import signal
from html import escape
from pathlib import Path
from typing import Any

import nh3
from jinja2 import pass_context
from jupyter_server.serverapp import ServerApp
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from coursekit.classroom.edition import ASSIGNMENT
from coursekit.classroom.export import export
from coursekit.classroom.folders import TEMPLATES
from coursekit.classroom.grade.restore import grade_id
from coursekit.classroom.gradebook import sheet
from coursekit.classroom.gradebook.course import NOTEBOOK, Course
from coursekit.report import literal

# nbconvert's page fetches MathJax from the internet, and formgrader's keys do not work without it.
_MATHJAX = "/static/jupyter_server_mathjax/MathJax.js?config=TeX-AMS-MML_HTMLorMML-full,Safe"
_CONFIG = 'c.CourseDirectory.db_url = "sqlite:///gradebook.db"\nc.Exchange.root = "."\n'


def mark(out: Path, launch: bool = True) -> None:
    course = Course(out)
    sheet.update(course)  # so that points typed there are shown here
    start = f"/formgrader/gradebook/{ASSIGNMENT}/{NOTEBOOK}"
    extensions = ["nbgrader.server_extensions.formgrader", "jupyter_server_mathjax"]
    (course.root / "nbgrader_config.py").write_text(_CONFIG)
    os.environ["JUPYTER_NO_CONFIG"] = "1"  # a site's nbgrader_config.py names another gradebook
    with contextlib.chdir(course.root):
        server = ServerApp.instance(
            jpserver_extensions=dict.fromkeys(extensions, True),
            ip="127.0.0.1",
            default_url=start,
            open_browser=launch,
            allow_root=True,
            log_level="ERROR",
        )
        server.initialize([])
        server.identity_provider.cookie_options = {"path": "/"}  # formgrader's would be too narrow
        settings = server.web_app.settings
        settings["nbgrader_exporter"] = _Page(course, config=settings["nbgrader_exporter"].config)
        address = f"http://127.0.0.1:{server.port}{start}?token={server.identity_provider.token}"
        greeting = f"Mark at {address}\nMarks are saved as you go. Ctrl+C here ends."
        server.io_loop.add_callback(print, greeting, flush=True)  # once it is listening
        # As a KeyboardInterrupt, Ctrl+C could be swallowed by a request that is being served.
        usual = signal.signal(signal.SIGINT, lambda *_: server.stop(from_signal=True))
        server.start()
        signal.signal(signal.SIGINT, usual)
    export(out)


class _Page(HTMLExporter):
    """One student's work, as formgrader shows it. Their HTML can neither run nor break the page."""

    def __init__(self, course: Course, **options: Any) -> None:
        super().__init__(sanitize_html=True, exclude_anchor_links=True, **options)
        self._course = course
        self.register_filter("clean_html", _clean)

    @pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        kind = context.get("cell", {}).get("metadata", {}).get("aside", "")
        return f'<div class="{kind}">{_clean(super().markdown2html(context, source))}</div>'

    def from_notebook_node(self, nb: NotebookNode, resources: Any = None, **options: Any) -> Any:
        record = self._course.records()[resources["student"]]
        guides = self._course.about()["guides"]
        notes = ["Handed in late."] * record.late + record.problems
        flags = "".join(f"> {literal(note)}\n\n" for note in notes)
        cells = []
        for cell in self._course.work(record.id):
            if guide := guides.get(grade_id(cell)):
                cells.append(new_markdown_cell(flags + guide, metadata={"aside": "guide"}))
            cells.append(cell)
        resources |= {"last_name": escape(record.name)}
        html, resources = super().from_notebook_node(
            new_notebook(cells=cells, metadata=nb.metadata), resources, **options
        )
        html = re.sub(r'(?<=<script src=")https://[^"]*mathjax[^"]*', _MATHJAX, html, count=1)
        head = (TEMPLATES / "marking.html").read_text(encoding="utf-8")
        return html.replace("<head>", f"<head>{head}", 1), resources


def _clean(html: str | bytes) -> str:
    return nh3.clean(
        html.decode() if isinstance(html, bytes) else html,
        attributes=nh3.ALLOWED_ATTRIBUTES | {"span": {"class"}},  # which colours code
        url_schemes={"http", "https", "data"},
    )
