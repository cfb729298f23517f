"""`coursekit grade`, against nbclient merely running the same notebooks on the same cores."""

import argparse
import os
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from coursekit.classroom import cores
from coursekit.classroom.gradebook.course import Course

REPEATS = 5


def timed(*words: object) -> float:
    """How long this Python takes over a command."""
    began = time.perf_counter()
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - began


def bare(notebook: NotebookNode, students: int, folder: Path) -> float:
    def run(_: int) -> None:
        client = NotebookClient(deepcopy(notebook), shutdown_kernel="immediate")
        client.execute(cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    began = time.perf_counter()
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(run, range(students)))
    return time.perf_counter() - began


def grade(solved: Path, students: int, folder: Path) -> float:
    """Grade a download of the whole class so far, as an instructor would."""
    with zipfile.ZipFile(download := folder / "download.zip", "w") as archive:
        for n in range(students):
            archive.write(solved, f"student{n}_{100 + n}_{9000 + n}_assignment.ipynb")
    out = folder / "marks"
    return timed("-m", "coursekit", "grade", download, "--out", out, "--from", solved.parent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=60)
    students = parser.parse_args().students
    os.environ["OMP_NUM_THREADS"] = "1"  # as grade sets it

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        timed("-m", "coursekit", "release", folder / "edition")  # which also warms the caches
        solved = folder / "edition-solutions" / "solved.ipynb"
        notebook = nbformat.read(solved, 4)
        theirs, ours = bare(notebook, students, folder), grade(solved, students, folder)
        points = [result.automatic() for result in Course(folder / "marks").results().values()]
        print(f"{students} students on {cores()} cores, {points.count(10)} with every check passed")
        print(f"the class: bare {theirs:.0f} s, grade {ours:.0f} s, ratio {ours / theirs:.2f}")

        command = "from nbclient.cli import main; main()"  # jupyter execute
        rounds = [
            (
                bare(notebook, 1, folder),
                timed("-c", command, solved),
                grade(solved, students + n, folder),
                grade(solved, students + n, folder),
            )
            for n in range(1, REPEATS + 1)
        ]
    loaded, cold, late, idle = map(median, zip(*rounds, strict=True))
    print(f"one notebook: {cold:.1f} s by jupyter execute, {loaded:.1f} s with nbclient loaded")
    for name, seconds in {"one late student": late, "nothing new": idle}.items():
        print(f"{name}: {seconds:.1f} s, ratios {seconds / cold:.2f} and {seconds / loaded:.2f}")


if __name__ == "__main__":
    main()
