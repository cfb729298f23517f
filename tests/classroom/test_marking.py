"""The marking page, as `coursekit mark` serves it on loopback, and in a real browser."""

import base64
import contextlib
import io
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from html import unescape
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import nbformat
import pytest
from nbformat.v4 import new_output
from PIL import Image

from coursekit.classroom import layout
from coursekit.classroom.autograde import confine
from support import ROOT, TESTS
from support.browser import PATIENCE, expect
from support.classes import (
    BY_HAND,
    RIGHT,
    answered,
    copy_of,
    grade,
    gradebook,
    let_through,
    mark_all,
    own_work,
    page,
    read_csv,
    rows,
    run,
    save,
    type_in,
)
from support.samplers import MISTAKES

pytestmark = pytest.mark.slow
MARK = [sys.executable, "-m", "coursekit", "mark", "marks"]
SCRIPT = "<script>window.ran = document.title = 'ran'</script>"


def picture(kind):
    Image.new("RGB", (80, 60), "teal").save(packed := io.BytesIO(), kind)
    return packed.getvalue()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextlib.contextmanager
def serving(folder, command=MARK, port=None, env=os.environ):
    """The process, with its `.address` and `.origin`. Unless it was killed, it must end well."""
    env = env | {"JUPYTER_PORT": str(port or free_port())}
    env["JUPYTER_RUNTIME_DIR"] = str(folder / "runtime")
    command = [*command, "--no-launch"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, cwd=folder, env=env, text=True
    ) as server:
        try:
            lines = (re.search(r"(http://127.0.0.1:\d+)\S+", line) for line in server.stdout)
            server.address, server.origin = next(filter(None, lines)).group(0, 1)
            yield server
            if server.poll() is None:
                server.send_signal(signal.SIGINT)
                server.communicate(timeout=120)
                assert server.returncode == 0
        finally:
            server.kill()


