"""Sliders, and the box beside each in which its value can be typed.

ipywidgets' own readout ignores what is typed beside a list, and silently moves a number that is out
of range. Here a typed value is either taken exactly, or refused with the reason.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import ipywidgets
import numpy as np
from ipywidgets import FloatSlider, IntSlider, SelectionSlider

Slider: TypeAlias = FloatSlider | IntSlider | SelectionSlider

_BOX = "8.5em"  # wide enough for -9.33394e-05, the longest that a number is written
_FURTHEST = 1000  # times its first length, to which a Number stretches


class Number(FloatSlider):
    """A slider that stretches to reach a number that is typed beyond its ends."""

    min: float
    max: float

    def __init__(self, name: str, value: float, low: float, high: float) -> None:
        step = 10 ** np.floor(np.log10((high - low or 1) / 100))
        low, high = np.floor(low / step) * step, np.ceil(high / step) * step
        super().__init__(value, min=low, max=high, step=step, description=name)
        reach = _FURTHEST * (high - low or 1)
        self.bounds = low - reach, high + reach

    def admit(self, value: float) -> None:
        self.min = min(self.min, np.floor(value / self.step) * self.step, value)
        self.max = max(self.max, np.ceil(value / self.step) * self.step, value)


class Scale(SelectionSlider):
    """A slider over a few numbers. One that is typed between its ends joins them."""

    options: Sequence[float]

    def __init__(self, name: str, options: Sequence[float], value: float) -> None:
        super().__init__(options=options, value=value, description=name)
        self.bounds = min(options), max(options)

    def admit(self, value: float) -> None:
        if value not in self.options:
            self.options = sorted([*self.options, value])


def written(slider: Slider) -> str:
    """A slider's value as a reader sees it."""
    value = slider.value
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"
    return slider.label if isinstance(slider, SelectionSlider) else str(value)


def read(slider: Slider, text: str) -> Any:
    """The value that this text names, or a ValueError that says what the slider can take."""
    if isinstance(slider, SelectionSlider) and not isinstance(slider, Scale):
        return _option(slider, text)
    low, high = slider.bounds if isinstance(slider, Number | Scale) else (slider.min, slider.max)
    examples = slider.options if isinstance(slider, Scale) else [slider.value]
    whole, number = all(isinstance(example, int) for example in examples), _number(text)
    if not low <= number <= high or (whole and not number.is_integer()):
        raise ValueError(f"a {'whole ' if whole else ''}number from {low:.6g} to {high:.6g}")
    return int(number) if whole else number


def _option(slider: SelectionSlider, text: str) -> Any:
    pairs = [o if isinstance(o, tuple) else (str(o), o) for o in slider.options]
    options: dict[str, Any] = dict(pairs)
    for label, value in options.items():
        if _bare(label) == _bare(text) or math.isclose(_number(label), _number(text), rel_tol=1e-5):
            return value
    labels = list(options)
    if len(labels) > 12:
        labels[3:-1] = ["…"]
    raise ValueError(f"one of {'; '.join(labels)}")


def _bare(text: str) -> list[str]:
    return re.findall(r"[^\s(),]+", text.casefold())


def _number(text: str) -> float:
    """NaN, which is in no range, for what is not a number. A comma could mean either of two."""
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def with_box(slider: Slider, typed: Callable[[str], None]) -> ipywidgets.HBox:
    """The slider and a box that shows its value. `typed` is called with what is entered there."""
    box = ipywidgets.Text(written(slider), continuous_update=False, layout={"width": _BOX})
    # live.js shows the hidden readout in the box during a drag, and speaks `said` otherwise.
    said = ipywidgets.Label(written(slider), layout={"display": "none"}).add_class("coursekit-said")
    slider.readout = slider.continuous_update = False
    slider.layout.width = "240px"
    if isinstance(slider, FloatSlider):
        slider.readout_format = f".{max(0, -math.floor(math.log10(slider.step)))}f"

    def show(_change: object = None) -> None:
        box.value = said.value = written(slider)

    def entered(_change: object) -> None:
        if box.value != written(slider):
            typed(box.value)
            show()

    def draw_again(_change: object) -> None:  # or End would go to where a shorter list ended
        holder.children = []
        holder.children = [slider]

    holder = ipywidgets.Box([slider])
    slider.observe(draw_again, "options")
    slider.observe(show, "value")
    box.observe(entered, "value")
    return ipywidgets.HBox([holder, box, said]).add_class("coursekit-slider")
