"""Choosing a file, its columns and its classes from lists. The choice outlasts the kernel."""

import json
import threading
from collections.abc import Mapping
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any, ClassVar

import ipywidgets
import numpy as np

from coursekit import datafiles
from coursekit.picker import columns
from coursekit.picker.dataset import Dataset, NoData, typical_points
from coursekit.picker.uploads import Uploader
from coursekit.textfiles import Table, fold, read_table, shorten
from coursekit.widgets import Live

_MEMORY, _FIRST_FILE = "picker.json", "training_points.csv"
_MOST_CLASSES = 50
_OTHERS = "all the others"  # no folded label has a space, so none is this

# Each list, and the choices that a new value in it makes void.
_LISTS = {
    "file": ["feature 1", "feature 2", "label", "class 1", "class 0", "points", "failure"],
    "feature 1": ["points"],
    "feature 2": ["points"],
    "label": ["class 1", "class 0"],
    "class 1": [],
    "class 0": [],
}


class Picker(Live):
    """The lists for one folder of data files. Get it with `Picker.of(folder)`."""

    _open: ClassVar[dict[Path, "Picker"]] = {}

    @classmethod
    def of(cls, folder: str | Path) -> "Picker":
        """This kernel's one picker for a folder, with its list of files brought up to date."""
        key = Path(folder).resolve()
        if key not in cls._open:
            cls._open[key] = cls(Path(folder))
        cls._open[key]._refresh()
        return cls._open[key]

    def __init__(self, folder: Path) -> None:
        self._folder, self._choice = folder, _recall(folder / _MEMORY)
        self._lock = threading.RLock()  # a kernel may handle clicks while it runs a cell
        self._filling, self._unsaved = False, ""
        self._table: tuple[object, Table] | None = None
        self._seen: object = None
        self._outcome: Dataset | str = ""

        self.uploader = Uploader(
            folder / "uploads",
            saved=lambda path: self._choose("file", path.relative_to(folder).as_posix()),
            failed=lambda cause: self._choose("file", None, failure=cause),
        )
        self.lists = {name: ipywidgets.Dropdown(description=name) for name in _LISTS}
        self.boxes = [
            ipywidgets.FloatText(description=f"{name}, feature {i}")
            for name in "ABC"
            for i in (1, 2)
        ]
        self.status, self.preview = ipywidgets.HTML(), ipywidgets.HTML()
        for name, menu in self.lists.items():
            menu.observe(lambda change, name=name: self._choose(name, change.new), "value")
        for box in self.boxes:
            box.observe(lambda _: self._choose("points", [b.value for b in self.boxes]), "value")
        file, first, second, label, one, zero = self.lists.values()
        rows = [[file, self.uploader.box], [self.preview], [first, second], [label, one, zero]]
        rows += [self.boxes[i : i + 2] for i in (0, 2, 4)] + [[self.status]]
        self._box = ipywidgets.VBox(
            [ipywidgets.HBox(row, layout={"flex_flow": "row wrap"}) for row in rows]
        )

    def read(self) -> Dataset:
        """The chosen points. If there are none, a NoData error gives the cause."""
        with self._lock:
            self._refresh()
            if isinstance(self._outcome, str):
                raise NoData(self._outcome)
            return self._outcome

    def _still(self) -> dict[str, str]:
        text = "(Run the cells in JupyterLab for the lists and the upload button.)"
        return {"text/plain": text, "text/markdown": f"*{text}*"}

    def _choose(self, name: str, value: object, **more: str) -> None:
        with self._lock:
            if self._filling:
                return
            void = _LISTS.get(name, [])
            self._choice = {k: v for k, v in self._choice.items() if k not in void}
            self._choice |= {name: value, **more}
            try:
                (self._folder / _MEMORY).write_text(json.dumps(self._choice), encoding="utf-8")
                self._unsaved = ""
            except OSError as error:
                self._unsaved = f"A restart will forget this choice: {error.strerror}."
            self._refresh()

    def _refresh(self) -> None:
        """Make the lists, the outcome and the status agree with the choice and with the disk."""
        with self._lock:
            self._filling = True
            try:
                files = _files(self._folder)
                file = self._offer("file", {name: name for name in files})
                seen = (json.dumps(self._choice), files.get(file or ""))
                if seen != self._seen or isinstance(self._outcome, str):  # a fault may pass
                    self._reload(file, (file, seen[1]))
                    self._seen = seen
                self.status.value = _status(self._outcome, self._unsaved)
            finally:
                self._filling = False

    def _reload(self, file: str | None, version: object) -> None:
        if isinstance(self._outcome, Dataset):
            self._outcome.withdraw()
        self.status.value, self._outcome = "Reading...", "Reading was interrupted. Try again."
        self._shown: list[ipywidgets.Widget] = [self.lists["file"]]
        try:
            if file is None:
                gone = (
                    self._choice.get("file") and f"{self._choice['file']} is not in {self._folder}."
                )
                raise NoData(self._choice.get("failure") or f"{gone or ''} Choose a file.".strip())
            if self._table is None or self._table[0] != version:
                self._table = version, read_table(self._folder / file)
            self._outcome = self._dataset(self._table[1])
        except ValueError as error:
            self._outcome = str(error)
        for widget in [*self.lists.values(), *self.boxes, self.preview]:
            widget.layout.display = None if widget in self._shown else "none"

    def _offer(self, name: str, options: Mapping[str, str], guess: str | None = None) -> str | None:
        """Fill a list with {value: text}. Returns what was chosen in it, or else the guess."""
        menu, value = self.lists[name], self._choice.get(name, guess)
        pairs = tuple((text, option) for option, text in options.items())
        if menu.options != pairs:
            menu.options = pairs
        menu.value = value if value in list(options) else None
        return menu.value

    def _dataset(self, table: Table) -> Dataset:
        titles = columns.titles_of(table)
        self.preview.value = columns.preview(table, titles)
        self._shown.append(self.preview)
        if len(titles) < 3:
            raise table.fault(f"it has {len(titles)} column(s). Save two features and a label.")
        names = ("feature 1", "feature 2", "label")
        label = self._offer("label", {t: t for t in titles}, columns.guess_label(table, titles))
        guesses = columns.guess_features(table, titles, label)
        chosen = [
            self._offer(n, {t: t for t in titles}, g) for n, g in zip(names, guesses, strict=False)
        ]
        self._shown += [self.lists[name] for name in names]
        if label is None or None in chosen:
            missing = [name for name in names if self.lists[name].value is None]
            raise table.fault(f"choose {', '.join(missing)} from the lists.")
        first, second, at = (titles.index(str(title)) for title in [*chosen, label])
        if len({first, second, at}) < 3:
            raise table.fault("choose three different columns for the features and the label.")

        kept, y, classes = self._classes(replace(table, titles=titles), at)
        x, doubts = datafiles.measurements(kept, [first, second])
        if y.min() == y.max():
            doubts.append("every point is of one class, so the data cannot place a boundary.")
        values = self._choice.get("points") or typical_points(x, y).ravel().tolist()
        for box, value in zip(self.boxes, values, strict=True):
            box.value = value
        self._shown += self.boxes
        points = {name: (values[2 * i], values[2 * i + 1]) for i, name in enumerate("ABC")}
        file, features = table.path.as_posix(), (titles[first], titles[second])
        return Dataset(x, y, points, file, features, label, classes, len(table.rows), doubts)

    def _classes(self, table: Table, at: int) -> tuple[Table, Any, tuple[str, str]]:
        """The rows of the chosen classes, their labels as 0 and 1, and what those two stand for."""
        found = {value: shorten(text) for value, text in datafiles.classes_of(table, at).items()}
        if len(found) > _MOST_CLASSES:
            raise table.fault(
                f"the label has {len(found):,} different values. Choose another column."
            )
        if usual := datafiles.usual_positive({*found}):
            found.setdefault(usual, usual)
        one = self._offer("class 1", found, usual)
        self._shown.append(self.lists["class 1"])
        if one is None:
            raise table.fault("choose which label is class 1.")
        others = {value: text for value, text in found.items() if value != one}
        zero: str | None = next(iter(others), _OTHERS)
        if len(others) > 1:
            zero = self._offer("class 0", others | {_OTHERS: _OTHERS})
            self._shown.append(self.lists["class 0"])
        if zero is None:
            raise table.fault(f"the label has {len(found)} values. Choose which is class 0.")
        wanted = found if zero == _OTHERS else {zero, one}
        rows = {n: row for n, row in table.rows.items() if fold(row[at]) in wanted}
        y = np.array([fold(row[at]) == one for row in rows.values()], dtype=np.int64)
        return replace(table, rows=rows), y, (found.get(zero, zero), found[one])


