"""Build a static site of the stored notebooks and the docs: python scripts/book.py site"""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sphinx.cmd.build import build_main

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = ROOT / "docs" / "book"
SOURCES = ["notebooks", "docs", "coursekit", "helpers.py", "README.md", "LICENSE"]


def gather(source: Path) -> None:
    """Copy the pages and what they may link to, laid out as in the project, under a front page."""
    source.mkdir()
    for name in SOURCES:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, source / name)
    shutil.copy(SETTINGS / "index.md", source)


def build(site: Path) -> None:
    """Write the book into `site`, which is left as it was if Sphinx gives any warning."""
    is_free = not site.exists() or (site.is_dir() and not any(site.iterdir()))
    if not is_free and not (site / "searchindex.js").exists():
        sys.exit(f"{site} holds something other than the book. Name a new folder.")
    with TemporaryDirectory() as scratch:
        source, html = Path(scratch, "source"), Path(scratch, "html")
        gather(source)
        options = ["--quiet", "--fail-on-warning", "--nitpicky", f"--conf-dir={SETTINGS}"]
        if build_main([*options, f"--doctree-dir={scratch}/doctrees", str(source), str(html)]):
            sys.exit("The book was not built. Mend what Sphinx reports above.")
        shutil.copytree(html, site, dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="a new folder, or one that holds an earlier build")
    site = parser.parse_args().site
    build(site)
    print(f"Open {site / 'index.html'}")
