"""Running a restored notebook to its end, past errors and endless loops."""

import json
import logging
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import matplotlib
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_output

from coursekit.classroom import KERNEL_DISK, KERNEL_MEMORY
from coursekit.classroom.autograde.confine import Sandbox
from coursekit.classroom.autograde.watch import MARK, Watch, allow_enough_open_files
from coursekit.classroom.cells import errors, grade_id, is_check, passed, shorten
from coursekit.classroom.execute import run

TIMED_OUT = "CellTimeoutError"
_SILENT = logging.Logger("kernels", logging.CRITICAL)  # what goes wrong is reported by student
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_ASK_FOR_REPORT = "__import__('sys').stdout.write(__import__('json').dumps(selfcheck.report()));"


class Runner:
    def __init__(
        self,
        timeout: int,
        scratch: Path,
        memory: int = KERNEL_MEMORY,
        private: Iterable[Path] = (),
        disk: int = KERNEL_DISK,
        unconfined: bool = False,
    ) -> None:
        self._sandbox = Sandbox([*private, scratch], unconfined)
        self._timeout, self._memory, self._disk = timeout, memory, disk
        self._stopped = False
        self._watches: set[Watch] = set()
        self._font_lists = _font_lists()
        allow_enough_open_files()

    def run(self, notebook: NotebookNode, folder: Path) -> list[str]:
        """Run every cell in `folder`, whose parent is the run's own too. Returns what went wrong.

        What the checks found, if they can say, is left in the metadata as `report`.
        """
        limit, began, place = 6 * self._timeout + 60, time.monotonic(), ""
        retries = _add_retries(notebook)
        notebook.cells.append(asking := new_code_cell(_ASK_FOR_REPORT))

        def starting(cell: NotebookNode, cell_index: int) -> None:
            nonlocal place
            check = retries.get(cell.id)
            if cell is not asking:
                place = place_of(check or cell)
            if check and not errors(check):
                cell.source = ""  # so it is not run
            if self._stopped or time.monotonic() - began > limit:
                raise TimeoutError

        home = folder.parent
        env, kernel = self._environment(home), self._sandbox.kernel(home)
        self._watches.add(watch := Watch(kernel, home, self._memory, self._disk))
        problems = []
        try:
            run(
                notebook,
                folder,
                _Client,
                env=env,
                km=kernel,
                log=_SILENT,
                allow_errors=True,
                timeout=self._timeout,
                interrupt_on_timeout=True,
                error_on_timeout={
                    "ename": TIMED_OUT,
                    "evalue": f"still running after {self._timeout} s",
                    "traceback": [],
                },
                startup_timeout=300,
                on_cell_start=starting,
                on_cell_executed=_show_any_error,
            )
        except DeadKernelError:
            cause = watch.exceeded or "killed the kernel"
            problems.append(f"Not graded from {place} on, which {cause}.")
        except TimeoutError:
            problems.append(f"Not graded from {place} on: it was still running after {limit} s.")
        finally:
            watch.end()
            self._watches.discard(watch)

        notebook.cells.pop()
        with suppress(ValueError):
            notebook.metadata.report = json.loads(
                "".join(o.get("text", "") for o in asking.outputs)
            )
        _settle_retries(notebook, retries)
        return problems

    def stop(self) -> None:
        """End every run now. Kernels do not hear the terminal's Ctrl+C."""
        self._stopped = True
        for watch in list(self._watches):
            watch.kill()

    def _environment(self, home: Path) -> dict[str, str]:
        # The watch should see a file pass the limit before the system refuses it.
        env = self._sandbox.prepare(home, largest_file=2 * self._disk * 10**6)
        env |= dict.fromkeys(_THREADS, "1")
        for font_list in self._font_lists:
            shutil.copy(font_list, home)
        return env | dict.fromkeys(("IPYTHONDIR", "MPLCONFIGDIR", MARK), str(home))


def _font_lists() -> list[Path]:
    """Matplotlib's list of the fonts, which each run would otherwise make anew."""
    cache = Path(matplotlib.get_cachedir())
    if not any(cache.glob("fontlist-*.json")):
        import_module("matplotlib.font_manager")  # which writes it
    return list(cache.glob("fontlist-*.json"))


class _Client(NotebookClient):
    """Holds only the two ends of a cell's text, so that an endless print fills no memory."""

    def output(self, outs: list[Any], msg: Any, display_id: str | None, cell_index: int) -> Any:
        added = super().output(outs, msg, display_id, cell_index)
        if added is not None:
            if added.output_type == "stream" and outs[1:] and outs[-2].get("name") == added.name:
                outs[-2].text += outs.pop().text
            shorten(outs[-1])
        return added


def place_of(cell: NotebookNode) -> str:
    if name := grade_id(cell):
        return f"the cell {name}"
    return f"the cell added near {cell.metadata.get('answers', 'the top')}"


def _show_any_error(cell: NotebookNode, cell_index: int, execute_reply: Any) -> None:
    """A timeout leaves no error among the outputs, and nor do tracebacks that are switched off."""
    reply = execute_reply["content"]
    if reply["status"] == "error" and reply["ename"] not in errors(cell):
        error = {"ename": reply["ename"], "evalue": reply["evalue"]}
        cell.outputs.append(new_output("error", traceback=[reply["ename"]], **error))


def _add_retries(notebook: NotebookNode) -> dict[str, NotebookNode]:
    """Repeat each check below any code added under it. Returns the checks by their repeats' ids."""
    retries, cells = {}, notebook.cells
    for check in [cell for cell in cells if is_check(cell)]:
        added = [c for c in cells[cells.index(check) :] if c.metadata.get("answers") == check.id]
        if any(cell.cell_type == "code" for cell in added):
            cells.insert(cells.index(added[-1]) + 1, retry := new_code_cell(check.source))
            retries[retry.id] = check
    return retries


def _settle_retries(notebook: NotebookNode, retries: dict[str, NotebookNode]) -> None:
    """A check that was tried again moves to that place, and counts if it passed there."""
    cells = notebook.cells
    for retry in [cell for cell in cells if cell.id in retries]:
        if retry.execution_count or errors(retry):
            cells.remove(check := retries[retry.id])
            if passed(retry):
                check.outputs, check.execution_count = retry.outputs, retry.execution_count
            cells.insert(cells.index(retry), check)
        cells.remove(retry)
