"""The widgets on a real page. They lean on its markup, and these tests notice if that changes."""

import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from coursekit.report import literal
from support import TRAINING_POINTS
from support.browser import assert_a_still_hides_the_dead_widget, command, expect, scroll_to

SETUP = """
import helpers
from coursekit import exact_posterior, explorers, figures, ising, ising_figures, read_points
from coursekit.picker import Picker

figures.use_style()
x, y = read_points("data/training_points.csv")
E, exact = helpers.energy_function(x, y), exact_posterior(x, y)
chains = {step: helpers.metropolis(E, exact.mean, 400, step=step).samples for step in (0.05, 1)}
runs = {T: ising.run_lattice(8, T, 20) for T in (1, 2, 4)}
"""
# Each explorer, with its sliders' names and a key that moves each from where it starts.
EXPLORERS = {
    "explorers.chain(x, y)": {"proposal": "End", "step size": "ArrowUp", "start": "ArrowRight"},
    "explorers.weights(x, y)": {"w1": "ArrowLeft", "w2": "ArrowDown", "w3": "Home"},
    "explorers.prediction(x, y)": {"x1": "PageUp", "x2": "End"},
    "explorers.step_size(chains, exact)": {"step size": "ArrowRight", "K": "ArrowLeft"},
    "explorers.evidence(x, y)": {"s": "ArrowLeft", "points": "ArrowRight"},
    "ising_figures.explorer(runs)": {"T": "ArrowRight"},
}
DESCRIPTION = 'Two panels, "left" & <right>.'
CONTROLS = {"button", "combobox", "image", "slider", "spinbutton", "textbox"}


