"""The `coursekit` command: start, hand in, release and grade."""

import re

CELL_TIMEOUT = 120  # seconds


class UserError(Exception):
    """Something the user can put right. The command shows the message, and no traceback."""


def file_stem(name: str) -> str:
    """A name cut down to what is safe in a file name on any system."""
    return re.sub(r"\W+", "_", name).strip("_")[:50] or "student"
