"""Reading a notebook, and running it from a fresh kernel of this Python."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbclient.output_widget import OutputWidget
from nbformat import NotebookNode
from nbformat.v4 import new_output

from coursekit.classroom import UserError

WIDGET = "application/vnd.jupyter.widget-view+json"
_STATE = "application/vnd.jupyter.widget-state+json"
# Whichever backend %matplotlib names, plots become pictures: a window would wait to be closed.
_INLINE_PLOTS = (
    "get_ipython().enable_matplotlib = "
    "lambda gui=None, enable=get_ipython().enable_matplotlib: enable('inline')"
)


class _OutputWidget(OutputWidget):
    """nbclient's, but it sends nothing back to the kernel, which is busy with the cell.

    nbclient has no option for that. test_many_interacts_do_not_hang fails if this stops working.
    """

    def sync_state(self) -> None:
        pass


def read_notebook(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
        nbformat.validate(notebook, relax_add_props=True)
    except Exception as error:  # nbformat raises many kinds, even AssertionError
        raise UserError(f"{path.name} is not a readable notebook: {error!s:.80}") from None
    return notebook


def plain(text: str) -> str:
    """Text without its terminal colours."""
    return re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text)


def this_python(**options: Any) -> AsyncKernelManager:
    """With no folders to search, the only kernel is this interpreter's."""
    return AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def run(
    notebook: NotebookNode,
    folder: Path,
    client: Callable[..., NotebookClient] = NotebookClient,
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> None:
    """Give the notebook new outputs, which need no kernel. nbclient's exceptions pass through."""
    notebook.metadata.pop("widgets", None)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in cells:
        cell.outputs, cell.execution_count = [], None
    defaults = {
        "km": this_python(),
        "record_timing": False,
        "shutdown_kernel": "immediate",
        "extra_arguments": [f"--IPKernelApp.exec_lines={_INLINE_PLOTS}"],
    }
    ensure_event_loop(prefer_selector_loop=True)  # on Windows, zmq cannot use the default loop
    runner = client(notebook, **defaults | options)
    runner.widget_registry["@jupyter-widgets/output"] = {"OutputModel": _OutputWidget}
    try:
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        runner.execute(cwd=str(folder), env=dict(env or os.environ), cleanup_kc=True, **silent)
    finally:
        runner.set_widgets_metadata()
        models = notebook.metadata.pop("widgets", {}).get(_STATE, {}).get("state", {})
        for cell in cells:
            cell.outputs = list(_still(cell.outputs, models))


def execute(
    path: Path,
    timeout: int,
    allow_errors: bool = False,
    on_cell: Callable[[], object] = lambda: None,
    if_slow: str = "If it is only slow, raise --timeout.",
) -> NotebookNode:
    """The notebook with new outputs, run in its own folder. The file is left as it was."""
    notebook, running = read_notebook(path), [0]

    def starting(cell: NotebookNode, cell_index: int) -> None:
        running[0] = cell_index
        on_cell()

    try:
        run(
            notebook,
            path.parent,
            timeout=timeout,
            allow_errors=allow_errors,
            on_cell_start=starting,
        )
        return notebook
    except CellExecutionError as error:
        why = plain(error.evalue)
        if error.ename == "NotImplementedError":
            why = why or "an exercise in or above this cell still has its `raise` line."
        cause = (
            f"failed.\n  {error.ename}: {why}\n"
            "Correct it, or hand it in as it is with --allow-errors."
        )
    except CellTimeoutError:
        cause = f"was still running after {timeout} s. {if_slow}"
    except DeadKernelError:
        cause = "killed the kernel. Did it run out of memory?"
    opening = notebook.cells[running[0]].source.strip().splitlines()[0]
    raise UserError(f"{path.name}, cell {running[0] + 1} (`{opening:.60}`), {cause}")


def _still(outputs: list[NotebookNode], models: dict[str, Any]) -> Iterator[NotebookNode]:
    """The outputs, with what each widget last showed in its place."""
    for output in outputs:
        data = output.get("data", {})
        view = data.pop(WIDGET, None)
        if view and data.keys() <= {"text/plain"}:  # it brought no picture of its own
            yield from _shown_by(view["model_id"], models)
        elif output.get("data") != {}:  # which is a spent progress bar
            yield output


def _shown_by(model_id: str, models: dict[str, Any]) -> Iterator[NotebookNode]:
    models = dict(models)  # without this one, in case it holds itself
    model = models.pop(model_id.removeprefix("IPY_MODEL_"), {})
    state = model.get("state", {})
    for child in state.get("children", []):
        yield from _shown_by(child, models)
    yield from _still([nbformat.from_dict(output) for output in state.get("outputs", [])], models)
    if state.keys() & {"outputs", "children", "bar_style"}:
        return
    value = state.get("value", "")
    if isinstance(state.get("index"), int):  # a choice from a list
        # The labels are only in this private field of the widget's state; test_handin.py reads one.
        value = state["_options_labels"][state["index"]]
    data: dict[str, Any] = {
        "text/plain": " = ".join(filter(None, [state.get("description"), str(value)]))
    }
    if model.get("model_name") == "ImageModel" and "buffers" in model:
        data = {"image/png": model["buffers"][0]["data"]}
    elif model.get("model_name") in ("HTMLModel", "HTMLMathModel"):
        data = {"text/html": value}
    elif state.get("_model_module") != "@jupyter-widgets/controls":
        data = {WIDGET: {"model_id": model_id}}  # the paper reports it
    yield new_output("display_data", data)
