"""Build a static site of the committed notebooks and docs: python scripts/book.py site"""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from _book import pages, search
from sphinx.cmd.build import build_main

from coursekit.classroom.execute import WIDGET

ROOT = Path(__file__).resolve().parents[1]
COURSE = "bayesian-classifier-course"  # the download, and the folder that it unpacks to
_NOTEBOOKS = "notebooks/[0-9][0-9]_*.ipynb"
_PICKED = ["notebooks/data/uploads", "notebooks/data/picker.json"]  # what notebook 08 remembers


def git(*arguments: str) -> str:
    try:
        return subprocess.check_output(["git", *arguments], cwd=ROOT, encoding="utf-8")
    except (OSError, subprocess.CalledProcessError):
        sys.exit("The book is built from the last commit, so it needs git and a clone.")


def unpack_last_commit(scratch: Path) -> Path:
    """The project as committed. The zip that it came from is put among the site's files."""
    if not git("ls-tree", "HEAD", "notebooks"):
        sys.exit(f"The book is built from the last commit, which does not hold {ROOT}.")
    archive = scratch / f"{COURSE}.zip"
    git("archive", f"--prefix={COURSE}/", f"--output={archive}", "HEAD")
    shutil.unpack_archive(archive, scratch)
    source = scratch / COURSE
    (source / "_site").mkdir()
    shutil.move(archive, source / "_site")
    return source


def refuse_a_readers_own_results(source: Path) -> None:
    """They may have been committed by mistake. scripts/refresh.py stores none of these."""
    for name in _PICKED:
        if (source / name).exists():
            sys.exit(f"{name} is committed, and the book would publish it. Remove it from git.")
    for path in sorted(source.glob("notebooks/*.ipynb")):
        if WIDGET in path.read_text(encoding="utf-8"):
            sys.exit(
                f"{path.name} was committed as Jupyter saved it, and may show someone's own data. "
                f"Run `python scripts/refresh.py notebooks/{path.name}`, and commit that."
            )


def make_page(path: Path, source: Path) -> None:
    """Draw the notebook's explorers with the committed code, and rewrite it as its page."""
    notebook, number = nbformat.read(path, 4), path.name[:2]
    folder = source / "_site" / "pictures" / number
    if cells := pages.explorer_cells(notebook):
        environment = os.environ | {"PYTHONPATH": str(source), "MPLBACKEND": "agg"}
        command = [sys.executable, "-m", "scripts._book.frames", *map(str, [path, folder, *cells])]
        if subprocess.call(command, cwd=path.parent, env=environment):
            sys.exit(f"The book was not built: the explorers of {path.name} could not be drawn.")
    pages.rewrite(notebook, folder, search.terms_taught_in(path.name, source))
    nbformat.write(notebook, path)


def write_contents(source: Path) -> None:
    """The front page goes to the top. A page that its contents do not name is listed last."""
    front = (source / "docs/book/index.md").read_text(encoding="utf-8")
    found = sorted([*source.glob(_NOTEBOOKS), *source.glob("docs/*.md")])
    names = [f"{path.parent.name}/{path.stem}" for path in found]
    if unlisted := [name for name in names if name not in front.splitlines()]:
        front += "\n".join(["", "```{toctree}", ":caption: More", ":hidden:", "", *unlisted, "```"])
    (source / "index.md").write_text(front, encoding="utf-8")


def build(site: Path) -> None:
    """Write the book into `site`, which is left as it was if anything fails or Sphinx warns."""
    is_free = not site.exists() or (site.is_dir() and not any(site.iterdir()))
    if not is_free and not (site / "searchindex.js").exists():
        sys.exit(f"{site} holds something other than the book. Name a new folder.")
    with TemporaryDirectory() as scratch:
        source, html = unpack_last_commit(Path(scratch)), Path(scratch, "html")
        refuse_a_readers_own_results(source)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            notebooks = sorted(source.glob(_NOTEBOOKS))
            list(pool.map(lambda path: make_page(path, source), notebooks))
        write_contents(source)
        options = ["--quiet", "--fail-on-warning", "--nitpicky", f"--conf-dir={source}/docs/book"]
        if build_main([*options, f"--doctree-dir={scratch}/doctrees", str(source), str(html)]):
            sys.exit("The book was not built. Mend what Sphinx reports above.")
        # An earlier build may hold results that should never have been published.
        for made in ("pictures", "notebooks", "docs", "_images", "_downloads", "_sources"):
            shutil.rmtree(site / made, ignore_errors=True)
        shutil.copytree(html, site, dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="a new folder, or one that holds an earlier build")
    site = parser.parse_args().site
    build(site)
    if git("status", "--porcelain", "--untracked-files=no", "."):
        print("The book is of the last commit. Your changes since then are not in it.")
    print(f"Open {site / 'index.html'}")
