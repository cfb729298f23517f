"""The book: that it builds, that its links lead somewhere, and how it reads in a browser."""

import functools
import http.server
import io
import json
import math
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image
from pypdf import PdfReader

from coursekit.classroom.execute import WIDGET, run
from support import ROOT, notebooks_in_tables
from support.browser import expect

pytestmark = pytest.mark.slow
NOTEBOOKS = sorted(ROOT.glob("notebooks/[0-9][0-9]_*.ipynb"))
SECRET = "my-patients"
DOWNLOAD = "bayesian-classifier-course"
WITH_EXPLORERS = [path for path in NOTEBOOKS if '"explorer": true' in path.read_text("utf-8")]


def commit(project):
    author = ["-c", "user.name=Author", "-c", "user.email=author@example.org"]
    for step in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Work"]):
        subprocess.run(["git", *step], cwd=project, check=True)


def build(project, site):
    command = [sys.executable, "scripts/book.py", site]
    return subprocess.run(command, cwd=project, capture_output=True, encoding="utf-8")


def save_as_a_reader_would(project):
    """Notebook 08 as JupyterLab saves it, after someone has uploaded a file."""
    (path,) = project.glob("notebooks/08_*.ipynb")
    output = new_output("display_data", {WIDGET: {"model_id": "0"}, "text/plain": SECRET})
    cells = [new_markdown_cell("# 08"), new_code_cell("picker", outputs=[output])]
    nbformat.write(new_notebook(cells=cells), path)
    (project / "notebooks/data/uploads").mkdir()
    (project / "notebooks/data/uploads" / f"{SECRET}.csv").write_text("1,2,0")


@pytest.fixture(scope="module")
def copy_project(needs, tmp_path_factory):
    """Copies the project as it is on the disk, so that what is tested need not be committed."""
    needs("book")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"]
    names = subprocess.check_output(listing, cwd=ROOT, encoding="utf-8").split("\0")

    def copy():
        project = tmp_path_factory.mktemp("project")
        for name in filter(lambda name: (ROOT / name).is_file(), names):
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, project / name)
        return project

    return copy


@pytest.fixture(scope="module")
def site(copy_project, tmp_path_factory):
    """The book, built over an earlier one, in a project where a reader has been at work."""
    project, folder = copy_project(), tmp_path_factory.mktemp("site")
    commit(project)
    save_as_a_reader_would(project)
    (folder / "searchindex.js").touch()
    (folder / "_sources").mkdir()
    (folder / "_sources" / "08.ipynb").write_text(SECRET)
    done = build(project, folder)
    assert done.returncode == 0, done.stderr
    assert "Your changes since then are not in it" in done.stdout
    return folder


@functools.cache
def parse(page):
    return BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")


def pages(site):
    return sorted([*site.glob("*.html"), *site.glob("docs/*.html"), *site.glob("notebooks/*.html")])


def dead_links(site):
    dead = []
    for page in pages(site):
        for tag in parse(page).select("[href], [src]"):
            address = tag.get("href", tag.get("src"))
            link = urlsplit(address)
            if link.scheme:
                continue
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            found = target.is_file() and target.is_relative_to(site)
            if found and link.fragment:
                found = parse(target).find(id=unquote(link.fragment)) is not None
            if not found:
                dead.append(address)
    return dead


def test_no_link_is_dead(site, tmp_path):
    assert dead_links(site) == []
    control = '<a id="a" href="#a"></a><a href="#b"></a><img src="gone.png">'
    (tmp_path / "index.html").write_text(control)
    assert dead_links(tmp_path) == ["#b", "gone.png"]