@pytest.fixture
def tab(chromium):
    """In a browser that reaches nothing but loopback, and whose scripts must raise no error."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium).new_context()
        context.set_default_timeout(PATIENCE)
        faults = []

        def refuse(route):
            faults.append(route.request.url)
            route.abort()

        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
        context.on("weberror", lambda error: faults.append(error.error))
        yield context.new_page()
        assert not faults


def press(tab, key):
    """A key that leads to another page."""
    with tab.expect_event("load"):
        tab.keyboard.press(key)


def section(tab, name):
    return tab.locator(f"section[data-at={name}]")


def waiting(tab):
    return {name: tab.locator(f"#{name} .count").inner_text() for name in BY_HAND}


def test_a_class_of_five_goes_from_canvas_to_canvas_by_the_guide(tmp_path, needs, tab):
    needs("instructor")
    guide = (ROOT / "docs" / "instructors.md").read_text(encoding="utf-8")
    steps = re.findall(r"(?m)^ +(coursekit .*)", guide)[:5]
    steps = [s + " --unconfined" * bool(" grade " in s and confine.fault()) for s in steps]
    release, first, mark, late, export = ([sys.executable, "-m", *shlex.split(s)] for s in steps)
    save(tmp_path, {"jupyter/jupyter_server_config.py": "c.ServerApp.base_url = '/elsewhere'"})
    env = os.environ | {"PATH": os.defpath, "JUPYTER_CONFIG_DIR": str(tmp_path / "jupyter")}

    save(tmp_path, {layout.DATA: (TESTS / layout.DATA).read_bytes()})
    subprocess.run(release, check=True, cwd=tmp_path, env=env)
    blank = nbformat.read(tmp_path / "edition" / "assignment.ipynb", 4)

    def work(letter):
        argument = f"Student {letter} has $\\rho \\ge 1$. </div>{SCRIPT} <!--"
        answers = RIGHT | (MISTAKES["dropped"] if letter == "B" else {}) | {"a_argument": argument}
        notebook = answered(answers, blank)
        if letter == "C":  # whose chain had no seed
            cell = next(cell for cell in notebook.cells if cell.id == "c_mean_code")
            cell.outputs = [new_output("stream", text="mean: [-0.123 4.567 0.891]")]
        return notebook

    def letter():
        return re.search(r"Student (\w) has", section(tab, "a_argument").inner_text())[1]

    files = {f"student{s.lower()}_10{n}_90{n}_a.ipynb": work(s) for n, s in enumerate("ABCD")}
    save(tmp_path / "submissions.zip", files)
    save(tmp_path / "late.zip", files | {"studente_LATE_104_904_a.ipynb": work("E")})
    argument = {"A": "5", "B": "4", "C": "3,5", "D": "2"}

    subprocess.run(first, check=True, cwd=tmp_path, env=env)
    with serving(tmp_path, mark, env=env) as server:
        tab.goto(server.address)
        assert set(waiting(tab).values()) == {"4"} and "studenta" not in tab.inner_text("body")
        expect(tab.locator("#a_argument a")).to_be_focused()
        press(tab, "Enter")
        for _ in range(4):  # one question, student after student, with Tab and Ctrl+.
            answer, who = section(tab, "a_argument"), letter()
            expect(answer.locator(".guide")).to_contain_text(re.compile("Rubric.*Model", re.S))
            for part in (".answer", ".points", ".guide"):
                expect(answer.locator(part)).to_be_in_viewport()
            expect(answer.locator(".answer > .work math")).to_have_count(1)
            expect(section(tab, "d_histograms").locator(".guide img")).to_have_count(1)
            assert not tab.evaluate("window.ran") and "student" not in tab.url
            assert ("4.567" in section(tab, "c_mean").inner_text()) == (who == "C")
            assert ("rerun differs" in section(tab, "c_comparison").inner_text()) == (who == "C")
            tab.keyboard.type(argument[who])
            tab.keyboard.press("Tab")
            tab.keyboard.type(f"Well argued, {who}.")
            press(tab, "Control+.")
        assert list(waiting(tab).values()) == ["none", "4", "4", "4"]
        assert "paste that address" in server.stdout.readline()
    out = tmp_path / "marks"
    assert [row["a_argument"] for row in rows(out).values()] == ["5", "4", "3.5", "2"]

    said = subprocess.check_output(late, cwd=tmp_path, env=env)
    assert b"Graded 5 of 5, 1 of them just now" in said
    with serving(tmp_path, mark, env=env) as server:
        tab.goto(server.address)
        for question, answers in zip(BY_HAND, [1, 5, 5, 5], strict=True):  # all the rest by Enter
            expect(tab.locator(f"#{question} a")).to_be_focused()
            press(tab, "Enter")
            for left in range(answers, 0, -1):
                expect(tab.locator(f"#left-{question}")).to_have_text(f"{left} of 5 waiting")
                is_late = "Handed in late." in section(tab, question).inner_text()
                assert is_late == (letter() == "E")
                tab.keyboard.type("1")
                press(tab, "Enter")
        expect(tab.get_by_text("5 of 5 are ready to upload")).to_be_visible()
    gradebook(tmp_path, "100", "101", "102", "103", "104").rename(tmp_path / "roster.csv")
    subprocess.run(export, check=True, cwd=tmp_path, env=env)

    sheet = read_csv(out / "upload" / "canvas.csv")
    totals = {line["ID"]: line[f"{blank.metadata.title} (71)"] for line in sheet}
    assert totals == {"": "20", "100": "18", "101": "14", "102": "16.5", "103": "15", "104": "14"}
    assert [row["late"] for row in rows(out).values()] == ["", "", "", "", "late"]
    assert "Well argued, C." in page(out, "studentc") and "3.5 of 5" in page(out, "studentc")
    assert "4.567" in page(out, "studentc")


PROSE = """We accept if r<rho and reject if r>rho, and <w> is near <p>.

<w>

