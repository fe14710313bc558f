"""A run: notebooks in order, each leaving an executed copy, a page, and its tables and figures."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import nbformat
from tqdm import tqdm

from tarslib.batch.execute import execute, kill_kernels
from tarslib.batch.folder import INDEX, MANIFEST, claimed, write_manifest
from tarslib.batch.manifest import new_entry, new_manifest
from tarslib.batch.pages import write_index, write_notebook_page
from tarslib.batch.plan import Job

_REPORT_KEYS = {"data", "skipped", "findings", "scores"}


def run(jobs: list[Job], out: Path, n_at_once: int = 1) -> dict[str, Any]:
    """Run every job, whether or not another fails, and return the manifest."""
    files = [INDEX, MANIFEST, *(job.notebook.name + end for job in jobs for end in ("", ".ipynb", ".html"))]
    entries = [new_entry(job) for job in jobs]
    with claimed(out, files, [path for job in jobs for path in job.inputs]):
        manifest = new_manifest(files, notebooks=entries)
        _publish(out, manifest)
        if own := [entry["path"] for entry in entries if entry["path"]]:
            print(f"Using {', '.join(own)}.")
        # Threads wait on the kernels, which leaves this one free to write the pages.
        with ThreadPoolExecutor(n_at_once) as pool:
            waiting = {
                pool.submit(_run_one, job, out): entry for job, entry in zip(jobs, entries, strict=True)
            }
            try:
                for count, finished in enumerate(as_completed(waiting), 1):
                    entry = waiting[finished]
                    notebook, outcome = finished.result()
                    entry.update(outcome)
                    tqdm.write(f"[{count}/{len(jobs)}] {_describe(entry)}")
                    sys.stdout.flush()
                    write_notebook_page(out, notebook, entry, [job.notebook.name for job in jobs])
                    _publish(out, manifest)
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                while not all(future.done() for future in waiting):  # a kernel may be only starting
                    kill_kernels()
                    time.sleep(0.1)
                raise
    return manifest


def failures(manifest: dict[str, Any]) -> list[str]:
    """A line for each notebook that failed."""
    return [_describe(entry) for entry in manifest["notebooks"] if entry["status"] == "failed"]


def read_report(out: Path, name: str) -> dict[str, Any]:
    """What a notebook reported. A user's own notebook need not report anything."""
    try:
        report = json.loads((out / name / "report.json").read_bytes())
    except OSError, ValueError:
        return {}
    # The notebook may have written a file of its own under that name.
    return report if isinstance(report, dict) and report.keys() >= _REPORT_KEYS else {}


def _run_one(job: Job, out: Path) -> tuple[nbformat.NotebookNode, dict[str, Any]]:
    name, start = job.notebook.name, time.perf_counter()
    # The values injected into an executed copy would stand, unrecorded, unless they are replaced.
    values = job.parameters if job.notebook.is_executed_copy else job.values
    if "output_dir" in job.notebook.parameters:
        (out / name).mkdir()
        values = values | {"output_dir": str(out / name)}
    notebook, failure = execute(job.notebook.path, values, show_bar=sys.stderr.isatty())
    _lift_report(out / name)
    nbformat.write(notebook, out / f"{name}.ipynb")
    report = {} if failure else read_report(out, name)
    return notebook, {
        "status": "failed" if failure else "skipped" if report.get("skipped") else "done",
        "reason": failure or report.get("skipped"),
        "seconds": round(time.perf_counter() - start, 1),
        "data": report.get("data", {}),
        "findings": report.get("findings", []),
    }


def _lift_report(folder: Path) -> None:
    """A report sits in a sub-folder with the notebook's original name, which a renamed copy shares."""
    reports = [path.parent for path in sorted(folder.glob("*/report.json"))]
    for source in [each for each in reports if read_report(folder, each.name)][:1]:
        for path in list(source.iterdir()):
            if not (folder / path.name).exists():
                path.rename(folder / path.name)
        if not any(source.iterdir()):
            source.rmdir()


def _publish(out: Path, manifest: dict[str, Any]) -> None:
    write_manifest(out, manifest)
    write_index(out, manifest)


def _describe(entry: dict[str, Any]) -> str:
    line = f"{entry['name']}: {entry['status']} ({entry['seconds']:.0f} s)"
    return f"{line}\n    {entry['reason']}" if entry["reason"] else line
