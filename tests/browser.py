"""Real JupyterLab, in headless Chromium, on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import time


@contextlib.contextmanager
def lab(folder, notebook, chromium):
    """A page with this notebook open and idle, on a new server. `chromium` is the fixture."""
    from playwright.sync_api import sync_playwright

    private = {
        f"JUPYTER_{name}_DIR": str(folder / ".lab") for name in ("CONFIG", "DATA", "RUNTIME")
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(command, cwd=folder, env=os.environ | private)
    try:
        for _ in range(600):
            time.sleep(0.2)
            if list(folder.glob(".lab/jpserver-*-open.html")):
                break
        info = json.loads(next(folder.glob(".lab/jpserver-*.json")).read_text())
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            page = browser.new_page(viewport={"width": 1300, "height": 1000})
            page.set_default_timeout(120_000)
            page.goto(f"{info['url']}lab/tree/{notebook}?token={info['token']}")
            page.wait_for_function(
                "() => window.jupyterapp?.shell.currentWidget?.sessionContext"
                "?.session?.kernel?.status === 'idle'"
            )
            yield page
    finally:
        server.terminate()
        server.wait(60)


def command(page, name):
    """Carry out a menu command, such as notebook:run-all-cells or docmanager:save."""
    page.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)


def scroll_to(page, source):
    """Bring into view the first cell with this in its source."""
    page.evaluate(
        """source => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const has = cell => cell.model.sharedModel.source.includes(source);
            return notebook.scrollToItem(notebook.widgets.findIndex(has), 'center');
        }""",
        source,
    )
