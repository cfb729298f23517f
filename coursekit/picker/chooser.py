"""The picker itself: it keeps the choice, and keeps the form and the data in step with it."""

import json
import threading
from pathlib import Path
from typing import ClassVar

from coursekit._data.sheet import Sheet, cut
from coursekit._data.source import Source
from coursekit._display.live import Live
from coursekit.picker import memory, page, stale
from coursekit.picker.dataset import Dataset, NoData
from coursekit.picker.form import COLUMNS, FEATURES, Form
from coursekit.picker.questions import Questions
from coursekit.picker.uploads import Uploader

# The choices that a new value in a list makes void.
_OF_A_TABLE = ["header", *COLUMNS, "class 1", "class 0", "gaps", "the mark", "points"]
_VOID = {
    "file": ["sheet", *_OF_A_TABLE, "failure"],
    "sheet": _OF_A_TABLE,
    "header": ["gaps"],
    "feature 1": ["gaps", "points"],
    "feature 2": ["gaps", "points"],
    "label": ["gaps", "class 1", "class 0"],
    "the mark": ["points"],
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
        self._folder, self._choice = folder, memory.recall(folder)
        self._lock = threading.RLock()  # a kernel may handle clicks while it runs a cell
        self._filling = False  # while it is, a change in a list is not a person's
        self._unsaved = ""  # why the choice could not be stored
        self._source: tuple[object, Source] | None = None  # the last file read, after its version
        self._sheets: dict[str | None, Sheet] = {}  # its cells, by the name of the sheet
        self._seen: object = None  # the choice and the version that gave the outcome
        self._outcome: Dataset | str = ""  # the data, or why there is none

        self.uploader = Uploader(
            folder / memory.UPLOADS,
            saved=lambda path: self._choose("file", path.relative_to(folder).as_posix()),
            failed=lambda cause: self._choose("file", None, failure=cause),
            then="run all the cells, and pick it from the list",
        )
        self.form = form = Form(self.uploader.box)
        self._box, self._questions = form.box, Questions(form, self._choice, folder)
        for name, menu in form.lists.items():
            menu.observe(lambda change, name=name: self._choose(name, change.new), "value")
        for box in form.boxes:
            box.observe(lambda _: self._choose("points", [b.value for b in form.boxes]), "value")

    def read(self) -> Dataset:
        """The chosen points. If there are none, a NoData error gives the cause."""
        with self._lock:
            self._refresh()
            if isinstance(self._outcome, str):
                raise NoData(self._outcome)
            return self._outcome

    def _still(self) -> dict[str, str]:
        text = "(Run the cells in Jupyter for the lists and the upload button.)"
        return {"text/plain": text, "text/markdown": f"*{text}*"}

    def _choose(self, name: str, value: object, **more: str) -> None:
        with self._lock:
            if self._filling:
                return
            void = _VOID.get(name, [])
            kept = {key: old for key, old in self._choice.items() if key not in void}
            self._choice = kept | self._carried_over(name) | {name: value, **more}
            try:
                memory.remember(self._folder, self._choice)
                self._unsaved = ""
            except OSError as error:
                self._unsaved = f"A restart will forget this choice: {error.strerror}."
            self._refresh()

    def _carried_over(self, changed: str) -> memory.Choice:
        """The columns that must stay as they are, though a change in this list would move them."""
        if changed == "label":  # the features may only have been guessed, from the old label
            menus = {name: self.form.lists[name] for name in FEATURES}
            return {name: m.value for name, m in menus.items() if m in self.form.shown and m.value}
        if changed == "header":  # the columns are about to be renamed, so hold them by place
            titles = {name: str(self._choice.get(name)) for name in COLUMNS}
            places = self._questions.places
            return {name: places[title] for name, title in titles.items() if title in places}
        return {}

    def _refresh(self) -> None:
        """Make the lists, the outcome and the status agree with the choice and with the disk."""
        with self._lock:
            self._filling = True
            try:
                files = memory.files(self._folder)
                file = self.form.offer(
                    "file", {name: name for name in files}, self._choice.get("file")
                )
                version = (file, files.get(file))
                seen = (json.dumps(self._choice), version)
                if seen != self._seen or isinstance(self._outcome, str):  # a fault may pass
                    self._reload(file, version)
                    self._seen = seen
                self.form.status.value = page.status(self._outcome, self._unsaved)
            finally:
                self._filling = False

    def _reload(self, file: str | None, version: object) -> None:
        if isinstance(self._outcome, Dataset):
            self._outcome.withdraw()
        self.form.status.value, self._outcome = "Reading...", "Reading was interrupted. Try again."
        self.form.shown = [self.form.lists["file"]]
        self._questions = Questions(self.form, self._choice, self._folder)
        identity = ""
        try:
            if file is None:
                raise NoData(self._why_no_file())
            if self._source is None or self._source[0] != version:
                self._source, self._sheets = (version, Source(self._folder / file)), {}
            name = self._questions.sheet(self._source[1])
            if name not in self._sheets:
                self._sheets[name] = cut(self._source[1], name)
            self._outcome = self._questions.dataset(self._sheets[name], name)
            identity = self._outcome.identity
        except ValueError as error:
            self._outcome = str(error)
        self.form.style.value = stale.hide_all_but(self._folder, identity)
        self.form.hide_the_rest()

    def _why_no_file(self) -> str:
        if failure := self._choice.get("failure"):
            return failure
        if gone := self._choice.get("file"):
            return f"{gone} is not in {self._folder}. Choose a file."
        return "Choose a file."
