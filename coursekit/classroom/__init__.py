"""The `coursekit` command: start, hand in, release, grade, mark, merge and export.

cli, commands                               the command line, and each command as its steps
layout, installed, folders, execute, cells  what all the rooms use

edition       settings and a source notebook -> a release
submissions   a download -> whose each file is
autograde     a submission -> a confined run -> what each check gave
gradebook     runs and typed marks -> totals, and who is held back
marking       the page in the browser
export        feedback, the class's page and the upload files

paper         notebooks -> a page or a PDF
migrate       each earlier format -> the next
source        the edition's notebook and settings
templates     the pages, with their styles and script

Work flows from edition down to export, and none of those six rooms imports a later one.
A `grade` that finds nothing new should end at once, so the modules on its way load nbformat,
nbgrader and NumPy only inside the functions that need them.
"""

import hashlib
import re
from collections.abc import Sequence

VERSION = "4.0"
CELL_TIMEOUT = 120  # seconds
KERNEL_MEMORY = 2000  # megabytes
KERNEL_DISK = 1000  # megabytes


class UserError(Exception):
    """Something the user can put right. The command shows the message, and no traceback."""


def file_stem(name: str) -> str:
    """A name cut down to what is safe in a file name on any system."""
    return re.sub(r"\W+", "_", name).strip("_")[:50] or "student"


def digest(*things: object) -> str:
    """A short text that is equal for equal things."""
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:16]


def listed(names: Sequence[str], most: int = 10) -> str:
    """The first few names, for a message."""
    if len(names) > most:
        return f"{'; '.join(names[:most])}; and {len(names) - most} more"
    return "; ".join(names)


def cores() -> int:
    """As many as this process may use, which in a container is fewer than the machine has."""
    from joblib import cpu_count

    return cpu_count()
