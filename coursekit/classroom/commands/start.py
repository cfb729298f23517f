"""`coursekit start`: a working copy of the notebooks."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pypandoc

from coursekit import _clashes
from coursekit._files import write_whole
from coursekit._places import NOTEBOOKS, PENGUINS, TRAINING_POINTS, shipped_notebooks
from coursekit.classroom import UserError

JUPYTERLAB = [
    sys.executable,
    "-P",  # or a student's random.py would be imported as Python's
    "-m",
    "jupyterlab",
    "--HTMLExporter.filters=clean_html=coursekit._display.exported.clean_html",
]


def start(folder: Path, launch: bool = True) -> None:
    copied = kept = 0
    for source in [*shipped_notebooks(), TRAINING_POINTS, PENGUINS]:
        target = folder / source.relative_to(NOTEBOOKS)
        if target.exists() or target.is_symlink():
            kept += 1
            _warn_if_damaged(target)
        else:
            write_whole(target, source.read_bytes())  # or the next start might keep half of it
            copied += 1
    print(f"Copied {copied} file(s) to {folder}, and kept {kept} that were already there.")
    _clashes.warn(str(folder))
    if launch and subprocess.call(JUPYTERLAB, cwd=folder, env=with_pandoc()):
        raise UserError("JupyterLab stopped with an error; its message is above.")


def with_pandoc() -> dict[str, str]:
    """The environment, with our pandoc last on its path. Jupyter's LaTeX export looks there."""
    ours = Path(pypandoc.__file__).with_name("files")
    return {**os.environ, "PATH": os.pathsep.join([*os.get_exec_path(), str(ours)])}


def _warn_if_damaged(path: Path) -> None:
    try:
        if path.suffix == ".ipynb":
            json.loads(path.read_bytes())
    except (ValueError, OSError):
        print(
            f"Warning: {path} is not a whole notebook. Move it away for a fresh one.",
            file=sys.stderr,
        )
