"""A sweep: one run for each combination of the values in a YAML file, gathered into one table."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tarslib.batch.manifest import MANIFEST, Manifest, new_manifest
from tarslib.batch.notebooks import find_notebooks
from tarslib.batch.pages import INDEX, render
from tarslib.batch.parameters import as_text, read_yaml
from tarslib.batch.plan import Job, check_data_exists, plan
from tarslib.batch.results_folder import claim_folder, read_report, replace_file, save_manifest, save_text
from tarslib.batch.run import failures, run
from tarslib.core.checks import check_choice
from tarslib.data import save

TABLE = "sweep.csv"
_COLUMNS = ["run", "notebook", "status", "table", "model", "metric", "mean", "low", "high"]
_SECTIONS = {"notebooks": list, "preset": str, "parameters": dict, "grid": dict}
_EXAMPLE = "For example:\n  notebooks: [06]\n  parameters: {ratings_data: ml-100k}\n  grid: {seed: [0, 1, 2]}"


def sweep(path: Path, out: Path, n_at_once: int | None = None) -> list[str]:
    """Run the sweep, and return its failures. The table is updated after every run."""
    swept_names, runs = plan_sweep(path)
    all_jobs = [job for jobs in runs.values() for job in jobs]
    check_data_exists(all_jobs)
    files = [INDEX, MANIFEST, TABLE, *runs]
    inputs = [path] + [input_path for job in all_jobs for input_path in job.inputs]

    rows = []
    failed = []
    with claim_folder(out, files, inputs):
        save_manifest(out, new_manifest(files, sweep=read_yaml(path)))
        for run_name, jobs in runs.items():
            setting = _setting(jobs, swept_names)
            description = ", ".join(f"{name} = {as_text(value)}" for name, value in setting.items())
            print(f"{run_name} of {len(runs)}: {description}", flush=True)

            manifest = run(jobs, out / run_name, n_at_once)
            failed += [f"{run_name}/{failure}" for failure in failures(manifest)]
            rows += [{**setting, "run": run_name, **row} for row in _score_rows(out / run_name, manifest)]

            table = pd.DataFrame(rows, columns=[*setting, *_COLUMNS])
            replace_file(out / TABLE, partial(save, table))
            save_text(out / INDEX, render("sweep.html", table=table, n_runs=len(runs)))
    return failed


def plan_sweep(path: Path) -> tuple[list[str], dict[str, list[Job]]]:
    """The swept parameters, and the jobs of each run by its name. Every value is checked now."""
    sections = read_yaml(path)
    for key, content in sections.items():
        check_choice(f"key in {path}:", key, _SECTIONS)
        if not isinstance(content, _SECTIONS[key]):
            raise ValueError(f"`{key}` in {path} must be a {_SECTIONS[key].__name__}. {_EXAMPLE}")
    grid = sections.get("grid", {})
    fixed = sections.get("parameters", {})
    if not grid or not all(isinstance(values, list) and values for values in grid.values()):
        raise ValueError(f"{path} needs a `grid` with a list of values for each name. {_EXAMPLE}")
    for name in grid:
        if name in fixed:
            raise ValueError(f"{path} has {name} under both `parameters` and `grid`. Remove one of them.")

    notebooks = find_notebooks([str(name) for name in sections.get("notebooks", [])])
    combinations = list(itertools.product(*grid.values()))
    n_digits = len(str(len(combinations)))
    runs = {}
    for number, combination in enumerate(combinations, 1):
        written = fixed | dict(zip(grid, combination, strict=True))
        runs[f"run-{number:0{n_digits}}"] = plan(notebooks, sections.get("preset"), written)
    return list(grid), runs


def _setting(jobs: list[Job], swept_names: list[str]) -> dict[str, Any]:
    """One run's swept values, as cells of the table under their column names."""
    values = {name: value for job in jobs for name, value in job.values.items()}
    setting = {}
    for name in swept_names:
        # A parameter may have the name of one of the table's own columns, such as `metric`.
        column = f"{name}_parameter" if name in _COLUMNS else name
        value = values[name]
        setting[column] = as_text(value) if isinstance(value, list | dict) else value
    return setting


def _score_rows(folder: Path, manifest: Manifest) -> list[dict[str, Any]]:
    """A notebook with no scores still gets a row, so that no setting is missing from the table."""
    rows = []
    for entry in manifest["notebooks"]:
        labels = {"notebook": entry["name"], "status": entry["status"]}
        scores = read_report(folder / entry["name"]).get("scores")
        if entry["status"] == "done" and scores:
            rows += [labels | score for score in scores]
        else:
            rows.append(labels)
    return rows
