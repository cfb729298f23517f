"""The command line."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from coursekit.classroom import CELL_TIMEOUT, KERNEL_DISK, KERNEL_MEMORY, VERSION, UserError


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it cannot take every name
        sys.stdout.reconfigure(errors="backslashreplace")
    # nbformat loads this optional part of jsonschema, which takes seconds and which no notebook's
    # schema uses. None is Python's way to say that a module is not to be imported.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    options = vars(_parser().parse_args(argv))
    command = options.pop("command")
    try:
        getattr(import_module(f"coursekit.classroom.commands.{command}"), command)(**options)
    except (UserError, OSError) as error:
        print(f"coursekit {command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="coursekit", description="Work with the Bayesian machine learning assignment."
    )
    parser.add_argument("--version", action="version", version=f"coursekit {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        # The student edition has only handin.
        if find_spec(f"coursekit.classroom.commands.{name}") is None:
            return argparse.ArgumentParser()
        return commands.add_parser(name, help=purpose, description=purpose)

    start = command("start", "Copy the notebooks and data into a folder, and open JupyterLab.")
    start.add_argument("folder", type=Path, metavar="DIR", help="files already there are kept")
    start.add_argument("--no-launch", dest="launch", action="store_false", help="only copy")

    handin = command("handin", "Run the assignment afresh; write a PDF, a web page and a zip.")
    handin.add_argument("--name", required=True, help="your name, as it should appear")
    handin.add_argument(
        "--out", type=Path, default="handin", metavar="DIR", help="where to write (default: handin)"
    )
    handin.add_argument(
        "--allow-errors", action="store_true", help="carry on past failing cells, and show them"
    )

    release = command("release", "Build the student edition, which has no answers in it.")
    release.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    release.add_argument(
        "--settings", type=Path, metavar="FILE", help="title, due date, data, points and so on"
    )
    release.add_argument(
        "--solutions",
        type=Path,
        metavar="DIR",
        help="where the solved edition and the rubric go (default: beside DIR, as DIR-solutions)",
    )
    release.add_argument(
        "--revise",
        type=Path,
        metavar="DIR",
        help="make a correction to the release with this solutions folder, from the files in it",
    )

    grade = command("grade", "Grade submissions. This runs students' code.")
    grade.add_argument(
        "submissions",
        type=Path,
        metavar="SUBMISSIONS",
        help="the zip that Canvas or Moodle gives you, or a folder of notebooks and zips",
    )
    grade.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new folder, or one to add to"
    )
    grade.add_argument("--settings", type=Path, metavar="FILE", help="as given to release")
    grade.add_argument(
        "--jobs", type=_whole, metavar="N", help="notebooks to run at once (default: one a core)"
    )
    grade.add_argument(
        "--again", action="store_true", help="run those already graded too; typed marks are kept"
    )
    grade.add_argument(
        "--memory",
        type=_megabytes,
        default=KERNEL_MEMORY,
        metavar="MB",
        help="the most that one notebook may hold (default: %(default)s)",
    )
    grade.add_argument(
        "--disk",
        type=_whole,
        default=KERNEL_DISK,
        metavar="MB",
        help="the most that one notebook may write (default: %(default)s)",
    )
    grade.add_argument(
        "--unconfined",
        action="store_true",
        help="run students' code with no sandbox, which stops carelessness but not malice",
    )

    mark = command("mark", "Mark the written answers in your browser, one question at a time.")
    mark.add_argument(
        "--no-launch", dest="launch", action="store_false", help="only print the address"
    )
    merge = command("merge", "Take in what other markers typed in their copies of the folder.")
    export = command("export", "Write the totals, feedback pages and files for Canvas or Moodle.")
    for sub in (mark, merge, export):
        sub.add_argument("out", type=Path, metavar="DIR", help="the folder that grade wrote")
    merge.add_argument(
        "copies", type=Path, nargs="+", metavar="COPY", help="a copy of it, or its marks.sqlite"
    )

    for sub in (grade, export):
        sub.add_argument(
            "--roster",
            type=Path,
            metavar="FILE",
            help="Canvas's gradebook, Moodle's grading worksheet or a list of names; remembered",
        )
    sources = {
        handin: "where the notebooks are, or one notebook (default: the current folder)",
        release: "where the source and settings are (default: the current folder, or as installed)",
        grade: "the solutions folder that release wrote; remembered",
    }
    for sub, meaning in sources.items():
        sub.add_argument("--from", dest="source", type=Path, metavar="DIR", help=meaning)
    for sub in (handin, grade):
        sub.add_argument(
            "--timeout",
            type=_whole,
            default=CELL_TIMEOUT,
            metavar="SECONDS",
            help="the longest that one cell may run (default: %(default)s)",
        )
    return parser


def _whole(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 1 or more")
    return int(text)


def _megabytes(text: str) -> int:
    if (megabytes := _whole(text)) < 200:
        raise argparse.ArgumentTypeError(f"no notebook runs in {text} MB; give 200 or more")
    return megabytes
