"""What a student's machine brings: files with a module's name, a style, an export's defaults."""

import shutil
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest

import helpers
from coursekit import figures
from coursekit._clashes import clashes
from coursekit._display.exported import clean_html
from coursekit._display.pictures import Described
from coursekit.classroom.cli import main
from support import ROOT


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine = 1")


def test_any_file_with_a_modules_name_is_a_clash_and_no_other(tmp_path):
    write(tmp_path, "random.py", "helpers.py", "numpy.py", "cycler.py", "scipy/__init__.py")
    write(tmp_path, "mine.py", "test.py", "math.txt", "code/run.py", "a.b.py")
    found = clashes(str(tmp_path))
    assert list(found) == ["cycler", "helpers", "numpy", "random", "scipy"]
    assert str(tmp_path / "random.py") in found["random"] and "my_random.py" in found["random"]


def test_the_courses_own_code_is_no_clash(tmp_path):
    with open(shutil.copy(helpers.__file__, tmp_path), "a", encoding="utf-8") as copy:
        copy.write("mine = 1")
    assert clashes(str(tmp_path)) == clashes(str(ROOT)) == {}


def test_start_and_handin_say_to_rename_it(tmp_path, capsys):
    write(tmp_path, "random.py", "helpers.py")
    assert main(["start", str(tmp_path), "--no-launch"]) == 0
    said = capsys.readouterr().err
    assert "my_random.py" in said and "my_helpers.py" in said
    assert main(["handin", "--name=A", "--from", str(tmp_path)]) == 1
    said = capsys.readouterr().err
    assert "my_helpers.py" in said and "cell" not in said


def test_a_notebooks_first_import_says_to_rename_it(tmp_path):
    write(tmp_path, "helpers.py")
    command = [sys.executable, "-c", "from coursekit import scaling"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert said.startswith("Warning: ") and "my_helpers.py" in said


def picture(data, before=(), after=()):
    with plt.rc_context():
        plt.style.use(before)
        figures.use_style()
        plt.style.use(after)
        figure = figures.plane(*data, helpers.TEST_POINTS).figure
        plt.close(figure)
        return Described(figure, "")._repr_mimebundle_()[0]["image/png"]


@pytest.mark.parametrize("style", ["dark_background", "classic", {"savefig.transparent": True}])
def test_a_style_that_was_set_before_ours_changes_no_pixel(data, style):
    assert picture(data, before=style) == picture(data) != picture(data, after=style)


def test_the_sanitised_export_keeps_prose_and_pictures_and_nothing_that_runs():
    kept = '<h2 id="a">b</h2><p>c</p><img src="data:image/png;base64,AA"><details>d</details>'
    assert clean_html(kept) == kept
    assert clean_html(b'<script>run()</script><p onclick="run()">a</p>') == "<p>a</p>"
    assert "run" not in clean_html('<a href="javascript:run()">a</a>')
