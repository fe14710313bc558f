"""Running one notebook through papermill, with this Python as its kernel."""

import contextlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import psutil
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbconvert.filters import strip_ansi
from nbformat import NotebookNode
from papermill.engines import NBClientEngine
from papermill.execute import remove_error_markers
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

# Servers often set another backend, which would leave the figures out of the notebook.
_INLINE_FIGURES = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}


class Execution(NamedTuple):
    """A notebook with its outputs, as far as it ran."""

    notebook: NotebookNode
    stopped_at: NotebookNode | None = None  # the cell that ended it early
    failure: str | None = None  # the cause, and then the place


def execute(
    path: Path, parameters: dict[str, Any], *, variables: dict[str, str] | None = None, show_bar: bool = False
) -> Execution:
    """Run a notebook to its end or its first error. `variables` are added to the kernel's environment."""
    # These are the steps of papermill.execute_notebook, which returns nothing when a cell fails.
    path = path.absolute()
    notebook = remove_error_markers(load_notebook_node(str(path)))
    if parameters:
        notebook = parameterize_notebook(notebook, parameters, kernel_name="python3", language="python")
    try:
        # On Windows, papermill also selects the event loop that zmq needs.
        NBClientEngine.execute_notebook(
            notebook,
            "python3",
            kernel_manager_class=_kernel_manager_class(_INLINE_FIGURES | (variables or {})),
            progress_bar={"desc": path.stem, "leave": False} if show_bar else False,
            extra_arguments=[
                # As in JupyterLab, a notebook can import the modules in its own folder.
                f"--IPKernelApp.code_to_run=__import__('sys').path.append({str(path.parent)!r})",
                # On a busy machine, kernels log harmless errors as they shut down.
                "--IPKernelApp.log_level=CRITICAL",
            ],
            store_widget_state=False,
            record_timing=False,
            coalesce_streams=True,
        )
    except DeadKernelError:
        return _failed(notebook, "The kernel died, perhaps because the memory was full.")
    except RuntimeError as error:
        return Execution(notebook, failure=f"The kernel did not start: {error}")

    if not notebook.metadata.papermill["exception"]:
        return Execution(notebook)
    cell = _started_code_cells(notebook)[-1]
    errors = [output for output in cell.outputs if output.output_type == "error"]
    if not errors:
        return _failed(notebook, "A cell failed without an error message.")
    error_name = errors[-1].ename
    message = strip_ansi(errors[-1].evalue)
    if error_name == "SystemExit" and message in ("", "0"):
        return Execution(notebook, stopped_at=cell)
    return _failed(notebook, f"{error_name}: {message}" if message else error_name)


def _started_code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The code cells that the kernel was given."""
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    return [cell for cell in code_cells if cell.metadata.papermill["start_time"]]


def _failed(notebook: NotebookNode, cause: str) -> Execution:
    started = _started_code_cells(notebook)
    if not started:
        return Execution(notebook, failure=cause)
    first_line = started[-1].source.strip().splitlines()[0]
    place = f"This happened in cell [{len(started)}], which begins: {first_line}"
    return Execution(notebook, started[-1], f"{cause}\n{place}")


def _kernel_manager_class(variables: dict[str, str]) -> type[AsyncKernelManager]:
    class ThisPython(AsyncKernelManager):
        """With no folder of kernels to search, Jupyter can only start the one of `sys.executable`."""

        def __init__(self, **options: Any) -> None:
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
            if zmq.has("curve"):  # kernels warn on the terminal when their traffic is not encrypted
                self.transport_encryption = "auto"

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(env=os.environ | variables, **options)

    return ThisPython


def kill_kernels() -> None:
    """Kernels have their own process groups, so Ctrl-C does not reach them or their workers."""
    for child in psutil.Process().children():
        # A process may end at any moment, and Windows hides the command lines of its own helpers.
        with contextlib.suppress(psutil.Error):
            if "ipykernel_launcher" in child.cmdline():
                _kill_with_children(child)


def _kill_with_children(parent: psutil.Process) -> None:
    for process in [parent, *parent.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    """Save a notebook with the same bytes on every system."""
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
