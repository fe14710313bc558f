"""One notebook through papermill, with this Python as its kernel."""

import contextlib
import logging
from pathlib import Path
from typing import Any

import nbformat
import papermill
import psutil
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

# Names are checked before a run and failures are reported after it, so papermill need not comment.
logging.getLogger("papermill").setLevel(logging.CRITICAL)


class ThisPython(AsyncKernelManager):
    """With no folder to search, Jupyter can only start the ipykernel of `sys.executable`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **kwargs)
        if zmq.has("curve"):  # recent kernels warn on the terminal when their traffic is not encrypted
            self.transport_encryption = "auto"
        # Servers often set another backend, which would leave the figures out of the notebook.
        self.kernel_spec.env["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # type: ignore[union-attr]


def execute(
    path: Path, parameters: dict[str, Any], show_bar: bool = False
) -> tuple[NotebookNode, str | None]:
    """The notebook as far as it ran, and what stopped it if it failed."""
    path = path.absolute()
    # papermill returns nothing from a failed run, so take hold of the notebook that it fills.
    live = [nbformat.read(path, as_version=4)]
    try:
        papermill.execute_notebook(
            str(path).replace("{", "{{").replace("}", "}}"),  # papermill formats its paths
            None,
            parameters,
            kernel_name="python3",
            language="python",
            kernel_manager_class=ThisPython,
            progress_bar=show_bar and {"desc": path.stem, "leave": False},
            # As in JupyterLab, a notebook can import the modules that lie beside it.
            extra_arguments=[
                f"--IPKernelApp.code_to_run=__import__('sys').path.append({str(path.parent)!r})",
                "--IPKernelApp.log_level=CRITICAL",  # a busy machine's kernels log errors as they shut down
            ],
            on_notebook_start=lambda notebook: live.append(notebook),
            store_widget_state=False,
            record_timing=False,
            coalesce_streams=True,
        )
    except papermill.PapermillExecutionError as error:
        return live[-1], _failure(live[-1], f"{error.ename}: {error.evalue}")
    except DeadKernelError:
        return live[-1], _failure(live[-1], "The kernel died, perhaps for lack of memory.")
    except RuntimeError as error:
        return live[-1], f"The kernel did not start: {error}"
    return live[-1], None


def kill_kernels() -> None:
    """Kernels lead process groups of their own, so Ctrl-C does not reach them or their workers."""
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if "ipykernel_launcher" in child.cmdline():
                for process in [child, *child.children(recursive=True)]:
                    process.kill()


def _failure(notebook: NotebookNode, cause: str) -> str:
    code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    started = [cell for cell in code if cell.metadata.get("papermill", {}).get("start_time")]
    if not started:
        return cause
    return f"cell [{len(started)}], `{started[-1].source.strip().splitlines()[0]}`: {cause}"
