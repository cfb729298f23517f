"""`coursekit grade`, against nbclient merely running the same notebooks on the same cores.

Then `coursekit export` of a large class, and marking one of its answers in `coursekit mark`, each
against the same for a tenth of that class.
"""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import nbformat
import psutil
from nbclient import NotebookClient
from nbformat import NotebookNode

from coursekit.classroom import cores
from coursekit.classroom.autograde import confine
from coursekit.classroom.gradebook import sheet, tables
from coursekit.classroom.gradebook.folder import MarksFolder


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
    flags = ["--out", folder / "marks", "--from", solved.parent]
    if confine.fault():
        flags.append("--unconfined")
    return timed("-m", "coursekit", "grade", download, *flags)


def class_of(size: int, graded: MarksFolder, out: Path) -> Path:
    """A marks folder with this many copies of one graded submission, and a roster of them."""
    folder, first = MarksFolder(out), next(iter(graded.submissions().values()))
    folder.root.mkdir(parents=True)
    newest = graded.release.newest
    roster = [
        ["Student", "ID", "Section", f"{newest.title} (1)"],
        ["Points Possible", "", "", str(sum(newest.points.values()))],
    ]
    with folder.store.changing():
        folder.save_release(graded.release)
        for number in map(str, range(1000, 1000 + size)):
            submission = replace(
                first,
                id=f"canvas-{number}",
                name=f"student{number}",
                system_id=number,
                upload=number,
                result=replace(first.result, word_digests={"a_argument": number}),
            )
            shutil.copytree(graded.run_folder(first), folder.run_folder(submission))
            folder.store.save_submission(submission)
            roster.append([submission.name, number, "", ""])
        folder.store.save_roster("roster.csv", tables.to_csv(roster).encode())
    sheet.update(folder)
    return out


def export(out: Path) -> tuple[float, float]:
    """With every written answer newly marked in the sheet, and then with nothing new."""
    with (out / sheet.FILE).open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    typed = dict.fromkeys(MarksFolder(out).release.newest.guides, "1")
    table = [list(lines[0]), *(list((line | typed).values()) for line in lines)]
    (out / sheet.FILE).write_bytes(tables.to_csv(table).encode())
    seconds = timed("-m", "coursekit", "export", out), timed("-m", "coursekit", "export", out)
    assert len((out / "upload" / "canvas.csv").read_bytes().splitlines()) == len(lines) + 2
    return seconds


def marking(out: Path, answers: int = 50) -> dict[str, float]:
    """The server's CPU time for a save, and for all of an Enter: a save, a step and a page."""
    command = [sys.executable, "-m", "coursekit", "mark", str(out), "--no-launch"]
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        address = next(line for line in server.stdout if "http" in line).split()[-1]
        spent = {"a save": 0.0, "the rest": 0.0}

        def fetch(place: str, kind: str = "the rest", **form: str) -> str:
            process, data = psutil.Process(server.pid), urlencode(form).encode() or None
            before = sum(process.cpu_times()[:2])
            with browser.open(urljoin(address, place), data) as reply:
                text = reply.read().decode()
            spent[kind] += sum(process.cpu_times()[:2]) - before
            while process.cpu_percent(0.1):  # it is setting the next page, which is no save's cost
                pass
            return text

        try:
            place = re.findall(r'href="(/submissions/\w+)\?at=a_argument', fetch(address))[0]
            for n in range(answers + 1):
                page = fetch(f"{place}?at=a_argument")
                if not n:  # which has loaded the class and the libraries
                    spent.update(dict.fromkeys(spent, 0.0))
                    continue
                seen = re.findall(r'id="a_argument" data-seen="([^"]*)', page)[0]
                xsrf = re.findall(r'data-xsrf="([^"]*)', page)[0]
                fetch(place, "a save", field="a_argument", text="2", seen=seen, _xsrf=xsrf)
                place = json.loads(fetch(f"{place}/next?at=a_argument"))["address"].split("?")[0]
        finally:
            server.kill()
    return {"a save": spent["a save"] / answers, "an Enter": sum(spent.values()) / answers}


def report_marking(rows: int, graded: MarksFolder, folder: Path) -> None:
    sizes = max(rows // 10, 52), rows
    small, large = (marking(class_of(size, graded, folder / f"pile-{size}")) for size in sizes)
    for name in small:
        print(
            f"mark, {name}: {1000 * small[name]:.0f} ms of CPU for {sizes[0]} rows, "
            f"{1000 * large[name]:.0f} ms for {rows}, ratio {large[name] / small[name]:.2f}"
        )


def report_export(rows: int, graded: MarksFolder, folder: Path) -> None:
    sizes = max(rows // 10, 1), rows
    small, large = (export(class_of(size, graded, folder / f"class-{size}")) for size in sizes)
    for name, few, many in zip(["every row marked", "nothing new"], small, large, strict=True):
        print(
            f"export, {name}: {few:.1f} s for {sizes[0]} rows, {many:.1f} s for {rows}, "
            f"ratio {many / few:.1f} for {rows / sizes[0]:g} times the rows"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=60)
    parser.add_argument("--rows", type=int, default=600, help="for export and mark")
    parser.add_argument("--only-marking", action="store_true", help="which takes two minutes")
    parser.add_argument("--repeats", type=int, default=5, help="of one late student")
    options = parser.parse_args()
    students = options.students
    os.environ["OMP_NUM_THREADS"] = "1"  # as grade sets it

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        timed("-m", "coursekit", "release", folder / "edition")  # which also warms the caches
        solved = folder / "edition-solutions" / "solved.ipynb"
        if options.only_marking:
            grade(solved, 1, folder)
            report_marking(options.rows, MarksFolder(folder / "marks"), folder)
            return
        notebook = nbformat.read(solved, 4)
        theirs, ours = bare(notebook, students, folder), grade(solved, students, folder)
        graded = MarksFolder(folder / "marks")
        points = [row.automatic() for row in graded.rows().values()]
        print(f"{students} students on {cores()} cores, {points.count(10)} with every check passed")
        print(f"the class: bare {theirs:.0f} s, grade {ours:.0f} s, ratio {ours / theirs:.2f}")
        report_export(options.rows, graded, folder)
        report_marking(options.rows, graded, folder)

        command = "from nbclient.cli import main; main()"  # jupyter execute
        rounds = [
            (
                bare(notebook, 1, folder),
                timed("-c", command, solved),
                grade(solved, students + n, folder),
                grade(solved, students + n, folder),
            )
            for n in range(1, options.repeats + 1)
        ]
    loaded, cold, late, idle = map(median, zip(*rounds, strict=True))
    print(f"one notebook: {cold:.1f} s by jupyter execute, {loaded:.1f} s with nbclient loaded")
    for name, seconds in {"one late student": late, "nothing new": idle}.items():
        print(f"{name}: {seconds:.1f} s, ratios {seconds / cold:.2f} and {seconds / loaded:.2f}")


if __name__ == "__main__":
    main()
