"""A sweep: one run for each combination of values in a YAML file, gathered into one table."""

import itertools
from pathlib import Path
from typing import Any

import pandas as pd

import tarslib as tl
from tarslib.batch.folder import INDEX, MANIFEST, claimed, write_manifest
from tarslib.batch.manifest import new_manifest
from tarslib.batch.notebooks import find_notebooks
from tarslib.batch.pages import write_page
from tarslib.batch.plan import Job, check_data_exists, plan
from tarslib.batch.run import failures, read_report, run
from tarslib.batch.values import as_text, read_mapping
from tarslib.core.checks import check_choice

TABLE = "sweep.csv"
_COLUMNS = ["run", "notebook", "status", "table", "model", "metric", "mean", "low", "high"]
_SECTIONS = {"notebooks": list, "preset": str, "parameters": dict, "grid": dict}
_EXAMPLE = "For example:\n  notebooks: [06]\n  parameters: {ratings_data: ml-100k}\n  grid: {seed: [0, 1, 2]}"


def sweep(path: Path, out: Path) -> list[str]:
    """Run the sweep, and return its failures. The table is brought up to date after every run."""
    swept, plans = _plan_sweep(path)
    check_data_exists([job for jobs in plans for job in jobs])
    names = [f"run-{number:0{len(str(len(plans)))}}" for number in range(1, len(plans) + 1)]
    files = [INDEX, MANIFEST, TABLE, *names]
    # A parameter may be called `metric`, as one of the table's own columns is.
    columns = {name: f"{name}_parameter" if name in _COLUMNS else name for name in swept}
    rows: list[dict[str, Any]] = []
    failed: list[str] = []
    with claimed(out, files, [path, *(own for jobs in plans for job in jobs for own in job.inputs)]):
        manifest = new_manifest(files, sweep=read_mapping(path))
        write_manifest(out, manifest)
        for name, jobs in zip(names, plans, strict=True):
            values = {key: value for job in jobs for key, value in job.values.items()}
            setting = {column: as_text(values[key]) for key, column in columns.items()}
            print(f"{name} of {len(plans)}: {', '.join(map(' = '.join, setting.items()))}", flush=True)
            finished = run(jobs, out / name)
            failed += [f"{name}/{line}" for line in failures(finished)]
            cells = {column: _cell(values[key]) for key, column in columns.items()}
            rows += [cells | {"run": name} | row for row in _scores(out / name, finished)]
            table = pd.DataFrame(rows, columns=[*columns.values(), *_COLUMNS])
            tl.save(table, out / TABLE)
            write_page(out / INDEX, "sweep.html", table=table, n_runs=len(plans))
    return failed


def _plan_sweep(path: Path) -> tuple[list[str], list[list[Job]]]:
    """The swept names, and the jobs of every run: a bad last value must not wait for hours to be found."""
    spec = read_mapping(path)
    for key, content in spec.items():
        check_choice(f"key in {path}:", key, _SECTIONS)
        if not isinstance(content, _SECTIONS[key]):
            raise ValueError(f"`{key}` in {path} must be a {_SECTIONS[key].__name__}. {_EXAMPLE}")
    grid, fixed = spec.get("grid"), spec.get("parameters", {})
    if not grid or not all(isinstance(values, list) and values for values in grid.values()):
        raise ValueError(f"{path} needs a `grid` with a list of values for each name. {_EXAMPLE}")
    if both := sorted(grid.keys() & fixed.keys()):
        raise ValueError(f"{path} has {both[0]} under both `parameters` and `grid`.")
    notebooks = find_notebooks([str(name) for name in spec.get("notebooks", [])])
    settings = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    return list(grid), [plan(notebooks, spec.get("preset"), fixed | setting) for setting in settings]


def _scores(out: Path, manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """A notebook with no score still gets a row, so that no setting drops out of the table unnoticed."""
    rows = []
    for entry in manifest["notebooks"]:
        scores = read_report(out, entry["name"]).get("scores") if entry["status"] == "done" else None
        rows += [{"notebook": entry["name"], "status": entry["status"], **row} for row in scores or [{}]]
    return rows


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, list | dict) else value
