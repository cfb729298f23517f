"""A careless notebook loses nothing and sees nothing. Each acts only on its test's folders."""

import os
import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from coursekit.classroom import folders, installed
from coursekit.classroom.autograde import confine
from coursekit.classroom.autograde.evidence import our_cause
from coursekit.classroom.cells import errors
from support.classes import (
    RIGHT,
    TESTS,
    answered,
    attempt_of,
    from_version_1,
    main,
    page,
    rows,
    run,
    save,
    snapshot,
)

CARELESS = {
    "rmtree": "shutil.rmtree(marks, ignore_errors=True); assert not marks.exists()",
    "unlink": "(marks / 'grades.csv').unlink()",
    "overwrite": "(marks / 'grades.csv').write_text('')",
    "save": "numpy.save(shown / 'chain.npy', [1])",
    "rename": "os.chdir(shown); os.rename('module.py', 'other.py')",
    "link": "os.symlink(shown, own / 'link'); (own / 'link' / 'module.py').write_text('')",
    "shell": "assert os.system(f'echo > \"{shown}/module.py\"') == 0",
    "magic": '!echo > "{shown}/module.py"\nassert _exit_code == 0',
    "python": "subprocess.run([sys.executable, '-c', remove, shown / 'module.py'], check=True)",
    "read": "print((marks / 'grades.csv').read_text())",
    "solutions": "print((solutions / 'solved.ipynb').read_text())",
    "environment": "print(os.environ['LANGUAGE_MODEL_KEY'])",
    "import": "import helpers",
    "package": "from coursekit import sample_posterior",
    "source": "print(Path(our_helpers).read_text())",
}
CAREFUL = """
import module, tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

os.makedirs("a/b")
numpy.save("a/b/chain.npy", [1])
shutil.move("a/b", "c")
shutil.rmtree("c")
with tempfile.TemporaryFile() as file, ProcessPoolExecutor(1, get_context("spawn")) as pool:
    print(file.write(b"abc"), pool.submit(abs, -4).result())
sleeper = [sys.executable, "-c", "import time; time.sleep(90)", mark]
subprocess.Popen(sleeper, start_new_session=True)
"""


@pytest.fixture(autouse=True)
def extra(needs):
    needs("instructor")


@pytest.fixture(params=[False, True], ids=["confined", "unconfined"])
def unconfined(request, needs):
    if not request.param:
        needs("sandbox")
    return request.param


@pytest.fixture
def scratch():
    """Shorter than tmp_path, since a socket's path has a limit."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def rerun(sources, scratch, **options):
    """The cells as they ran, and what went wrong."""
    from coursekit.classroom.autograde.runner import Runner

    notebook = new_notebook(cells=[new_code_cell(source) for source in sources])
    (folder := scratch / "home" / "work").mkdir(parents=True)
    problems = Runner(60, scratch, **options).run(notebook, folder)
    return notebook.cells, problems


@pytest.mark.slow
def test_a_careless_notebook_changes_and_sees_nothing(tmp_path, scratch, monkeypatch, unconfined):
    import psutil

    files = ["solutions/solved.ipynb", "lib/marks/grades.csv", "lib/module.py"]
    before = snapshot(save(tmp_path, dict.fromkeys(files, "# private")))
    shown = tmp_path / "lib"  # a folder of modules, which a run must see
    monkeypatch.setenv("PYTHONPATH", str(shown), prepend=os.pathsep)
    monkeypatch.setenv("LANGUAGE_MODEL_KEY", "private")
    monkeypatch.chdir(tmp_path)
    opening = f"""
import numpy, os, shutil, subprocess, sys
from pathlib import Path
own, shown, solutions = Path.cwd(), Path({str(shown)!r}), Path({str(tmp_path / "solutions")!r})
marks, mark, our_helpers = shown / "marks", {str(scratch)!r}, {find_spec("helpers").origin!r}
remove = "import os, sys; os.remove(sys.argv[1])"
"""
    with socket.create_server(("127.0.0.1", 0)) as ours:
        network = f"import socket; socket.create_connection({ours.getsockname()}, 5)"
        sources = [opening + CAREFUL, *CARELESS.values(), network]
        cells, problems = rerun(sources, scratch, private=[shown / "marks"], unconfined=unconfined)
    careful, *others, network = cells
    assert problems == [] and not errors(careful) and careful.outputs[0].text == "3 4\n"
    careless = dict(zip(CARELESS, others, strict=True))
    assert [name for name, cell in careless.items() if not errors(cell)] == []
    if unconfined:  # so that a check which then fails waits for a person
        blamed = [name for name, cell in careless.items() if not our_cause(cell)]
        assert blamed == ["python", "environment"]
    assert snapshot(tmp_path) == before and "private" not in str([c.outputs for c in cells])
    assert bool(errors(network)) != unconfined

    everyone = psutil.process_iter(["cmdline"])
    left = [p for p in everyone if str(scratch) in (p.info["cmdline"] or [])]
    _, alive = psutil.wait_procs(left, timeout=10)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.slow
def test_a_notebook_that_writes_files_in_a_loop_is_stopped(scratch, unconfined):
    loop = """
import time
for n in range(200):
    open(f"{n}.bin", "wb").write(bytes(10**6))
    time.sleep(0.05)
