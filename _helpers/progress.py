"""A progress bar for terminals and notebooks alike."""

from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display
from tqdm import tqdm


def progress_bar(*args: Any, **options: Any) -> tqdm:
    """A tqdm bar that appears only if the work is slow, and leaves no trace when it ends."""
    where = {"file": _CellLine()} if hasattr(get_ipython(), "kernel") else {"disable": None}
    return tqdm(*args, **{"delay": 1, "leave": False, "mininterval": 0.25, **where, **options})


class _CellLine:
    """A stream that shows its latest line in the running notebook cell."""

    encoding = "utf-8"  # or tqdm would draw the bar in #s
    handle: Any = None

    def write(self, text: str) -> None:
        self.handle = self.handle or display({}, raw=True, display_id=True)
        self.handle.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)
