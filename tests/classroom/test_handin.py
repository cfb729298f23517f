import errno
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from pypdf import PdfReader

from coursekit._places import NOTEBOOKS
from coursekit.classroom.cli import main
from coursekit.classroom.commands.start import JUPYTERLAB
from coursekit.classroom.execute import execute


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_assignment(folder, *sources):
    cells = [new_code_cell(source) for source in sources]
    nbformat.write(new_notebook(cells=cells), folder / "assignment.ipynb")


def test_start_keeps_edits_and_launches_in_the_folder(tmp_path, monkeypatch, capsys):
    assert main(["start", str(tmp_path), "--no-launch"]) == 0
    edited, lost, *others = sorted(tmp_path.glob("*.ipynb"))
    edited.write_text("my work")
    lost.unlink()
    launched = []
    monkeypatch.setattr(
        subprocess, "call", lambda command, cwd, env: launched.append((command, cwd))
    )
    assert main(["start", str(tmp_path)]) == 0
    assert edited.read_text() == "my work" and lost.exists()
    assert (tmp_path / "data" / "penguins_raw.csv").exists()
    assert len(others) + 2 == len(list(NOTEBOOKS.glob("*.ipynb")))
    assert re.findall(r"(\w+.ipynb) is not a whole", capsys.readouterr().err) == [edited.name]
    assert launched == [(JUPYTERLAB, tmp_path)]


@pytest.mark.parametrize("victim", ["02_", "training_points"])
def test_start_never_keeps_half_a_file(tmp_path, monkeypatch, capsys, victim):
    write, doomed = Path.write_bytes, max(NOTEBOOKS.rglob(f"{victim}*")).read_bytes()

    def fill_the_disk(path, content):
        if content == doomed:
            write(path, content[:200])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_the_disk)
        assert main(["start", str(tmp_path), "--no-launch"]) == 1
    assert "No space left" in capsys.readouterr().err and not list(tmp_path.rglob(f"{victim}*"))
    assert main(["start", str(tmp_path), "--no-launch"]) == 0
    copies = {NOTEBOOKS / path.relative_to(tmp_path): b for path, b in contents(tmp_path).items()}
    assert copies.items() <= contents(NOTEBOOKS).items() and list(tmp_path.rglob(f"{victim}*"))


@pytest.mark.slow
def test_the_worked_assignment(tmp_path):
    work, out = tmp_path / "work", tmp_path / "out"
    main(["start", str(work), "--no-launch"])
    before = contents(work)
    command = [sys.executable, "-m", "coursekit", "handin", "--name", "Zoë $ <&", "--out", out]
    done = subprocess.run(command, cwd=work, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and contents(work) == before

    pages = PdfReader(out / "Zoë-handin.pdf").pages
    text = "\n".join(page.extract_text() for page in pages)
    assert re.findall(r"(?m)^0\d · Part \((.)\)", text) == list("abcd") and "Zoë $ <&" in text
    cells = [cell for path in work.glob("0[1-5]*") for cell in nbformat.read(path, 4).cells]
    shown = [cell for cell in cells if "screen-only" not in cell.metadata.get("tags", [])]
    tags = re.findall(r"\\tag\{(\w+)\}", "".join(cell.source for cell in shown))
    assert tags and all(re.search(rf"(?m)\({tag}\)$", text) for tag in tags)
    assert text.count("import numpy") == text.count("choose_units(") == 1
    assert not re.search("Try it|Explorer|Next:", text)
    assert any("**Exercise " in cell.source for cell in cells) and "Exercise " not in text
    outputs = [output for cell in shown for output in cell.get("outputs", [])]
    stored = sum("image/png" in output.get("data", {}) for output in outputs)
    html = (out / "Zoë-handin.html").read_text(encoding="utf-8")
    assert html.count('src="data:image/png') == stored == sum(len(p.images) for p in pages)
    assert not re.search(r'(src|href)="(?!data:|#)|alt=""', html)

    zipfile.ZipFile(out / "Zoë-handin.zip").extractall(tmp_path / "unpacked")
    script = (
        "from coursekit import explorers, read_points\n"
        "explorers.weights(*read_points('data/training_points.csv'))\n"
        "print(explorers.__file__)"
    )
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "unpacked")
    assert b"unpacked" in found and len(list(tmp_path.glob("unpacked/*.ipynb"))) == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    "source, cause",
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise NotImplementedError()", "still has its `raise` line"),
        ("while True: pass", "still running after 5 s"),
        ("import os; os._exit(1)", "killed the kernel"),
    ],
)
def test_a_bad_cell_is_named_and_an_earlier_handin_kept(tmp_path, capsys, source, cause):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "A-handin.pdf").write_text("earlier")
    write_assignment(tmp_path, "x = 1", source)
    before = contents(tmp_path)
    options = ["--from", str(tmp_path), "--out", str(tmp_path / "out"), "--timeout=5"]
    assert main(["handin", "--name=A", *options]) == 1
    message = capsys.readouterr().err
    assert "assignment.ipynb, cell 2" in message and cause in message
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_unfinished_work_with_its_own_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("mine.txt", "private.txt", "mine.py"):
        (tmp_path / name).write_text("")
    write_assignment(tmp_path, "import mine; open('mine.txt')", "raise NotImplementedError()")
    notebook = nbformat.read("assignment.ipynb", 4)
    notebook.cells.append(new_markdown_cell("YOUR ANSWER HERE"))
    nbformat.write(notebook, "assignment.ipynb")
    assert main(["handin", "--name=../A", "--allow-errors"]) == 0
    assert "cell 3 still says YOUR ANSWER HERE" in capsys.readouterr().err
    packed = zipfile.ZipFile("handin/A-handin.zip").namelist()
    assert {"mine.txt", "mine.py"} <= set(packed) and "private.txt" not in packed


