"""From a download to each student's run."""

from coursekit.lazy import names_from

__getattr__ = names_from(__name__, {"grade": "..grading"})