def write_notebook(path, cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    nbformat.write(new_notebook(cells=cells, metadata=kernel), path)


def widget(page, source):
    scroll_to(page, source)
    box = page.locator(".jp-CodeCell", has_text=source).locator(".coursekit-live")
    expect(box).to_be_visible()
    return box


def spoken_names(page):
    """The name of each control and picture in the widgets, as Chromium gives a screen reader it."""
    tools = page.context.new_cdp_session(page)
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    boxes = tools.send("DOM.querySelectorAll", {"nodeId": root, "selector": ".coursekit-live"})
    return [
        node["name"]["value"]
        for box in boxes["nodeIds"]
        for node in tools.send("Accessibility.queryAXTree", {"nodeId": box})["nodes"]
        if not node["ignored"] and node["role"]["value"] in CONTROLS
    ]


def assert_all_are_named(page, including):
    names = spoken_names(page)
    assert set(including) <= set(names)
    assert all(name[:1].isalpha() for name in names), names  # an icon is no name


def assert_key_redraws(box, control, key):
    picture = box.get_by_alt_text(DESCRIPTION)
    before = picture.get_attribute("src")
    control.press(key)
    expect(picture).not_to_have_attribute("src", before)
    expect(control).to_be_focused()


def use_the_chain_explorer(page):
    box = widget(page, "explorers.chain(x, y)")
    outcome = box.get_by_role("status").last
    expect(box.get_by_role("slider", name="start")).to_have_attribute("aria-valuetext", "w*")
    for name, typed in {"step size": "0.3", "start": "(1, 1, 1)", "proposal": "30"}.items():
        field = box.get_by_role("textbox", name=f"{name}, typed")
        field.fill(typed)
        assert_key_redraws(box, field, "Enter")
        expect(box.get_by_role("slider", name=name)).to_have_attribute("aria-valuetext", typed)
    expect(outcome).to_contain_text("Proposal 30:")
    step = box.get_by_role("slider", name="step size")
    assert_key_redraws(box, step, "End")
    expect(step).to_have_attribute("aria-valuetext", "2")
    field.fill("900")
    field.press("Enter")
    expect(box.get_by_role("status").filter(has_text="It stays at 30")).to_be_visible()
    expect(field).to_have_value("30")
    assert_key_redraws(box, box.get_by_role("button", name="next proposal"), "Enter")
    expect(outcome).to_contain_text("Proposal 31:")
    box.get_by_role("button", name="repeat").press("Space")
    expect(box.get_by_role("button", name="repeat", pressed=True)).to_be_visible()
    box.get_by_role("button", name="play").press("Enter")
    expect(outcome).not_to_contain_text("Proposal 31:")
    box.get_by_role("button", name="pause").press("Space")
    box.get_by_role("button", name="stop and rewind").press("Enter")
    expect(outcome).to_contain_text("Proposal 1:")

    before = box.get_by_alt_text(DESCRIPTION).get_attribute("src")
    box.get_by_role("slider", name="proposal").drag_to(box.locator(".noUi-base").first)
    expect(box.get_by_alt_text(DESCRIPTION)).not_to_have_attribute("src", before)


def assert_the_longest_number_fits_its_box(page):
    field = widget(page, "explorers.weights").get_by_role("textbox", name="w1, typed")
    field.fill("-9.33394e-05")
    field.press("Enter")
    expect(field).to_have_value("-9.33394e-05")
    assert field.evaluate("box => box.scrollWidth <= box.clientWidth")


def use_the_picker(page):
    box = widget(page, "Picker.of")
    assert_all_are_named(page, ["file", "Upload a file (0)", "class 1", "C, feature 2"])
    box.get_by_label("class 1", exact=True).press("ArrowDown")
    expect(box.get_by_role("status")).to_contain_text("class 1 is 0")
    box.get_by_label("feature 2", exact=True).press("x")  # which would cut the cell
    expect(box.get_by_role("status")).to_contain_text("three different columns")
    box.get_by_label("file", exact=True).press("Tab")
    button = box.get_by_role("button", name="Upload a file")
    expect(button).to_be_focused()
    with page.expect_file_chooser() as dialog:
        button.press("Enter")
    dialog.value.set_files(TRAINING_POINTS)
    expect(box.get_by_role("status")).to_contain_text("Ready: data/uploads/training_points.csv")


@pytest.mark.slow
@pytest.mark.parametrize("app, n_explorers", [("lab", len(EXPLORERS)), ("notebook", 1)])
def test_widgets_have_names_obey_the_keyboard_and_leave_a_still(
    tmp_path, jupyter, app, n_explorers
):
    shutil.copytree(TRAINING_POINTS.parent, tmp_path / "data")
    tried = list(EXPLORERS)[:n_explorers]
    sources = [SETUP, *(f"{call}.describe({DESCRIPTION!r})" for call in tried), "Picker.of('data')"]
    write_notebook(tmp_path / "a.ipynb", [new_code_cell(source) for source in sources])

    with jupyter.open(tmp_path / "a.ipynb", app) as page:
        command(page, "notebook:run-all-cells")
        for call in tried:
            box = widget(page, call)
            for name, key in EXPLORERS[call].items():
                assert_key_redraws(box, box.get_by_role("slider", name=name, exact=True), key)
            for preset in box.get_by_role("button", name="go to").all():
                assert_key_redraws(box, preset, "Space")
            assert_all_are_named(page, [*EXPLORERS[call], DESCRIPTION])
        use_the_chain_explorer(page)
        if "explorers.weights(x, y)" in tried:
            assert_the_longest_number_fits_its_box(page)
        still = page.locator(".coursekit-still img")
        expect(still).to_have_count(n_explorers)
        expect(still.first).to_be_hidden()
        use_the_picker(page)
        page.get_by_label("file", exact=True).press("Control+s")  # still the notebook's key
        page.wait_for_function("() => !jupyterapp.shell.currentWidget.context.model.dirty")

    with jupyter.open(tmp_path / "a.ipynb", app) as page:  # the next day
        scroll_to(page, tried[0])
        assert_a_still_hides_the_dead_widget(page)
        still = page.get_by_role("img", name=DESCRIPTION).first
        assert still.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
        scroll_to(page, "Picker.of")
        expect(page.get_by_text("for the lists and the upload button")).to_be_visible()


@pytest.mark.slow
def test_a_users_text_shows_as_typed(tmp_path, jupyter):
    typed = r"*a* from $5 to $6, \(b\) <i>c</i> `d` [e](f) \begin{g}h\end{g} &amp;"
    write_notebook(tmp_path / "a.ipynb", [new_markdown_cell(f"{literal(typed)}\n\n$x$")])
    with jupyter.open(tmp_path / "a.ipynb") as page:
        page.locator("mjx-container").first.wait_for()  # the control, $x$, has been typeset
        expect(page.locator(".jp-MarkdownOutput p").first).to_have_text(typed, use_inner_text=True)
