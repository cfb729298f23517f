"""`coursekit grade` on a class, against nbclient merely running its notebooks on the same cores."""

import argparse
import os
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from coursekit.classroom import edition
from coursekit.classroom.gradebook.course import Course, cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=60)
    students = parser.parse_args().students
    os.environ["OMP_NUM_THREADS"] = "1"  # as grade sets it
    solved = edition.load().solved

    with TemporaryDirectory() as scratch:
        download, out = Path(scratch, "download.zip"), Path(scratch, "marks")
        with zipfile.ZipFile(download, "w") as archive:
            for n in range(students):
                name = f"Student {n}_{100 + n}_assignsubmission_file/assignment.ipynb"
                archive.writestr(name, nbformat.writes(solved))

        def run(notebook: NotebookNode) -> None:
            NotebookClient(deepcopy(notebook), shutdown_kernel="immediate").execute(
                cwd=scratch, stderr=subprocess.DEVNULL
            )

        run(solved)  # so that neither side pays for cold caches
        began = time.perf_counter()
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(run, [solved] * students))
        bare = time.perf_counter() - began

        began = time.perf_counter()
        command = [sys.executable, "-m", "coursekit", "grade", str(download), "--out", str(out)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        graded = time.perf_counter() - began
        points = [result.automatic() for result in Course(out).results().values()]

    print(f"{students} students on {cores()} cores, {points.count(10)} with all automatic points")
    print(f"bare {bare:.0f} s, grade {graded:.0f} s: {graded / bare:.2f} times the bare cost")


if __name__ == "__main__":
    main()