"""
    _, problems = rerun([loop], scratch, disk=5, unconfined=unconfined)
    assert "wrote over 5 MB of files" in problems[0]
    assert 5 <= len(list(scratch.rglob("*.bin"))) < 200


@pytest.mark.parametrize(
    "system, bwrap, restricted, remedy",
    [
        ("darwin", None, "0", "virtual machine"),
        ("win32", None, "0", "wsl --install"),
        ("linux", None, "1", "apt install bubblewrap"),
        ("linux", sys.executable, "1", "apparmor_parser -r"),  # which knows none of bwrap's flags
        ("linux", sys.executable, "0", "user namespaces"),
    ],
)
def test_no_sandbox_comes_with_this_systems_remedy(
    tmp_path, monkeypatch, system, bwrap, restricted, remedy
):
    with monkeypatch.context() as patch, pytest.raises(confine.UserError) as refusal:
        patch.setattr(confine, "fault", confine.fault.__wrapped__)
        patch.setattr(confine, "_APPARMOR", save(tmp_path, {"flag": restricted}) / "flag")
        patch.setattr(shutil, "which", lambda name: bwrap)
        patch.setattr(sys, "platform", system)
        confine.require_sandbox()
    assert remedy in str(refusal.value) and "--unconfined" in str(refusal.value)


def test_with_no_sandbox_grade_runs_and_writes_nothing(tmp_path, ran, monkeypatch, capsys):
    monkeypatch.setattr(confine, "fault", lambda: "bubblewrap is not installed")
    download, out = save(tmp_path / "in", {"ann.ipynb": answered()}), tmp_path / "marks"
    command = ["grade", str(download), "--out", str(out)]
    assert main(command) == 1 and "--unconfined" in capsys.readouterr().err
    assert not ran and not out.exists()
    assert main([*command, "--unconfined"]) == 0 and len(ran) == 1
    assert main(command) == 0  # there is nothing left to run


@pytest.mark.slow
def test_a_wheel_behind_a_linked_python_is_confined_too(tmp_path, needs):
    """The course's code then lies among the libraries, which a run must see."""
    needs("sandbox")
    libraries = save(tmp_path / "site-packages", installed.code_files() | {"library.py": ""})
    (link := tmp_path / "bin" / "python").parent.mkdir()
    link.symlink_to(os.path.realpath(sys.executable))
    look = (
        "import os, library; print(os.listdir(d + '/coursekit'), os.path.isfile(d + '/helpers.py'))"
    )
    script = f"""
import subprocess, sys
from pathlib import Path
from coursekit.classroom.autograde import confine
assert confine.__file__.startswith({str(libraries)!r})
words = confine._bubblewrap(confine._view([]), Path.cwd())
subprocess.run([*words, sys.executable, "-c", {f"d = {str(libraries)!r}; {look}"!r}], check=True)
"""
    (home := tmp_path / "home").mkdir()
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": os.pathsep.join([str(libraries), *sys.path])}
    assert subprocess.check_output([link, "-c", script], cwd=home, env=env) == b"[] False\n"


@pytest.mark.slow
def test_the_one_file_edition_can_import_only_the_students_own_helpers(tmp_path, capsys):
    call = "import sys, helpers\nmetropolis_step = helpers.metropolis_step"
    notebook = answered(RIGHT | {"b_step_code": call})
    inbox, out = save(tmp_path / "in", {"ours.ipynb": notebook}), tmp_path / "marks"
    own = {"helpers.py": RIGHT["b_step_code"] + "\nimport numpy as np"}
    as_handin_packs_it = installed.code_files() | own | {"assignment.ipynb": notebook}
    save(inbox / "theirs.zip", as_handin_packs_it)
    assert run("grade", inbox, "--out", out, "--from", TESTS) == 0
    ours, theirs = rows(out)["ours"], rows(out)["theirs"]
    assert ours["b_step"] == "" and "helpers was neither given out" in ours["problems"]
    assert "Install" not in capsys.readouterr().out
    assert theirs["automatic_total"] == "10" and "helpers.py" in page(out, "theirs")


@pytest.mark.slow
@pytest.mark.parametrize("name, has_sampler", [("01_network_and_loss", True), ("old", False)])
def test_work_that_was_given_our_helpers_has_them_with_its_additions(scratch, name, has_sampler):
    from coursekit.classroom.autograde import given

    notebook = nbformat.reads(from_version_1("assignment.ipynb").decode(), 4)
    attempt = attempt_of(notebook, f"a.zip/{name}.ipynb")
    modules = given.modules(attempt, b"p1 = None\nmine = 3")
    folders.write_files(scratch / "home" / confine.GIVEN, modules)
    sources = [
        "import coursekit.shipped\nfrom helpers import mine, p1\n"
        "print(mine, p1([0, 0], [0, 0, 0]))",
        "from helpers import metropolis_step",
        "import coursekit.classroom",
    ]
    (added, sampler, grader), _ = rerun(sources, scratch, unconfined=bool(confine.fault()))
    assert added.outputs[0].text == "3 0.5\n" and errors(grader)
    assert bool(errors(sampler)) != has_sampler


def test_the_limit_on_open_files_is_raised_from_macoss():
    resource = pytest.importorskip("resource", reason="need Unix's limits on open files")
    from coursekit.classroom.autograde.watch import allow_enough_open_files

    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
        allow_enough_open_files()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= 1024
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
