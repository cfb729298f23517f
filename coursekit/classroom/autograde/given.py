"""The modules that came with the assignment, which are all of ours that its rerun can import."""

from coursekit.classroom import installed
from coursekit.classroom.submissions.attempts import Attempt

HELPERS = "helpers.py"
# Our modules need our helpers.py, so the student's copy is asked only for what they added to it.
_WITH_THEIR_ADDITIONS = b"""

def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    import their_helpers

    return getattr(their_helpers, name)
"""


def modules(attempt: Attempt, their_helpers: bytes | None) -> dict[str, bytes]:
    """By relative path. The one-file edition came with none."""
    code = dict(attempt.own_modules or {})
    if attempt.is_walkthrough and not code:
        ours = installed.code_files()
        code = {name: text for name, text in ours.items() if "/classroom/" not in name}
    if their_helpers and HELPERS in code:
        code[HELPERS] += _WITH_THEIR_ADDITIONS
        code["their_helpers.py"] = their_helpers
    return code
