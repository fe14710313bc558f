"""What a run will do. Every name and value is checked here, before anything runs."""

import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from tarslib.batch.notebooks import Notebook, bundled_notebooks, find_preset
from tarslib.batch.values import convert, read_mapping
from tarslib.core.checks import check_choice
from tarslib.data.loading import NAMES, load


class Job(NamedTuple):
    """A notebook, and the values that replace its defaults."""

    notebook: Notebook
    values: dict[str, Any]

    @property
    def parameters(self) -> dict[str, Any]:
        """Every value that the notebook will have, but for the folder that the run assigns it."""
        declared = self.notebook.parameters
        return {name: declared[name].default for name in declared if name != "output_dir"} | self.values

    @property
    def inputs(self) -> list[Path]:
        """The notebook, and the files and folders that its values name."""
        return [self.notebook.path, *_paths_in(self.parameters)]


def plan(notebooks: list[Notebook], preset: str | None, written: dict[str, Any]) -> list[Job]:
    """A job for each notebook. `written` values, still text, go over the preset's."""
    _check_notebook_names(notebooks)
    _check_parameter_names("parameter", written, notebooks)
    if preset:
        shared = read_mapping(find_preset(preset))
        # A preset serves all notebooks, so it may name parameters that the chosen ones lack.
        everyone = [*notebooks, *map(Notebook, bundled_notebooks())]
        _check_parameter_names(f"parameter in the preset {preset}:", shared, everyone)
        written = shared | written
    return [job_for(notebook, written) for notebook in notebooks]


def job_for(notebook: Notebook, written: dict[str, Any]) -> Job:
    """The values that this notebook declares, each in its declared type."""
    kinds = {name: parameter.kind for name, parameter in notebook.parameters.items() if name in written}
    return Job(notebook, {name: convert(name, written[name], kind) for name, kind in kinds.items()})


def check_data_exists(jobs: list[Job]) -> None:
    """A misspelt data set would otherwise fail every notebook in turn."""
    for job in jobs:
        for source in (job.values[name] for name in ("ratings_data", "text_data") if name in job.values):
            if isinstance(source, str) and source not in NAMES and not _paths_in(source):
                load(source)  # raises, with the nearest name


def _paths_in(value: Any) -> list[Path]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [path for part in parts for path in _paths_in(part)]
    path = os.path.expanduser(value) if isinstance(value, str) else ""  # noqa: PTH111
    return [Path(path)] if os.path.exists(path) else []  # noqa: PTH110 - Path raises on text that is no path


def _check_notebook_names(notebooks: list[Notebook]) -> None:
    if not notebooks:
        raise ValueError("There are no notebooks to run.")
    taken = Counter(name.lower() for name in ["index", "earlier", *(notebook.name for notebook in notebooks)])
    if clashing := [notebook for notebook in notebooks if taken[notebook.name.lower()] > 1]:
        raise ValueError(f"The results of {clashing[-1].path} would replace others of that name. Rename it.")


def _check_parameter_names(what: str, written: dict[str, Any], notebooks: list[Notebook]) -> None:
    if "output_dir" in written:
        raise ValueError("The run sets output_dir itself. Choose the folder with --out.")
    declared = sorted({name for notebook in notebooks for name in notebook.parameters} - {"output_dir"})
    for name in written:
        check_choice(what, name, declared)
