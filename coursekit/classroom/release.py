"""`coursekit release`: the folder that students get."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from coursekit.classroom import edition, folders


def release(folder: Path, source: Path | None = None) -> None:
    paths = edition.find_source(source)
    folders.require_empty(folder)
    extras = {
        folders.DATA: (paths[0].parent / folders.DATA).read_bytes(),
        "README.md": (folders.TEMPLATES / "student_readme.md").read_bytes(),
        "requirements.txt": folders.requirements(without=("arviz-stats", "scikit-learn")),
    }
    with TemporaryDirectory() as course:
        released = edition.build_course(Path(course), paths)
        folders.write_files(released, extras)
        shutil.copytree(released, folder, dirs_exist_ok=True)
    print(f"Wrote the student edition to {folder}, from the notebooks in {paths[0].parent}.")
