"""These names are released under this path."""

from coursekit.classroom.cells import grade_id as grade_id
from coursekit.classroom.grade.restore import restore as restore
