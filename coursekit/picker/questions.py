"""From a file's cells to its points, by the reader's answers in the lists."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coursekit._data import values
from coursekit._data.sheet import Sheet
from coursekit._data.source import Source
from coursekit._data.table import Table, fault
from coursekit.picker import columns, header, page
from coursekit.picker.dataset import Dataset, typical_points
from coursekit.picker.form import COLUMNS, FEATURES, Form
from coursekit.picker.memory import Choice
from coursekit.report import counted
from helpers import Array

_OTHERS = "all the others"  # no folded label has a space, so none is this


class Questions:
    """One pass down the form, which raises a ValueError at the first list that needs an answer."""

    def __init__(self, form: Form, choice: Choice, folder: Path) -> None:
        self._form, self._choice, self._folder = form, choice, folder
        self._header_is_guessed = True
        self.places: dict[str, int] = {}  # of the columns on offer, by title

    def sheet(self, source: Source) -> str | None:
        """The chosen sheet, where there is a choice or the one that was chosen has gone."""
        if not source.sheets or (len(source.sheets) == 1 and "sheet" not in self._choice):
            return None
        name = self._offer("sheet", {name: name for name in source.sheets})
        if name is None:
            raise fault(source.path, "choose the sheet that holds the data.")
        return name

    def dataset(self, sheet: Sheet, sheet_name: str | None) -> Dataset:
        table = self._table(sheet)
        titles = list(self.places)
        if len(titles) < 3:
            raise table.fault(f"it has {len(titles)} column(s). Save two features and a label.")
        self._ask_about_the_header(table)
        first, second, label = self._columns(table, titles)
        self._ask_about_the_header(table, label)
        features, labels = [first, second], columns.Labels(table, label)
        values.check_comments(table, features)
        zeros, one = self._classes(table, labels)

        n_rows = len(table.rows)
        unused = labels.names.keys() - {*zeros, one}
        table = table.without({line for line, value in labels.by_line.items() if value in unused})
        table = values.as_numbers(table, features)
        if gaps := values.find_gaps(table, features, label, labels.names):
            self._ask_about_gaps(table, gaps, label)
            table = table.without(gaps)
            labels.leave_out(gaps)
            self._show_classes(labels, zeros, one)
        x = values.measurements(table, features, self._decimal(table, features))
        y = np.array([labels.by_line[line] == one for line in table.rows], dtype=np.int64)
        return Dataset(
            x,
            y,
            points=self._points(x, y),
            file=table.path.as_posix(),
            sheet=sheet_name,
            features=(titles[first], titles[second]),
            label=titles[label],
            classes=(labels.name(zeros[0]) if len(zeros) == 1 else _OTHERS, labels.name(one)),
            n_rows=n_rows,
            n_gaps=len(gaps),
            others=labels.counts(zeros) if len(zeros) > 1 else {},
            folder=self._folder,
        )

    def _offer(self, name: str, options: Mapping[Any, str], guess: object = None) -> Any:
        """Show a list. Returns what was chosen in it, or else the guess."""
        value = self._choice.get(name, guess)
        if name in COLUMNS:
            value = columns.title_for(value, self.places)
        return self._form.offer(name, options, value)

    def _table(self, sheet: Sheet) -> Table:
        """The table under the chosen header, or else under the reader's guess."""
        options = header.options(sheet)
        answer = self._offer("header", options)
        self._header_is_guessed = answer is None
        if answer:
            table = sheet.table(header=answer[0])
        else:
            table = sheet.table()
            guess = (option for option in options if option[0] == table.header)
            self._form.lists["header"].value = next(guess, None)
        titles = columns.titles_of(table)
        self.places = dict(zip(titles, table.places, strict=True))
        self._form.preview.value = page.preview(sheet, table, titles)
        self._form.shown.append(self._form.preview)
        return replace(table, titles=titles)

    def _ask_about_the_header(self, table: Table, label: int | None = None) -> None:
        if self._header_is_guessed and (question := header.question(table, label)):
            self._form.lists["header"].value = None  # so that either answer is a change
            raise table.fault(question)

    def _columns(self, table: Table, titles: list[str]) -> list[int]:
        """Where the two features and the label are."""
        options = {title: title for title in titles}
        label = self._offer("label", options, columns.guess_label(table, titles))
        for name, guess in zip(FEATURES, columns.guess_features(table, titles, label), strict=True):
            self._offer(name, options, guess)
        chosen = {name: self._form.lists[name].value for name in COLUMNS}
        if missing := [name for name, title in chosen.items() if title is None]:
            raise table.fault(f"choose {', '.join(missing)} from the lists.")
        if len(set(chosen.values())) < 3:
            raise table.fault("choose three different columns for the features and the label.")
        return [titles.index(title) for title in chosen.values()]

    def _classes(self, table: Table, labels: columns.Labels) -> tuple[list[str], str]:
        """The labels of class 0, and that of class 1."""
        names = dict(labels.names)
        self._form.tally.value = page.tally({"Labels": labels.counts(names)})
        self._form.shown.append(self._form.tally)
        if usual := values.usual_positive({*names}):
            names.setdefault(usual, usual)
        one = self._offer("class 1", names, usual)
        if one is None:
            raise table.fault("choose which label is class 1.")
        zeros = [value for value in names if value != one]
        if len(zeros) > 1:
            options = {value: names[value] for value in zeros} | {_OTHERS: _OTHERS}
            zero = self._offer("class 0", options)
            if zero is None:
                raise table.fault(f"the label has {len(names)} values. Choose which is class 0.")
            if zero != _OTHERS:
                zeros = [zero]
        self._show_classes(labels, zeros, one)
        return zeros, one

    def _show_classes(self, labels: columns.Labels, zeros: list[str], one: str) -> None:
        unused = [value for value in labels.names if value != one and value not in zeros]
        groups = {"Class 1": [one], "Class 0": zeros, "Left out": unused}
        self._form.tally.value = page.tally({name: labels.counts(g) for name, g in groups.items()})

    def _ask_about_gaps(self, table: Table, gaps: dict[int, int], label: int) -> None:
        """Go on only if the reader has agreed to do without these rows."""
        offer = f"leave out {counted(f'{len(gaps):,}', 'row')}"
        if not self._offer("gaps", {"leave out": offer}):
            raise values.gaps_fault(table, gaps, label, f"choose '{offer}' in the gaps list")

    def _decimal(self, table: Table, features: list[int]) -> str | None:
        """The decimal mark, where only the reader can say what it is."""
        if not (unsettled := values.unsettled_number(table, features)):
            return None
        line, column = unsettled
        cell = table.rows[line][column]
        uses = values.both_readings(cell)
        # With the number in it, an answer lapses if the file is saved again in another style.
        marks = {f"{cell}: {use}": mark for mark, use in uses.items()}
        if answer := self._offer("the mark", {option: option for option in marks}):
            return marks[answer]
        raise table.fault(f"{values.two_ways(table, line, column)} Choose which in the list.", line)

    def _points(self, x: Array, y: NDArray[np.int64]) -> dict[str, tuple[float, float]]:
        typed = self._choice.get("points") or typical_points(x, y).ravel().tolist()
        for box, value in zip(self._form.boxes, typed, strict=True):
            box.value = value
        self._form.shown += self._form.boxes
        return {name: (typed[2 * i], typed[2 * i + 1]) for i, name in enumerate("ABC")}
