"""Widgets that still show something with no kernel: on GitHub, in an export, or when reopened."""

import base64
import io
from collections.abc import Callable
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_SIZE, _DPI = (8, 3.2), 130
_WIDTH = 100 * _SIZE[0]  # on the screen, in pixels
_MARGINS = {"left": 0.1, "right": 0.97, "bottom": 0.15, "top": 0.84, "wspace": 0.3}

# JupyterLab saves a reference to a widget, and shows an error for it once the kernel has gone,
# whatever else the output holds. So a hidden still follows each widget, and this swaps the two
# while the widget's panel holds no view.
_DEAD = ".jp-OutputArea-child:has(> .lm-Panel):not(:has(> .lm-Panel > *))"
_SWAP = f"""<style>
{_DEAD}:has(+ * .coursekit-still) {{ display: none }}
{_DEAD} + * .coursekit-still {{ display: block !important }}
.jp-OutputArea-child:has(.coursekit-still):not({_DEAD} + *) {{ display: none }}
</style>"""


class Live:
    """A widget with a still, a picture or a sentence, that stands in when it has no kernel."""

    _box: ipywidgets.Widget

    def _still(self) -> dict[str, str]:
        """A MIME bundle: text/plain and, if there is a picture, image/png in base64."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        still = self._still()
        size = {"image/png": {"width": _WIDTH}} if "image/png" in still else {}
        return self._box._repr_mimebundle_(**options) | still, size

    def _ipython_display_(self) -> None:
        still, metadata = self._repr_mimebundle_()
        display(still, metadata=metadata, raw=True)
        request = getattr(get_ipython(), "parent_header", {})
        if request.get("content", {}).get("allow_stdin"):  # a person ran the cell, not a script
            html = escape(still["text/plain"])
            if png := still.get("image/png"):
                html = f'<img alt="{html}" width="{_WIDTH}" src="data:image/png;base64,{png}">'
            hidden = f'<div class="coursekit-still" style="display: none">{html}</div>'
            display({"text/html": _SWAP + hidden}, raw=True)


class Explorer(Live):
    """Controls above two panels. draw(left, right, **values) paints them after every move."""

    def __init__(self, title: str, draw: Callable[..., None], **controls: Any) -> None:
        self.title, self.controls, self._draw = title, controls, draw
        self.figure = Figure(figsize=_SIZE, dpi=_DPI)
        self.figure.set_layout_engine("none")  # automatic layout is slow, and makes the axes jump
        self.figure.subplots(1, 2, gridspec_kw=_MARGINS)
        self._canvas = FigureCanvasAgg(self.figure)
        self.image = ipywidgets.Image(width=_WIDTH, layout={"max_width": "100%"})
        self.panel = ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
        self._box = ipywidgets.VBox([self.panel, self.image])
        for control in controls.values():
            control.observe(self._redraw, "value")
        self._redraw()

    def move(self, **values: Any) -> None:
        """Set several controls, and redraw once."""
        for name, value in values.items():
            self.controls[name].unobserve(self._redraw, "value")
            try:
                self.controls[name].value = value
            finally:
                self.controls[name].observe(self._redraw, "value")
        self._redraw()

    def _redraw(self, _change: object = None) -> None:
        for ax in self.figure.axes:  # wiping the panels takes half the time of making new ones
            for artist in [*ax.lines, *ax.collections, *ax.patches, *ax.texts, *ax.images]:
                artist.remove()
            ax.containers.clear()
            ax.relim()
            ax.set_autoscale_on(True)
        self._draw(*self.figure.axes, **{name: c.value for name, c in self.controls.items()})
        png = io.BytesIO()
        self._canvas.print_png(png)
        self.image.value = png.getvalue()

    def _still(self) -> dict[str, str]:
        png = base64.b64encode(self.image.value).decode()
        return {"image/png": png, "text/plain": f"<Explorer: {self.title}>"}


class Upload(Live):
    """A button that saves the chosen file in a folder. `.path` is None until it has."""

    def __init__(self, folder: str | Path) -> None:
        self.path: Path | None = None
        self.button, self.status = ipywidgets.FileUpload(), ipywidgets.Label()
        self._folder, self._box = Path(folder), ipywidgets.HBox([self.button, self.status])
        self.button.observe(self._save, "value")

    def _save(self, _change: object) -> None:
        for file in self.button.value:
            name, content = Path(Path(file["name"]).name), bytes(file["content"])
            self._folder.mkdir(parents=True, exist_ok=True)
            path, copies = self._folder / name, count(2)
            while path.exists() and path.read_bytes() != content:  # never overwrite another file
                path = self._folder / f"{name.stem}-{next(copies)}{name.suffix}"
            path.write_bytes(content)
            self.path, self.status.value = path, f"Saved as {path}. Now run the cells below."

    def _still(self) -> dict[str, str]:
        return {"text/plain": "(Run this cell in JupyterLab for an upload button.)"}
