"""`coursekit start`: a working copy of the notebooks."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from coursekit.classroom import UserError
from coursekit.shipped import NOTEBOOKS, TRAINING_POINTS


def start(folder: Path, launch: bool = True) -> None:
    copied = kept = 0
    for source in [*sorted(NOTEBOOKS.glob("0*.ipynb")), TRAINING_POINTS]:
        target = folder / source.relative_to(NOTEBOOKS)
        if target.exists() or target.is_symlink():
            kept += 1
            _warn_if_damaged(target)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=target.parent, prefix=".copying-") as staging:
                # It gets its name only once it is whole, or the next start would keep half of it.
                Path(shutil.copyfile(source, Path(staging, source.name))).replace(target)
            copied += 1
    print(f"Copied {copied} file(s) to {folder}, and kept {kept} that were already there.")
    if launch and subprocess.call([sys.executable, "-m", "jupyterlab"], cwd=folder):
        raise UserError("JupyterLab stopped with an error; its message is above.")


def _warn_if_damaged(path: Path) -> None:
    try:
        if path.suffix == ".ipynb":
            json.loads(path.read_bytes())
    except (ValueError, OSError):
        print(
            f"Warning: {path} is not a whole notebook. Move it away for a fresh one.",
            file=sys.stderr,
        )
