"""A pytest plugin: tests that need something optional, and one closing line for each such thing."""

import os
import shutil
from collections import Counter
from importlib.util import find_spec

import pytest


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


def _sandbox_works():
    from coursekit.classroom.autograde import confine

    return not confine.fault()


# Whether each is here, and the end of the sentence "Skipped 12 that need ...".
_EXTRAS = {
    "instructor": (
        lambda: find_spec("nbgrader"),
        'the libraries for instructors: pip install -e ".[instructor]"',
    ),
    "book": (
        lambda: find_spec("myst_nb"),
        'the libraries that build the book: pip install -e ".[book]"',
    ),
    "arviz": (
        lambda: find_spec("arviz"),
        'ArviZ: pip install -e ".[dev]"',
    ),
    "browser": (
        lambda: chromium_path() and find_spec("playwright"),
        'Chromium on the path, and Playwright: pip install -e ".[dev]"',
    ),
    "sandbox": (
        _sandbox_works,
        "a sandbox, which only Linux has: sudo apt install bubblewrap",
    ),
}


@pytest.fixture(scope="session")
def needs():
    """needs("book") skips a test if that is missing, unless this run has promised every extra."""

    def check(extra):
        is_here, how_to_get_it = _EXTRAS[extra]
        if not is_here():
            stop = pytest.fail if os.environ.get("COURSEKIT_REQUIRE_EXTRAS") else pytest.skip
            stop(f"need {how_to_get_it}")

    return check


def pytest_terminal_summary(terminalreporter):
    """In place of pytest's own list, which has a line for each test."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"Skipped {count} that {reason}")
