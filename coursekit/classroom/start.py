"""`coursekit start`: a working copy of the notebooks."""

import shutil
import subprocess
import sys
from pathlib import Path

from coursekit.classroom import UserError
from coursekit.shipped import NOTEBOOKS, TRAINING_POINTS


def start(folder: Path, launch: bool = True) -> None:
    copied = kept = 0
    for source in [*sorted(NOTEBOOKS.glob("0*.ipynb")), TRAINING_POINTS]:
        target = folder / source.relative_to(NOTEBOOKS)
        if target.exists() or target.is_symlink():
            kept += 1
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            copied += 1
    print(f"Copied {copied} file(s) to {folder}, and kept {kept} that were already there.")
    if launch and subprocess.call([sys.executable, "-m", "jupyterlab"], cwd=folder):
        raise UserError("JupyterLab stopped with an error; its message is above.")
