"""Real JupyterLab, in headless Chromium, on loopback."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec

from coursekit.classroom.start import start

PICTURE = "() => document.querySelector('img.widget-image')?.src"


@contextlib.contextmanager
def lab(folder, notebook, chromium):
    """A page on which this notebook has been told to run."""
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
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
            yield page
    finally:
        server.terminate()
        server.wait(60)


def test_moving_a_slider_changes_the_picture(tmp_path, needs):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    needs(chromium and find_spec("playwright"), "Chromium on PATH, and playwright (the dev extra)")
    start(tmp_path, launch=False)
    with lab(tmp_path, "01_network_and_loss.ipynb", chromium) as page:
        page.evaluate(
            """() => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const shows = cell => cell.model.sharedModel.source.includes('explorers.weights');
                return notebook.scrollToItem(notebook.widgets.findIndex(shows), 'center');
            }"""
        )
        before = page.wait_for_function(PICTURE).json_value()
        handle = page.locator(".noUi-handle").first
        handle.hover()
        box = handle.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] - 40, box["y"], steps=5)
        page.mouse.up()
        after = page.wait_for_function(f"old => ({PICTURE})() !== old && ({PICTURE})()", arg=before)
        assert after.json_value() != before
