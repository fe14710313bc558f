"""A run: each notebook leaves an executed copy, a page, and a folder of tables and figures."""

import sys
import textwrap
import time
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from tarslib.batch.execute import Execution, execute, kill_kernels, write_notebook
from tarslib.batch.manifest import MANIFEST, Entry, Manifest, new_entry, new_manifest
from tarslib.batch.pages import INDEX, NotebookPages
from tarslib.batch.plan import Job
from tarslib.batch.results_folder import claim_folder, collect_report, save_index, save_manifest, save_text
from tarslib.batch.schedule import default_n_at_once, next_job, thread_limits

_POLL_SECONDS = 0.2


class _Finished(NamedTuple):
    name: str
    execution: Execution
    outcome: dict[str, Any]  # the fields that change in the notebook's entry


def run(jobs: list[Job], out: Path, n_at_once: int | None = None) -> Manifest:
    """Run every job, even if another fails, and return the manifest."""
    n_at_once = min(n_at_once or default_n_at_once(jobs), len(jobs))
    entries = {job.notebook.name: new_entry(job) for job in jobs}
    files = [INDEX, MANIFEST]
    for name in entries:
        files += [name, f"{name}.ipynb", f"{name}.html"]
    inputs = [path for job in jobs for path in job.inputs]
    pages = NotebookPages(list(entries))

    with claim_folder(out, files, inputs):
        manifest = new_manifest(files, jobs=n_at_once, notebooks=list(entries.values()))
        save_manifest(out, manifest)
        save_index(out, manifest)
        _announce(jobs, n_at_once)
        with closing(_run_all(jobs, out, n_at_once)) as finished:
            for count, (name, execution, outcome) in enumerate(finished, 1):
                entry = entries[name]
                entry.update(outcome)
                save_manifest(out, manifest)
                save_text(out / f"{name}.html", pages.page(execution.notebook, execution.stopped_at, entry))
                save_index(out, manifest)
                tqdm.write(f"[{count}/{len(jobs)}] {_describe(entry)}")  # above the progress bars
                sys.stdout.flush()
    return manifest


def failures(manifest: Manifest) -> list[str]:
    """A description of each notebook that failed."""
    return [_describe(entry) for entry in manifest["notebooks"] if entry["status"] == "failed"]


def _run_all(jobs: list[Job], out: Path, n_at_once: int) -> Generator[_Finished]:
    """Yield each job as it ends. Threads wait for the kernels, so the caller is free to write pages."""
    variables = thread_limits(n_at_once)
    waiting = list(jobs)
    running: dict[Future[_Finished], Job] = {}
    with ThreadPoolExecutor(n_at_once) as pool:
        try:
            while waiting or running:
                ended = [future for future in running if future.done()]
                for future in ended:
                    del running[future]
                while waiting and len(running) < n_at_once:
                    job = next_job(waiting, list(running.values()))
                    waiting.remove(job)
                    running[pool.submit(_run_one, job, out, variables)] = job
                for future in ended:
                    yield future.result()
                # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
                wait(running, _POLL_SECONDS, FIRST_COMPLETED)
        finally:
            # After an interruption, a kernel may still be starting, so one attempt is not enough.
            while not all(future.done() for future in running):
                kill_kernels()
                wait(running, _POLL_SECONDS)


def _run_one(job: Job, out: Path, variables: dict[str, str]) -> _Finished:
    start = time.perf_counter()
    name = job.notebook.name
    # An executed copy still holds the values of its first run, so all of them must be replaced.
    values = job.parameters if job.notebook.is_executed_copy else job.values
    if "output_dir" in job.notebook.parameters:
        (out / name).mkdir()
        values = values | {"output_dir": (out / name).as_posix()}
    execution = execute(job.notebook.path, values, variables=variables, show_bar=sys.stderr.isatty())
    report = collect_report(out / name)

    outcome: dict[str, Any] = {"data": report.get("data", {}), "findings": report.get("findings", [])}
    if execution.stopped_at and report.get("skipped"):
        outcome.update(status="skipped", reason=report["skipped"])
        # The exception only served to stop the notebook.
        outputs = execution.stopped_at.outputs
        execution.stopped_at.outputs = [output for output in outputs if output.output_type != "error"]
    elif execution.failure:
        outcome.update(status="failed", reason=execution.failure, data={}, findings=[])
    else:
        outcome.update(status="done")
    write_notebook(execution.notebook, out / f"{name}.ipynb")
    outcome["seconds"] = round(time.perf_counter() - start, 1)
    return _Finished(name, execution, outcome)


def _announce(jobs: list[Job], n_at_once: int) -> None:
    users_notebooks = [str(job.notebook.path) for job in jobs if not job.notebook.is_bundled]
    if users_notebooks:
        print(f"Using {', '.join(users_notebooks)}.", flush=True)
    if n_at_once > 1:
        print(f"Running {len(jobs)} notebooks, {n_at_once} at a time.", flush=True)


def _describe(entry: Entry) -> str:
    summary = f"{entry['name']}: {entry['status']} ({entry['seconds']:.0f} s)"
    if not entry["reason"]:
        return summary
    return summary + "\n" + textwrap.indent(str(entry["reason"]), "    ")
