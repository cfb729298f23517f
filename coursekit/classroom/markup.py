"""These names are released under this path."""

from coursekit.classroom.paper.markup import Markup as Markup