def test_next_leads_from_the_map_through_the_notebooks_in_its_order_and_then_every_doc(site):
    page, visited = site / "index.html", []
    while link := parse(page).select_one("a.right-next"):
        page = (page.parent / link["href"]).resolve()
        visited.append(page.stem)
    assert visited[: len(NOTEBOOKS) + 1] == ["course", *notebooks_in_tables("docs/course.md")]
    every_page = [path.stem for path in [*NOTEBOOKS, *ROOT.glob("docs/*.md")]]
    assert sorted(visited) == sorted([*every_page, "CHANGELOG"])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebooks_page(site, path):
    page = parse(site / "notebooks" / f"{path.stem}.html").article
    cells = nbformat.read(path, 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", []) if "data" in output]
    pictures = [output.metadata["image/png"] for output in outputs if "image/png" in output.data]
    descriptions = [picture["alt"] for picture in page.select(".cell_output img")]
    assert descriptions == [picture["alt"] for picture in pictures]
    assert all(len(description.split()) > 5 for description in descriptions)
    tables = sum(output.data.get("text/markdown", "").count("| :-- |") for output in outputs)
    assert len(page.select(".cell_output table")) == tables
    exercises = sum("exercise" in cell.metadata.get("tags", []) for cell in cells)
    assert len(page.select(".exercise-cell > details:not([open])")) == exercises

    assert page.h1.text.startswith(f"{path.name[:2]} · ")
    assert path.name in page.select_one(".run-it").text
    assert not re.search(r"(?i)run all|run this cell", page.text)
    shown = [cell.source for cell in cells if "kernel-only" not in cell.metadata.get("tags", [])]
    cited = set(re.findall(r"\]\((\d\d_\w+)\.ipynb", "".join(shown)))
    assert cited <= {link["href"].partition(".html")[0] for link in page.select("a[href]")}


def test_nothing_of_a_readers_own_is_published(site):
    with zipfile.ZipFile(site / f"{DOWNLOAD}.zip") as archive:
        assert not [name for name in archive.namelist() if SECRET in name]
        for path in NOTEBOOKS:
            assert archive.read(f"{DOWNLOAD}/notebooks/{path.name}") == path.read_bytes()
    for path in filter(Path.is_file, site.rglob("*")):
        assert path.suffix == ".zip" or SECRET.encode() not in path.read_bytes(), path


def test_every_page_offers_the_course_which_runs_when_unpacked(site, tmp_path):
    for page in pages(site):
        if page.stem not in ("search", "genindex"):
            assert parse(page).select_one(".run-it a[download]")["href"].endswith(f"{DOWNLOAD}.zip")
    shutil.unpack_archive(site / f"{DOWNLOAD}.zip", tmp_path)
    course = tmp_path / DOWNLOAD
    assert (course / "requirements.txt").is_file() and (course / "pyproject.toml").is_file()
    start = [sys.executable, "-m", "coursekit", "start", "my-work", "--no-launch"]
    subprocess.run(start, cwd=course, check=True)
    notebook = nbformat.read(course / "my-work" / NOTEBOOKS[0].name, 4)
    notebook.cells.append(new_code_cell("import coursekit; print(coursekit.__file__)"))
    run(notebook, course / "my-work", env=os.environ | {"PYTHONPATH": str(course)})
    assert notebook.cells[-1].outputs[0].text.startswith(str(course))


def test_the_site_is_under_80_megabytes(site):
    assert sum(path.stat().st_size for path in site.rglob("*")) < 80e6


def test_a_warning_stops_the_build_and_a_new_page_gives_none(copy_project, tmp_path):
    project = copy_project()
    for path in project.glob("notebooks/*.ipynb"):  # which take most of the time
        nbformat.write(new_notebook(cells=[new_markdown_cell("# Title")]), path)
    (project / "docs" / "new.md").write_text("# New\n\n[Gone](students.md#no-such-heading)\n")
    commit(project)
    said = build(project, tmp_path / "site").stderr
    assert "not built" in said and "no-such-heading" in said and "toctree" not in said
    assert not (tmp_path / "site").exists()


def test_the_build_refuses_to_publish_a_readers_results_or_to_write_over_a_folder(
    copy_project, tmp_path
):
    project, site = copy_project(), tmp_path / "site"
    assert "built from the last commit" in build(project, site).stderr
    save_as_a_reader_would(project)
    commit(project)
    assert "was committed as Jupyter saved it" in build(project, site).stderr
    (project / ".gitignore").unlink()
    commit(project)
    assert "uploads is committed" in build(project, site).stderr
    assert not site.exists()

    (tmp_path / "index.html").write_text("mine")
    for taken in (tmp_path, tmp_path / "index.html"):
        assert "Name a new folder" in build(project, taken).stderr
    assert (tmp_path / "index.html").read_text() == "mine"


@pytest.fixture
def phone(site, chromium):
    """A narrow page on the served book. Any request that goes elsewhere, or fails, is a fault."""
    from playwright.sync_api import sync_playwright

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home, faults = f"http://127.0.0.1:{server.server_port}/", []

    def keep_home(route):
        if route.request.url.startswith(home):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(base_url=home, viewport={"width": 360, "height": 740})
        page.route("**/*", keep_home)
        page.on("response", lambda response: response.status < 400 or faults.append(response.url))
        page.on("pageerror", faults.append)
        yield page
        server.shutdown()
    assert faults == []


def test_every_page_fits_a_phone_and_has_its_maths_typeset(site, phone):
    for path in pages(site):
        phone.goto(path.relative_to(site).as_posix())
        formulas = len(parse(path).select("article .math"))
        expect(phone.locator("article .math > mjx-container")).to_have_count(formulas)
        assert phone.locator("mjx-merror").count() == 0, path.name
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360, path.name
        if path.parent.name == "notebooks":
            assert "$" not in "".join(phone.locator("article :is(p, td)").all_inner_texts())


def test_the_contents_open_and_close_and_a_figure_enlarges(phone):
    phone.goto("index.html")
    phone.locator("button.primary-toggle:visible").click()
    phone.locator("dialog[open]").get_by_role("link", name="10 ·").click()
    phone.wait_for_url("**/10_free_energy.html")
    phone.locator("button.secondary-toggle:visible").click()
    phone.locator("dialog[open] a").last.click()
    expect(phone.locator("dialog[open]")).to_have_count(0)
    expect(phone.locator("article section section > h2").last).to_be_in_viewport()
    figure = phone.locator(".cell_output img").first
    assert figure.bounding_box()["width"] < 360
    figure.click()
    assert figure.bounding_box()["width"] > 500


SEARCHES = {"R-hat": "06", "Onsager": "09", "balance": "02", "0.234": "11"}


@pytest.mark.parametrize("query, first", SEARCHES.items())
def test_search_leads_to_where_a_term_is_taught_and_quotes_no_tex(phone, query, first):
    phone.goto(f"search.html?q={query}")
    results = phone.locator("#search-results")
    expect(results).to_contain_text("Search finished")
    expect(results.locator("p.context")).to_have_count(results.locator("li").count())
    expect(results.locator("li a").first).to_contain_text(f"{first} ·")
    expect(results.locator(".highlighted").first).to_have_text(query, ignore_case=True)
    assert not re.search(r"\\[(\[a-z]", results.inner_text())


def test_search_puts_first_the_place_of_each_name_in_the_glossary_and_of_each_exercise(phone):
    glossary = (ROOT / "docs" / "glossary.md").read_text(encoding="utf-8")
    places = dict(re.findall(r"(?m)^\| \[([^],]+).*?\]\(\.\./(notebooks/\w+)", glossary))
    for path in NOTEBOOKS:
        exercises = re.findall(r"\*\*(Exercise \d+\.\d+)", path.read_text(encoding="utf-8"))
        places |= dict.fromkeys(exercises, f"notebooks/{path.stem}")
    assert {"importance sampling", "exercise 7.2"} <= {name.lower() for name in places}
    phone.goto("search.html?q=importance sampling")
    expect(phone.locator("#search-results")).to_contain_text("Search finished")
    best = "query => Search._performSearch(...Search._parseQuery(query)).at(-1)[0]"
    assert {name: phone.evaluate(best, name) for name in places} == places


def test_the_explorers_of_these_notebooks_move():
    assert {"01", "03", "05", "06", "09"} <= {path.name[:2] for path in WITH_EXPLORERS}


@pytest.mark.parametrize("path", WITH_EXPLORERS, ids=lambda path: path.stem)
def test_an_explorer_has_every_frame_and_opens_on_its_still(site, path):
    for still in parse(site / "notebooks" / f"{path.stem}.html").select("img[data-explorer]"):
        about = json.loads(still["data-explorer"])
        folder = site / "notebooks" / still["data-frames"]
        frames = {frame.stem: frame.read_bytes() for frame in folder.glob("*.webp")}
        assert frames.keys() == about["outcomes"].keys() and all(about["outcomes"].values())
        assert len(set(frames.values())) == math.prod(len(c["values"]) for c in about["controls"])
        # Fonts vary with the machine, so the first frame need only be the likest to the still.
        stored = pixels(site / "notebooks" / still["src"])
        likest = min(frames, key=lambda name: abs(pixels(folder / f"{name}.webp") - stored).sum())
        assert likest == "-".join(str(control["start"]) for control in about["controls"])


def pixels(path):
    return np.asarray(Image.open(path).convert("L").reduce(4), dtype=int)


def test_an_explorer_moves_with_no_server_and_is_a_still_with_no_scripts(site, phone):
    address = (site / "notebooks" / "03_metropolis_sampler.html").as_uri()
    page, fetched = phone.context.browser.new_page(viewport=phone.viewport_size), []
    page.on("request", lambda request: request.url.endswith(".webp") and fetched.append(request))
    page.goto(address)
    box = page.get_by_role("group", name="explorer")
    status, picture = box.get_by_role("status"), box.get_by_role("img")
    expect(status).to_contain_text("Proposal 12:")
    assert fetched == []

    box.get_by_role("slider", name="proposal").press("ArrowRight")
    expect(status).to_contain_text("Proposal 13:")
    step = box.get_by_role("slider", name="step size")
    step.press("End")
    expect(step).to_have_attribute("aria-valuetext", "2")
    expect(picture).to_have_attribute("src", re.compile(r"/12-2\.webp$"))
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
    box.get_by_role("button", name="Play").press("Enter")
    expect(status).to_contain_text("Proposal 24:")
    expect(box.get_by_role("button", name="Play")).to_be_visible()  # it stops at the end
    step.drag_to(step, target_position={"x": 1, "y": 20})
    expect(step).to_have_attribute("aria-valuetext", "0.05")

    plain = phone.context.browser.new_page(java_script_enabled=False)
    plain.goto(address)
    expect(plain.locator("img[data-explorer]")).to_be_visible()
    expect(plain.get_by_role("slider")).to_have_count(0)


def test_a_page_prints_whole_lines_of_code_in_dark_ink(site, phone):
    phone.emulate_media(color_scheme="dark")
    phone.goto("notebooks/06_trusting_the_chain.html")
    expect(phone.locator("html")).to_have_attribute("data-theme", "dark")
    code = phone.locator(".cell:not(.tag_hide-input) .cell_input pre").all_text_contents()
    paper = PdfReader(io.BytesIO(phone.pdf(format="A4")))
    printed = ["".join(line.split()) for p in paper.pages for line in p.extract_text().split("\n")]
    lines = ["".join(line.split()) for line in "\n".join(code).split("\n") if line.isascii()]
    assert len(lines) > 50 and set(lines) - {""} <= set(printed)
    phone.emulate_media(media="print")
    inks = "all => all.map(element => getComputedStyle(element).color)"
    assert set(phone.locator("article :is(p, h2, td, pre span)").evaluate_all(inks)) == {
        "rgb(0, 0, 0)"
    }
