"""These names are released under this path."""

from coursekit.classroom.v1.calls import find_submissions as find_submissions
from coursekit.classroom.v1.calls import unpack as unpack
