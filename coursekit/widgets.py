"""Widgets that still show something where there is no kernel: on GitHub, or in an export."""

import base64
import io
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_SIZE, _DPI = (8, 3.2), 130
_MARGINS = {"left": 0.1, "right": 0.97, "bottom": 0.15, "top": 0.84, "wspace": 0.3}


class Explorer:
    """Controls above two panels. draw(left, right, **values) paints them after every move."""

    def __init__(self, title: str, draw: Callable[..., None], **controls: Any) -> None:
        self.title, self.controls, self._draw = title, controls, draw
        self.figure = Figure(figsize=_SIZE, dpi=_DPI)
        self.figure.set_layout_engine("none")  # automatic layout is slow, and makes the axes jump
        self.figure.subplots(1, 2, gridspec_kw=_MARGINS)
        self._canvas = FigureCanvasAgg(self.figure)
        self.image = ipywidgets.Image(width=100 * _SIZE[0], layout={"max_width": "100%"})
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
            for artist in [*ax.lines, *ax.collections, *ax.patches, *ax.texts]:
                artist.remove()
            ax.containers.clear()
            ax.relim()
            ax.set_autoscale_on(True)
        self._draw(*self.figure.axes, **{name: c.value for name, c in self.controls.items()})
        png = io.BytesIO()
        self._canvas.print_png(png)
        self.image.value = png.getvalue()

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        picture = {
            "image/png": base64.b64encode(self.image.value).decode(),
            "text/plain": f"<Explorer: {self.title}>",
        }
        size = {"image/png": {"width": 100 * _SIZE[0]}}
        return self._box._repr_mimebundle_(**options) | picture, size


class Upload:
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

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = {"text/plain": "(Run this cell in JupyterLab for an upload button.)"}
        return self._box._repr_mimebundle_(**options) | still
