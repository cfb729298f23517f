import shutil

import nbformat
import pytest
from browser import assert_a_still_hides_the_dead_widget, command, expect, lab, scroll_to
from conftest import TRAINING_POINTS

from coursekit.classroom.start import start
from coursekit.report import literal

PICTURE = "() => document.querySelector('img.widget-image')?.src"


@pytest.mark.slow
@pytest.mark.parametrize("number", ["01", "03", "05"])
def test_an_explorer_moves_and_is_a_picture_the_next_day(tmp_path, chromium, number):
    start(tmp_path, launch=False)
    shutil.copy(TRAINING_POINTS, tmp_path / "data")
    notebook = next(tmp_path.glob(f"{number}_*")).name
    with lab(tmp_path, notebook, chromium) as page:
        command(page, "notebook:run-all-cells")
        scroll_to(page, "explorers.")
        before = page.wait_for_function(PICTURE).json_value()
        handle = page.locator(".noUi-handle").first
        handle.hover()
        box = handle.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + 40, box["y"], steps=5)
        page.mouse.up()
        page.wait_for_function(f"old => ({PICTURE})() !== old && ({PICTURE})()", arg=before)
        still = page.locator(".coursekit-still img")
        expect(still).to_have_count(1)
        expect(still).to_be_hidden()
        page.screenshot(path=tmp_path / "live.png")
        command(page, "docmanager:save")

    with lab(tmp_path, notebook, chromium) as page:
        scroll_to(page, "explorers.")
        assert_a_still_hides_the_dead_widget(page)
        still = page.locator(".coursekit-still img")
        expect(still).to_be_visible()
        assert still.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
        page.screenshot(path=tmp_path / "reopened.png")


@pytest.mark.slow
def test_a_users_text_shows_as_typed(tmp_path, chromium):
    typed = r"*a* from $5 to $6, \(b\) <i>c</i> `d` [e](f) \begin{g}h\end{g} &amp;"
    cell = nbformat.v4.new_markdown_cell(f"{literal(typed)}\n\n$x$")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "a.ipynb")
    with lab(tmp_path, "a.ipynb", chromium) as page:
        page.locator("mjx-container").first.wait_for()  # the control, $x$, has been typeset
        expect(page.locator(".jp-MarkdownOutput p").first).to_have_text(typed, use_inner_text=True)
