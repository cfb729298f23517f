"""The points that a reader chose, and results that always say which points those were."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from warnings import catch_warnings, filterwarnings

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import DisplayHandle
from matplotlib.axes import Axes
from numpy.typing import NDArray

from coursekit import figures
from coursekit.report import Markdown, literal, table
from coursekit.scaling import standardiser
from coursekit.textfiles import shorten
from helpers import Array

_OUT_OF_DATE = "The choice of data has changed. Choose Run > Run All Cells for its results."


class NoData(ValueError):
    """Why there is nothing to analyse. A notebook shows the message without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@dataclass(eq=False)
class Dataset:
    x: Array
    y: NDArray[np.int64]
    points: dict[str, tuple[float, float]]  # the test points, in the file's units
    file: str
    features: tuple[str, str]
    label: str
    classes: tuple[str, str]  # what class 0 and class 1 are called
    n_rows: int  # in the file, which may hold further classes
    doubts: list[str]
    _current: bool = field(default=True, init=False)
    _results: list[DisplayHandle] = field(default_factory=list, init=False)

    def source(self, quote: Callable[[str], str] = str) -> str:
        """The file, the number of points, the columns and the classes, with each name quoted."""
        names = [self.file, *self.features, self.label, *self.classes]
        file, first, second, label, zero, one = map(quote, names)
        n = f"{len(self.y):,}" + f" of {self.n_rows:,}" * (len(self.y) < self.n_rows)
        meaning = f" (class 1 is {one}, class 0 is {zero})" * (self.classes != ("0", "1"))
        return (
            f"{file}, {n} point{'s' * (self.n_rows > 1)}: features {first} and {second}, "
            f"classes from {label}{meaning}"
        )

    @property
    def form(self) -> str:
        """A number format for weights in the file's units. Far from 0, more digits matter."""
        centre, scale = standardiser(self.x)
        return f"#.{4 + int(np.log10(max(1, *abs(centre) / scale)))}g"

    @property
    def warnings(self) -> list[str]:
        return [f"> **Check the file:** {literal(doubt)}" for doubt in self.doubts]

    @property
    def point_table(self) -> Markdown:
        return table(map(_as_typed, self.features), self.points, ".15g")

    def plane(self) -> Axes:
        """The points and the test points, on axes that carry the file's own names."""
        classes = [
            f"class {i}" + f": {shorten(name, 15)}" * (name != str(i))
            for i, name in enumerate(self.classes)
        ]
        names = [*self.features, *classes]
        names = [name.replace("$", r"\$") for name in names]
        return figures.plane(
            self.x, self.y, self.points, axis_names=names[:2], class_names=names[2:]
        )

    def show(self, *results: str) -> None:
        """Display sentences and tables, above the name of their data."""
        source = f"<small>From {self.source(_as_typed)}.</small>"
        self._display(Markdown("\n\n".join([*results, source])))

    def show_figure(self) -> None:
        """Display the current figure, with the name of its data drawn into it."""
        figure = plt.gcf()
        plt.close(figure)  # or the notebook would show it again, even when it is out of date
        lines = textwrap.fill(f"From {self.source()}.", int(14 * figure.get_figwidth()))
        figure.supxlabel(lines, fontsize=8, color="#555555", parse_math=False)
        with catch_warnings():
            filterwarnings("ignore", "Glyph .* missing")  # the tables spell such names
            self._display(figure)

    def withdraw(self) -> None:
        """Take this data's results off the page, and refuse to show any more."""
        self._current = False
        while self._results:
            self._results.pop().update(Markdown(f"*{_OUT_OF_DATE}*"))

    def _display(self, result: object) -> None:
        if not self._current:
            raise NoData(_OUT_OF_DATE)
        handle = DisplayHandle()
        handle.display(result)
        self._results.append(handle)


def _as_typed(name: str) -> str:
    """A name as code, which Markdown leaves alone, unless it would end the code or a cell."""
    return literal(name) if {*name} & {*"`|"} else f"`{' '.join(name.split())}`"


def typical_points(x: Array, y: NDArray[np.int64]) -> Array:
    """Three test points for any data: the middle of class 0, halfway, and the middle of class 1."""
    if y.min() == y.max():
        first, last = np.quantile(x, [0.25, 0.75], axis=0)
    else:
        first, last = (np.median(x[y == label], axis=0) for label in (0, 1))
    spread = [np.ptp(np.quantile(c, [0.25, 0.75])) or np.ptp(c) or 1e-15 for c in x.T]
    decimals = [1 - int(np.floor(np.log10(size))) for size in spread]  # a tenth of it, or finer
    rows = (first, (first + last) / 2, last)
    return np.array([list(map(round, row.tolist(), decimals)) for row in rows]) + 0.0
