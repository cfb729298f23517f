"""These names are released under this path."""

from coursekit.classroom.paper.maths import Formula as Formula
from coursekit.classroom.paper.maths import convert as convert
from coursekit.classroom.paper.maths import name_bars as name_bars
from coursekit.classroom.paper.maths import pandoc as pandoc
