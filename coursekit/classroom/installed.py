"""This project as it is installed: its code, and the libraries that it needs."""

import re
from importlib.util import find_spec
from pathlib import Path

from coursekit.classroom import UserError

PROJECT = "bayesian-classifier-course"
_NOT_CODE = re.compile(r"^notebooks/|^classroom/source/|(^|/)(__pycache__|\.)")  # in the package


def code_files(root: Path | None = None) -> dict[str, bytes]:
    """helpers.py and our packages with the files that they read: from root, or as installed."""
    root = root or Path(__file__).parents[2]
    package = root / "coursekit"
    paths = [*root.glob("helpers.py"), *root.glob("_helpers/*.py")]
    for path in package.rglob("*"):
        name = path.relative_to(package).as_posix()
        if path.is_file() and not _NOT_CODE.search(name):
            paths.append(path)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(paths)}


def requirements(without: tuple[str, ...] = ()) -> bytes:
    """A requirements.txt for this project's libraries, which does not install the project."""
    from importlib.metadata import requires

    lines = requires(PROJECT) or []
    return "".join(
        f"{line}\n" for line in lines if "extra ==" not in line and not line.startswith(without)
    ).encode()


def require_extra(*modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise UserError(
            f"this needs {missing[0]}, one of the libraries for instructors. "
            'In the repository, run: pip install -e ".[instructor]"'
        )
