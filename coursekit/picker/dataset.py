"""The points that a reader chose, and results that always say which points those were."""

import hashlib
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from warnings import catch_warnings, filterwarnings

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import DisplayHandle
from matplotlib.axes import Axes
from numpy.typing import NDArray

from coursekit import figures
from coursekit._data.cells import shorten, some
from coursekit._display.pictures import Described, description_of, read_aloud
from coursekit.picker import stale
from coursekit.report import Markdown, counted, literal, table
from coursekit.scaling import standardiser
from helpers import Array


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
    n_gaps: int = 0  # the rows that were left out for want of a measurement or a label
    others: dict[str, int] = field(default_factory=dict)  # the labels merged into class 0, counted
    sheet: str | None = None  # of a workbook that has several
    folder: Path = Path()  # the picker's
    _current: bool = field(default=True, init=False)
    _results: list[DisplayHandle] = field(default_factory=list, init=False)

    def source(self, quote: Callable[[str], str] = str) -> str:
        """The file, the number of points, the columns and the classes, with each name quoted."""
        names = [self.file, *self.features, self.label, *self.classes]
        file, first, second, label, zero, one = map(quote, names)
        if self.sheet is not None:
            file += f", sheet {quote(self.sheet)}"
        if len(self.y) < self.n_rows:
            size = f"{len(self.y):,} of {self.n_rows:,} points"
        else:
            size = counted(f"{self.n_rows:,}", "point")
        if self.n_gaps:
            size += f" ({counted(f'{self.n_gaps:,}', 'row')} with a gap left out)"
        if self.others:
            zero = self.classes[0]  # our words, and not the file's
        text = f"{file}, {size}: features {first} and {second}, classes from {label}"
        if self.classes != ("0", "1"):
            text += f" (class 1 is {one}, class 0 is {zero})"
        if self.others:
            merged = with_counts({quote(name): count for name, count in self.others.items()})
            text += f". The others are {some(merged, 6)}"
        return text

    @property
    def identity(self) -> str:
        """Text that differs between any two choices whose results could."""
        numbers = hashlib.sha256(self.x.tobytes() + self.y.tobytes()).hexdigest()
        return f"{self.source()} {self.points} {numbers}"

    @property
    def form(self) -> str:
        """A number format for weights in the file's units. Far from 0, more digits matter."""
        centre, scale = standardiser(self.x)
        return f"#.{4 + int(np.log10(max(1, *abs(centre) / scale)))}g"

    @property
    def notes(self) -> list[str]:
        if self.y.min() == self.y.max():
            return ["Every point is of one class, so the data cannot place a boundary."]
        return []

    @property
    def warnings(self) -> list[str]:
        return [f"> **Check the file.** {note}" for note in self.notes]

    @property
    def point_table(self) -> Markdown:
        return table(map(_as_typed, self.features), self.points, ".15g")

    def plane(self) -> Axes:
        """The points and the test points, on axes that carry the file's own names."""
        classes = [
            f"class {i}" if name == str(i) else f"class {i}: {shorten(name, 15)}"
            for i, name in enumerate(self.classes)
        ]
        names = [*self.features, *classes]
        names = [name.replace("$", r"\$") for name in names]
        ax = figures.plane(
            self.x,
            self.y,
            self.points,
            axis_names=names[:2],
            class_names=names[2:],
            names_on_top=True,
        )
        low, high = ax.get_ylim()
        ax.set_ylim(low, high + 0.2 * (high - low))  # room for the names, clear of every point
        return ax

    def show(self, *results: str) -> None:
        """Display sentences and tables, above the name of their data."""
        source = f"<small>From {self.source(_as_typed)}.</small>"
        self._display(Markdown("\n\n".join([*results, source])))
        stale.mark(self.folder, self.identity, n_outputs=1)

    def show_figure(self, key: str) -> None:
        """As figures.show, with the name of the data in both the picture and the words."""
        self.describe(description_of(key))

    def describe(self, description: str) -> None:
        """The same, for a figure and a description of the reader's own."""
        figure = plt.gcf()
        plt.close(figure)  # or the notebook would show it again, even when it is out of date
        lines = textwrap.fill(f"From {self.source()}.", int(14 * figure.get_figwidth()))
        figure.supxlabel(lines, fontsize=8, color="#555555", parse_math=False)
        description = f"{description} From {self.source()}."
        with catch_warnings():
            filterwarnings("ignore", "Glyph .* missing")  # the tables spell such names
            self._display(Described(figure, description))
        read_aloud(description)
        stale.mark(self.folder, self.identity, n_outputs=2)

    def withdraw(self) -> None:
        """Take this data's results off the page, and refuse to show any more."""
        self._current = False
        while self._results:
            self._results.pop().update(Markdown(f"*{stale.NOTICE}*"))

    def _display(self, result: object) -> None:
        if not self._current:
            raise NoData(stale.NOTICE)
        handle = DisplayHandle()
        handle.display(result)
        self._results.append(handle)


def with_counts(counts: Mapping[str, int]) -> list[str]:
    """Each label with its number of rows, the commonest first."""
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return [f"{name} ({counted(f'{n:,}', 'row')})" for name, n in ranked]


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