def _recall(memory: Path) -> dict[str, Any]:
    """The last choice. Only where none was ever made is the assignment's data assumed."""
    try:
        choice = dict(json.loads(memory.read_text(encoding="utf-8")))
        if "points" in choice:
            choice["points"] = np.array(choice["points"], dtype=float).reshape(6).tolist()
    except FileNotFoundError:
        return {"file": _FIRST_FILE}
    except (OSError, ValueError, TypeError):
        return {"failure": f"The last choice, in {memory}, cannot be read. Choose a file."}
    return choice


def _files(folder: Path) -> dict[str, tuple[int, int]]:
    """The files on offer, each with a mark that changes when it does."""
    paths = [
        path for inside in (folder, folder / "uploads") for path in sorted(inside.glob("[!.]*"))
    ]
    found = {path: path.stat() for path in paths if path.is_file() and path != folder / _MEMORY}
    return {p.relative_to(folder).as_posix(): (s.st_mtime_ns, s.st_size) for p, s in found.items()}


def _status(outcome: Dataset | str, unsaved: str) -> str:
    if isinstance(outcome, str):
        colour, lines = "error", [f"<b>No data.</b> {escape(outcome)}"]
    else:
        colour = "warn" if outcome.doubts else "success"
        lines = [f"<b>Ready:</b> {escape(outcome.source())}."]
        lines += [f"<b>Check:</b> {escape(doubt)}" for doubt in outcome.doubts]
        lines += ["After a change here, choose <i>Run &gt; Run All Cells</i>."]
    style = f"border-left: 4px solid var(--jp-{colour}-color1, grey); padding-left: 0.7em"
    text = "<br>".join(filter(None, [*lines, escape(unsaved)]))
    return f'<div role="status" style="{style}; margin-top: 0.5em; line-height: 1.5">{text}</div>'
