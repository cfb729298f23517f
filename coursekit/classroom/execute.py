"""Reading a notebook, and running it from a fresh kernel of this Python."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from coursekit.classroom import UserError

_WIDGET = "application/vnd.jupyter.widget-view+json"


def read_notebook(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
        nbformat.validate(notebook, relax_add_props=True)
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError) as error:
        raise UserError(f"{path.name} is not a readable notebook: {error!s:.80}") from None
    return notebook


def plain(text: str) -> str:
    """Text without its terminal colours."""
    return re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text)


def execute(
    path: Path,
    timeout: int,
    allow_errors: bool = False,
    on_cell: Callable[[], object] = lambda: None,
) -> NotebookNode:
    """The notebook with new outputs, run in its own folder. The file is left as it was."""
    notebook, running = read_notebook(path), [0]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None

    def starting(cell: NotebookNode, cell_index: int) -> None:
        running[0] = cell_index
        on_cell()

    # With no folders to search, the only kernel is this interpreter's.
    kernels = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        km=kernels,
        timeout=timeout,
        allow_errors=allow_errors,
        record_timing=False,
        store_widget_state=False,
        shutdown_kernel="immediate",
        on_cell_start=starting,
    )
    try:
        client.execute(cwd=str(path.parent), stderr=subprocess.DEVNULL, cleanup_kc=True)
    except CellExecutionError as error:
        why = plain(error.evalue)
        if error.ename == "NotImplementedError":
            why = why or "an exercise in or above this cell still has its `raise` line."
        cause = (
            f"failed.\n  {error.ename}: {why}\n"
            "Correct it, or hand it in as it is with --allow-errors."
        )
    except CellTimeoutError:
        cause = f"was still running after {timeout} s. If it is only slow, raise --timeout."
    except DeadKernelError:
        cause = "killed the kernel. Did it run out of memory?"
    else:
        _drop_live_outputs(notebook)
        return notebook
    opening = notebook.cells[running[0]].source.strip().splitlines()[0]
    raise UserError(f"{path.name}, cell {running[0] + 1} (`{opening:.60}`), {cause}")


def _drop_live_outputs(notebook: NotebookNode) -> None:
    """Remove what means nothing without the kernel: widget models, and spent progress bars."""
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            # A widget's plain text is its constructor call, unless it was given something better.
            if data.pop(_WIDGET, None) and re.match(r"\w+\(", data.get("text/plain", "")):
                del data["text/plain"]
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("data") != {}]