| move | chance |
| --- | --- |
| up | $P(w'|w)$ |

<img src="attachment:a.png" width="40"> ![proof](proof.png)"""


def test_the_marker_reads_what_was_written_and_no_slip_becomes_a_mark(tmp_path, ran, tab):
    notebook = answered(RIGHT | {"a_argument": PROSE})
    answer = next(cell for cell in notebook.cells if cell.id == "a_argument")
    answer.attachments = {"a.png": {"image/png": base64.b64encode(picture("png")).decode()}}
    files = {"a_105_9020_a.ipynb": notebook, "a_105_9021_proof.png": picture("png")}
    assert grade(tmp_path, files) == 0
    port = free_port()

    def enter(name, text, key="Tab"):
        tab.locator(f"#{name}").fill(text)
        with tab.expect_response("**/submissions/*"):
            tab.keyboard.press(key)
        expect(tab.locator("#state")).to_have_text(re.compile("^(Saved|Not saved)$"))
        return section(tab, name.removeprefix("comment_")).locator(".marks")

    with serving(tmp_path, port=port) as server:
        tab.goto(server.address)
        with tab.expect_event("load"):
            tab.locator("#a_argument a").click()
        work = section(tab, "a_argument").locator(".answer > .work")
        assert "if r<rho and reject if r>rho, and <w> is near <p>." in work.inner_text()
        assert work.inner_text().count("<w>") == 2 and work.locator("td").count() == 2
        sizes = "images => images.map(image => [image.naturalWidth, image.width])"
        assert work.locator("img").evaluate_all(sizes) == [[80, 40], [80, 80]]

        enter("a_argument", "3")
        expect(enter("a_argument", "4")).to_contain_text("Earlier: 3")
        enter("c_comparison", "1,5")
        expect(enter("d_interpretation", "70", "Enter")).to_contain_text("70 is outside 0 to 1")
        refused = enter("d_histograms", "Try 50 bins", "Control+.")  # and the page stays
        expect(refused).to_contain_text("Not saved: that is not a number.")
        refused.get_by_role("button", name="Discard").click()
        expect(enter("comment_b_step", "a\0b")).to_contain_text("it has a control character")
        tab.get_by_role("button", name="Discard").click()

        files["a_105_9022_a.ipynb"] = answered(RIGHT | {"a_argument": "Anew."})
        assert grade(tmp_path, files) == 0  # while the page is open
        stale = enter("a_argument", "5")
        tab.keyboard.type("Half a thou")
        expect(stale).to_contain_text("changed meanwhile")
        with tab.expect_event("load"):
            stale.get_by_role("button", name="Reload").first.click()
        expect(stale).to_contain_text("“5” was typed here, and not saved.")
        expect(stale).to_contain_text("Held back: 4 was typed for an earlier submission.")
        tab.evaluate("window.stayed = true")
        tab.keyboard.press("Enter")  # which confirms nothing, takes no draft, and leaves none
        expect(tab.locator("#a_argument")).to_be_editable()
        expect(stale).to_contain_text("1 of 1 waiting")
        stale.locator("#unsaved-a_argument").get_by_role("button", name="Discard").click()
        assert tab.evaluate("window.stayed")
        stale.get_by_role("button", name="Confirm").click()
        expect(stale).to_contain_text("all marked")
        stale.get_by_role("button", name="Save it").click()
        expect(tab.locator("#state")).to_have_text("Saved")

        server.kill()
        server.wait()
        tab.locator("#comment_c_comparison").fill("Say why.")
        tab.keyboard.press("Control+.")
        gone = section(tab, "c_comparison")
        expect(gone).to_contain_text("Not saved: coursekit mark does not answer.")
    with serving(tmp_path, port=port) as server:
        tab.context.new_page().goto(server.address)
        gone.get_by_role("button", name="Try again").click()
        expect(tab.locator("#state")).to_have_text("Saved")
    row = rows(tmp_path / "marks")["a"]
    assert [row[name] for name in BY_HAND] == ["4", "1.5", "", "70"]
    assert row["comment_c_comparison"] == "Say why." and "70 is outside" in row["held_back"]
    assert row["comment_a_argument"] == "Half a thou"
    assert not let_through(tmp_path / "marks")


def test_comments_are_reused_and_a_mailed_photograph_is_given_to_its_student(tmp_path, ran, tab):
    files = {f"{name}.ipynb": own_work(name) for name in ("Ann Lee", "Bo Kim", "Cy Roe")}
    files |= {"IMG_1.jpg": picture("jpeg"), "Bo Kim.tif": picture("tiff"), "Bo Kim.pdf": "%PDF"}
    files |= {
        "Bo Kim.html": SCRIPT,
        "Bo Kim.svg": f"<svg xmlns='http://www.w3.org/2000/svg'>{SCRIPT}</svg>",
    }
    assert grade(tmp_path, files) == 0
    first, second = f"Name the proposal. {SCRIPT}", "The ratio is upside down."
    out = tmp_path / "marks"
    type_in(out, "Ann Lee", a_argument="2", comment_a_argument=f"{first}\n{second}")
    type_in(out, "Cy Roe", a_argument="5")
    copy = copy_of(out, "copy")
    for folder, typed in [(out, ("1", "-1", "0")), (copy, ("1.5", "-2", "2"))]:
        type_in(folder, "Ann Lee", c_comparison=typed[0], adjustment=typed[1])
        type_in(folder, "Bo Kim", b_step=typed[2])
    assert run("merge", out, copy) == 0

    with serving(tmp_path) as server:
        tab.goto(server.address)
        expect(tab.get_by_role("link", name="Choose")).to_be_focused()
        press(tab, "Enter")
        for _ in range(3):  # Enter leads to each clash
            clash = tab.locator(".current .clash")
            expect(clash).to_contain_text("Different values were typed here")
            expect(clash).to_be_in_viewport()
            clash.locator("p", has_text="copy,").get_by_role("button").click()
            expect(clash).to_have_count(0)
            press(tab, "Enter")
        expect(tab.get_by_role("link", name="Say whose")).to_be_focused()
        press(tab, "Enter")
        expect(section(tab, "belongs_to").locator("img")).to_have_js_property("naturalWidth", 80)
        tab.keyboard.type("12345")
        tab.keyboard.press("Control+Enter")  # which is nobody's ID, so the page stays
        expect(tab.locator("#held")).to_contain_text("12345")
        expect(tab.locator("#belongs_to")).to_be_editable()
        tab.locator("#belongs_to").fill("Cy Roe")
        press(tab, "Control+Enter")
        assert waiting(tab)["a_argument"] == "2"  # Bo's, and Cy's again
        with tab.expect_event("load"):
            tab.locator("#a_argument a").click()

        for _ in range(2):
            answer = section(tab, "a_argument")
            expect(answer.get_by_role("option")).to_have_count(2)
            photograph = answer.locator(".sent img:is([alt*='.tif'], [alt*='.jpg'])")
            expect(photograph).to_have_js_property("naturalWidth", 80)
            if "says Bo" in answer.inner_text():
                for ending in ("html", "svg"):
                    with tab.context.expect_page() as opened:
                        answer.get_by_role("link", name=f"Bo Kim.{ending}").click()
                    opened.value.wait_for_load_state()
                    assert opened.value.evaluate("[window.origin, window.ran]") == ["null", None]
                    opened.value.close()
                scan = answer.get_by_role("link", name="Bo Kim.pdf").get_attribute("href")
                reply = tab.request.get(server.origin + scan)
                assert (reply.headers["content-type"], reply.text()) == ("application/pdf", "%PDF")
                tab.locator("#adjustment").fill("-1")
                tab.locator("#a_argument").focus()
                keys = ["3", "ArrowDown", "Enter"]
            else:
                tab.locator("#a_argument").select_text()
                keys = ["4", "Control+Shift+F", "Tab", *"upsi", "ArrowDown", "Enter"]
            for key in keys:
                tab.keyboard.press(key)
            assert not tab.evaluate("window.ran")
            press(tab, "Control+Enter")
        expect(tab.locator("tr:has(.flagged)")).to_contain_text("Cy Roe")
    found = {
        name: [row["a_argument"], row["comment_a_argument"]] for name, row in rows(out).items()
    }
    assert (found["Bo Kim"], found["Cy Roe"]) == (["3", first], ["4", second])
    assert [rows(out)["Bo Kim"][name] for name in ("adjustment", "b_step")] == ["-1", "2"]
    assert [rows(out)["Ann Lee"][name] for name in ("adjustment", "c_comparison")] == ["-2", "1.5"]


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGHUP"])
def test_only_the_page_can_save_and_no_ending_leaves_a_stale_upload(tmp_path, ran, ending):
    if not hasattr(signal, ending):
        pytest.skip("need Unix's signals")
    roster = gradebook(tmp_path, "101")
    assert grade(tmp_path, {"ann_101_9001_a.ipynb": answered()}, "--roster", roster) == 0
    mark_all(out := tmp_path / "marks")
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def fetch(address, **form):
        try:
            with browser.open(server.origin + address, urlencode(form).encode() or None) as reply:
                return reply.read().decode()
        except HTTPError as error:
            with error:
                return error.code

    with serving(tmp_path) as server:
        assert "a_argument" not in str(fetch("/questions"))
        questions = fetch(server.address.removeprefix(server.origin))
        address = unescape(re.search(r'href="(/submissions/[^"]*)', questions)[1])
        html = fetch(address)
        seen = re.search(r'id="a_argument" data-seen="([^"]*)', html)[1]
        form = {"field": "a_argument", "text": "1", "seen": seen}
        assert fetch(address, **form) == 403 and (out / "upload" / "canvas.csv").exists()
        assert {fetch(other) for other in ("/api/kernels", "/api/contents", "/lab")} == {404}
        fetch(address, **form, _xsrf=re.search(r'data-xsrf="([^"]*)', html)[1])
        server.stdout.close()  # as when its terminal has gone
        server.send_signal(getattr(signal, ending))
        server.wait(120)
    if ending == "SIGKILL":
        assert not list(out.glob("upload/*")) and run("export", out) == 0
    assert list(read_csv(out / "upload" / "canvas.csv")[1].values())[-1] == "15"
