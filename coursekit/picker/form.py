"""The picker's widgets, and which of them are on the page."""

from collections.abc import Mapping
from typing import Any

import ipywidgets

from coursekit._display import access

FEATURES = ["feature 1", "feature 2"]
COLUMNS = [*FEATURES, "label"]
_LISTS = ["file", "sheet", "header", *COLUMNS, "class 1", "class 0", "gaps", "the mark"]


class Form:
    def __init__(self, upload_button: ipywidgets.Widget) -> None:
        self.lists = {name: ipywidgets.Dropdown(description=name) for name in _LISTS}
        self.boxes = [
            ipywidgets.FloatText(description=f"{name}, feature {i}")
            for name in "ABC"
            for i in (1, 2)
        ]
        self.preview, self.tally = ipywidgets.HTML(), ipywidgets.HTML()
        self.status = access.status(ipywidgets.HTML())
        self.style = ipywidgets.HTML(layout={"display": "none"})
        self.shown: list[ipywidgets.Widget] = []

        file, sheet, heading, first, second, label, one, zero, gaps, mark = self.lists.values()
        mark.layout.width = "auto"  # its answers are long
        rows = [
            [file, upload_button],
            [sheet, heading],
            [self.preview],
            [first, second],
            [label, one, zero],
            [self.tally],
            [gaps, mark],
            self.boxes[0:2],
            self.boxes[2:4],
            self.boxes[4:6],
            [self.status, self.style],
        ]
        self.box = ipywidgets.VBox(
            [ipywidgets.HBox(row, layout={"flex_flow": "row wrap"}) for row in rows]
        )

    def offer(self, name: str, options: Mapping[Any, str], value: object) -> Any:
        """Show a list of {value: text}, set to this value. Returns it, or None if it has gone."""
        menu = self.lists[name]
        pairs = tuple((text, option) for option, text in options.items())
        if menu.options != pairs:
            menu.options = pairs
        menu.value = value if value in list(options) else None
        self.shown.append(menu)
        return menu.value

    def hide_the_rest(self) -> None:
        for widget in [*self.lists.values(), *self.boxes, self.preview, self.tally]:
            widget.layout.display = None if widget in self.shown else "none"
