"""The modules that came with the assignment, which are all of ours that its rerun can import."""

import re
from pathlib import PurePosixPath

from coursekit.classroom import installed
from coursekit.classroom.edition import setup_cell
from coursekit.classroom.edition.stored import Revision
from coursekit.classroom.migrate import v1_edition
from coursekit.classroom.submissions.attempts import Attempt

HELPERS = "helpers.py"
_IMPORTS_OURS = re.compile(r"(?m)^(from|import) (coursekit|helpers)\b")
# Our modules need our helpers.py, so the student's copy is asked only for what they added to it.
_WITH_THEIR_ADDITIONS = b"""

def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    import their_helpers

    return getattr(their_helpers, name)
"""


def modules(attempt: Attempt, revision: Revision, their_helpers: bytes | None) -> dict[str, bytes]:
    """By relative path. The one-file edition came with none."""
    code = _as_given(attempt, revision)
    if their_helpers and HELPERS in code:
        code[HELPERS] += _WITH_THEIR_ADDITIONS
        code["their_helpers.py"] = their_helpers
    return code


def _as_given(attempt: Attempt, revision: Revision) -> dict[str, bytes]:
    is_one_file = "training_data" in setup_cell.constants_of(attempt.notebook)
    if not is_one_file and PurePosixPath(attempt.name).name.startswith("01_network_and_loss"):
        code = installed.code_files()
        return v1_edition.with_old_names({n: code[n] for n in code if "/classroom/" not in n})
    needs_ours = any(_IMPORTS_OURS.search(cell["source"]) for cell in revision.notebook["cells"])
    return v1_edition.given_code() if needs_ours or v1_edition.recognises(attempt.notebook) else {}
