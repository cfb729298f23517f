"""File > Save and Export Notebook As, through the routes of a real Jupyter server."""

import base64
import io
import re
import shutil
import zipfile

import nbformat
import pytest
from bs4 import BeautifulSoup

from coursekit._places import NOTEBOOKS
from support.browser import command, expect, scroll_to

pytestmark = pytest.mark.slow
_FETCH = """async address => {
    const response = await fetch(address);
    const reader = new FileReader();
    reader.readAsDataURL(await response.blob());
    await new Promise(done => reader.onload = done);
    return [response.status, reader.result.split(",").at(-1)];
}"""


def export(page, name, route):
    """The document's text. One that has pictures beside it comes in a zip, which must hold them."""
    address = f"/nbconvert/{route}/{name}?download=true&sanitize_html=true"
    status, content = page.evaluate(_FETCH, address)
    assert status == 200, address
    content = base64.b64decode(content)
    if route == "html":
        return content.decode()
    archive = zipfile.ZipFile(io.BytesIO(content))
    text = archive.read(archive.namelist()[0]).decode()
    assert set(re.findall(r"output_\w+\.png", text)) == set(archive.namelist()[1:])
    return text


def assert_every_route_has_each_picture_once_and_no_code_of_ours(page, name, n_pictures):
    html = BeautifulSoup(export(page, name, "html"), "html.parser").main
    markdown, latex = export(page, name, "markdown"), export(page, name, "latex")
    assert len(html.select('img[src^="data:image/png"]')) == n_pictures
    assert markdown.count("![png](") == latex.count(r"\adjustimage{") == n_pictures
    assert html.h1 and html.select("table th") and not re.search(r"</?(p|h\d|th)>", html.get_text())
    for text in (html.get_text(), markdown, latex):
        assert not re.search(r"<style|<script|base64|querySelector|jp-Output", text)
    return html.get_text() + latex, markdown


def assert_a_screen_reader_is_told(page, cell, description):
    scroll_to(page, cell.source)
    as_picture = page.get_by_role("img", name=description)
    as_text = page.locator(".jp-RenderedHTML").get_by_text(description)
    expect(as_picture.or_(as_text)).to_have_count(1)


def test_a_notebook_keeps_its_pictures_as_stored_and_after_it_is_run(tmp_path, jupyter):
    (path,) = NOTEBOOKS.glob("01_*.ipynb")
    shutil.copy(path, tmp_path)
    shutil.copytree(NOTEBOOKS / "data", tmp_path / "data")
    pictures = [
        (cell, output.metadata["image/png"]["alt"])
        for cell in nbformat.read(path, 4).cells
        for output in cell.get("outputs", [])
        if "image/png" in output.get("data", {})
    ]
    assert len(pictures) > 2 and any("explorers." in cell.source for cell, _ in pictures)

    with jupyter.open(tmp_path / path.name) as page:
        for is_run in (False, True):
            if is_run:
                command(page, "notebook:run-all-cells")
                command(page, "docmanager:save")
                assert "widget-view" in (tmp_path / path.name).read_text(encoding="utf-8")
            printed, markdown = assert_every_route_has_each_picture_once_and_no_code_of_ours(
                page, jupyter.path(tmp_path / path.name), len(pictures)
            )
            for cell, description in pictures:
                assert_a_screen_reader_is_told(page, cell, description)
                assert description[:30] not in printed
                assert not is_run or description[:30] not in markdown
