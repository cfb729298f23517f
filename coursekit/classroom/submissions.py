"""These names are released under this path."""

from coursekit.classroom.grade.submissions import find_submissions as find_submissions
from coursekit.classroom.grade.submissions import unpack as unpack
