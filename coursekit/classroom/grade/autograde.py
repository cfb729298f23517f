"""Running restored notebooks, several at once, and reading the checks' points off them."""

import logging
import os
import time
from pathlib import Path
from typing import Any

from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_output

from coursekit.classroom.execute import run, this_python
from coursekit.classroom.grade.restore import grade_id, has_role

_SILENT = logging.Logger("kernels", logging.CRITICAL)  # what goes wrong is reported by student


class Runner:
    def __init__(self, timeout: int, scratch: Path) -> None:
        self._timeout, self._stopped = timeout, False
        self._kernels: set[Any] = set()
        threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
        self._env = os.environ | dict.fromkeys(threads, "1") | {"IPYTHONDIR": str(scratch)}
        self._env.pop("MPLBACKEND", None)  # the kernel's own puts plots in the notebook

    def run(self, notebook: NotebookNode, folder: Path) -> list[str]:
        """Run every cell, past errors and endless loops. Returns what went wrong."""
        from nbgrader.preprocessors import LimitOutput  # an extra

        limit, began, place = 6 * self._timeout + 60, time.monotonic(), ""
        retries = _add_retries(notebook)

        def starting(cell: NotebookNode, cell_index: int) -> None:
            nonlocal place
            check = retries.get(cell.id)
            place = _place(check or cell)
            if check and not _errors(check):
                cell.source = ""  # so it is not run
            if self._stopped or time.monotonic() - began > limit:
                raise TimeoutError

        def ended(cell: NotebookNode, cell_index: int, execute_reply: Any) -> None:
            if (reply := execute_reply["content"])["status"] != "error":
                return
            if reply["ename"] not in _errors(cell):  # a timeout, or tracebacks are switched off
                error = {"ename": reply["ename"], "evalue": reply["evalue"]}
                cell.outputs.append(new_output("error", traceback=[reply["ename"]], **error))

        self._kernels.add(kernel := this_python())
        problems = []
        try:
            run(
                notebook,
                folder,
                env=self._env,
                km=kernel,
                log=_SILENT,
                allow_errors=True,
                timeout=self._timeout,
                interrupt_on_timeout=True,
                error_on_timeout={"ename": "CellTimeoutError", "evalue": "", "traceback": []},
                startup_timeout=300,
                on_cell_start=starting,
                on_cell_executed=ended,
            )
        except DeadKernelError:
            problems.append(f"Not graded from {place} on, which killed the kernel.")
        except TimeoutError:
            problems.append(f"Not graded from {place} on: it was still running after {limit} s.")
        finally:
            self._kernels.discard(kernel)
        _settle_retries(notebook, retries)
        LimitOutput(max_lines=200).preprocess(notebook, {})
        for cell in notebook.cells:
            if "CellTimeoutError" in (errors := _errors(cell)):
                problems.append(f"After {self._timeout} s, {_place(cell)} timed out.")
            elif missing := errors.get("ModuleNotFoundError") or errors.get("FileNotFoundError"):
                problems.append(f"Something that {_place(cell)} needs is not here: {missing}.")
        return problems

    def stop(self) -> None:
        """End every run now. Kernels do not hear the terminal's Ctrl+C."""
        self._stopped = True
        for kernel in list(self._kernels):
            if process := getattr(kernel.provisioner, "process", None):
                process.kill()


def scores(notebook: NotebookNode) -> dict[str, float | None]:
    """A check's points unless it raised, 0 for a blank answer, and None if a person must mark."""
    found: dict[str, float | None] = {}
    for cell in (cell for cell in notebook.cells if has_role(cell, "grade")):
        if has_role(cell, "solution"):
            found[grade_id(cell)] = None if "answers" in cell.metadata else 0
        elif _errors(cell):
            found[grade_id(cell)] = 0
        else:
            found[grade_id(cell)] = cell.metadata.nbgrader.points if cell.execution_count else None
    return found


def _add_retries(notebook: NotebookNode) -> dict[str, NotebookNode]:
    """Repeat each check below any code added under it. Returns the checks by their repeats' ids."""
    retries, cells = {}, notebook.cells
    for check in [c for c in cells if has_role(c, "grade") and not has_role(c, "solution")]:
        added = [c for c in cells[cells.index(check) :] if c.metadata.get("answers") == check.id]
        if any(cell.cell_type == "code" for cell in added):
            cells.insert(cells.index(added[-1]) + 1, retry := new_code_cell(check.source))
            retries[retry.id] = check
    return retries


def _settle_retries(notebook: NotebookNode, retries: dict[str, NotebookNode]) -> None:
    """A check that passed only the second time moves to that place. The repeats go."""
    cells = notebook.cells
    for retry in [cell for cell in cells if cell.id in retries]:
        if retry.execution_count and not _errors(retry):
            cells.remove(check := retries[retry.id])
            check.outputs, check.execution_count = retry.outputs, retry.execution_count
            cells.insert(cells.index(retry), check)
        cells.remove(retry)


def _errors(cell: NotebookNode) -> dict[str, str]:
    return {out.ename: out.evalue for out in cell.get("outputs", []) if out.output_type == "error"}


def _place(cell: NotebookNode) -> str:
    if name := grade_id(cell):
        return f"the cell {name}"
    return f"the cell added near {cell.metadata.get('answers', 'the top')}"