@pytest.mark.slow
def test_one_file_with_widgets_and_another_plotting_backend(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_assignment(
        tmp_path,
        "%matplotlib notebook\nimport matplotlib.pyplot as plt\nplt.hist([1, 2, 2]);",
        "from ipywidgets import Output, interact\nprint('be' + 'fore')\n"
        "@interact(bins=(10, 50), kind=['bar', 'step'])\n"
        "def show(bins=20, kind='step'):\n"
        "    print('twice', 2 * bins); plt.hist([1, 2], bins); plt.show()",
        "box = Output()\nwith box: display(box)\nbox",
    )
    (tmp_path / "assignment.ipynb").rename("Copy of assignment.ipynb")
    assert main(["handin", "--name=A", "--from", "Copy of assignment.ipynb"]) == 0
    assert re.findall(r"cell (\d)", capsys.readouterr().err) == ["3"]
    pages = PdfReader("handin/A-handin.pdf").pages
    text = "\n".join(page.extract_text() for page in pages)
    assert "before\nbins = 20\nkind = step\ntwice 40" in text
    assert sum(len(page.images) for page in pages) == 2
    assert zipfile.ZipFile("handin/A-handin.zip").namelist() == ["Copy of assignment.ipynb"]


@pytest.mark.slow
def test_many_interacts_do_not_hang(tmp_path):
    cell = "from ipywidgets import interact\ninteract(lambda n={}: print(n, flush=True));"
    write_assignment(tmp_path, *map(cell.format, range(1, 61)))
    cells = execute(tmp_path / "assignment.ipynb", timeout=30).cells
    assert [cell.outputs[-1].text for cell in cells] == [f"{n}\n" for n in range(1, 61)]


@pytest.mark.parametrize(
    "files, cause",
    [
        ({}, "neither assignment.ipynb nor"),
        ({"assignment.ipynb": "{"}, "not a readable notebook"),
        ({"assignment.ipynb": "[]"}, "not a readable notebook"),
        ({"assignment.ipynb": '{"nbformat": 4.0, "cells": []}'}, "not a readable notebook"),
        ({"01_network_and_loss.ipynb": ""}, "lacks 02_"),
    ],
)
def test_user_errors(tmp_path, capsys, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert main(["handin", "--name=A", "--from", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err


def test_importing_coursekit_loads_nothing_of_the_classroom():
    script = "import sys, coursekit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"nbgrader", "nbconvert", "nbclient", "typst", "pypandoc", "matplotlib"} & {*loaded}
