"""Real JupyterLab or Jupyter Notebook, in headless Chromium, on loopback.

A page changes after the call that caused it has returned, so check it with `expect`, which waits.
"""

import contextlib
import json
import subprocess
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from coursekit.classroom.commands.start import JUPYTERLAB, with_pandoc

PATIENCE = 120_000  # milliseconds
_READY = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.connectionStatus === 'connected' && kernel.status === 'idle';
}"""
_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--LabApp.expose_app_in_browser=True",
    "--JupyterNotebookApp.expose_app_in_browser=True",
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


class Jupyter(NamedTuple):
    """A server that tests share, with the folder that it serves. The `jupyter` fixture is one."""

    root: Path
    url: str
    token: str
    chromium: str

    @contextlib.contextmanager
    def open(self, notebook, app="lab"):
        """A new browser with this notebook open and idle. Its kernel is shut down afterwards."""
        from playwright.sync_api import sync_playwright

        route = {"lab": f"lab/workspaces/{uuid.uuid4().hex}/tree", "notebook": "notebooks"}[app]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=self.chromium)
            page = browser.new_page(viewport={"width": 1300, "height": 1000})
            page.set_default_timeout(PATIENCE)
            page.goto(f"{self.url}{route}/{self.path(notebook)}?token={self.token}")
            page.wait_for_function(_READY)
            yield page
            sessions, key = f"{self.url}api/sessions", {"token": self.token}
            page.goto("about:blank")
            for session in page.request.get(sessions, params=key).json():
                assert page.request.delete(f"{sessions}/{session['id']}", params=key).ok

    def path(self, notebook):
        return notebook.relative_to(self.root).as_posix()


@contextlib.contextmanager
def serving(root, chromium):
    """JupyterLab as `coursekit start` launches it, in a folder that has a student's random.py."""
    (root / "random.py").write_text("raise SystemExit('a scratch file was imported')")
    private = {f"JUPYTER_{name}_DIR": str(root / ".lab") for name in ("CONFIG", "DATA", "RUNTIME")}
    server = subprocess.Popen([*JUPYTERLAB, *_OPTIONS], cwd=root, env=with_pandoc() | private)
    try:
        for _ in range(600):
            time.sleep(0.2)
            assert server.poll() is None, "JupyterLab stopped"
            if list(root.glob(".lab/jpserver-*-open.html")):
                break
        info = json.loads(next(root.glob(".lab/jpserver-*.json")).read_text())
        yield Jupyter(root, info["url"], info["token"], chromium)
    finally:
        server.terminate()
        server.wait(60)


def expect(locator):
    """Playwright's assertions, which retry until they hold."""
    from playwright import sync_api

    sync_api.expect.set_options(timeout=PATIENCE)
    return sync_api.expect(locator)


def command(page, name):
    """Carry out a menu command, such as notebook:run-all-cells or docmanager:save."""
    page.evaluate(  # which has no time limit of its own
        """([name, limit]) => new Promise((done, fail) => {
            setTimeout(fail, limit, new Error(`${name} never finished`));
            jupyterapp.commands.execute(name).then(() => done(), fail);
        })""",
        [name, PATIENCE],
    )


def reload(page):
    """Load the tab again, as F5 does. The kernel lives on."""
    page.reload()
    page.wait_for_function(_READY)


@contextlib.contextmanager
def reconnecting(page):
    """For a step that makes the server hang up. Until Lab notices, whatever it sends is lost."""
    with page.expect_websocket(lambda socket: "/api/kernels/" in socket.url):
        yield
    page.wait_for_function(_READY)


def scroll_to(page, source):
    """Bring into view the first cell with this in its source, and wait until it is drawn.

    Lab skips drawing a cell that is off the screen, and until the next frame it has no text.
    """
    cell = page.evaluate_handle(
        """async source => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const at = notebook.widgets.findIndex(c => c.model.sharedModel.source.includes(source));
            await notebook.scrollToItem(at, 'center');
            return notebook.widgets[at];
        }""",
        source,
    )
    page.wait_for_function(
        "cell => cell.inputArea.node.checkVisibility({contentVisibilityAuto: true})", arg=cell
    )


def assert_a_still_hides_the_dead_widget(page):
    error = page.get_by_text("model not found").first
    expect(error).to_be_attached()  # so Lab has given up on the widget
    expect(page.locator(".coursekit-still").first).to_be_visible()
    expect(error).to_be_hidden()
