"""What a run will do. Every name and value is checked here, before anything runs."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from tarslib.batch.notebooks import Notebook, bundled_notebooks
from tarslib.batch.parameters import convert, read_yaml
from tarslib.core.checks import check_choice
from tarslib.data.bundled import bundled_folder
from tarslib.data.loading import NAMES, load

DATA_PARAMETERS = ("ratings_data", "text_data", "baskets_data")
# The results folder uses these names for its own page and folder.
_RESERVED_NAMES = ("index", "earlier")


class Job(NamedTuple):
    """A notebook, and the values that replace its defaults."""

    notebook: Notebook
    values: dict[str, Any]

    @property
    def defaults(self) -> dict[str, Any]:
        """The notebook's own values, without `output_dir`, which the run sets."""
        declared = self.notebook.parameters
        return {name: parameter.default for name, parameter in declared.items() if name != "output_dir"}

    @property
    def parameters(self) -> dict[str, Any]:
        """Every value that the notebook will have."""
        return self.defaults | self.values

    @property
    def inputs(self) -> list[Path]:
        """The notebook, and the files and folders that its values name."""
        return [self.notebook.path, *_existing_paths(self.parameters)]


def plan(notebooks: list[Notebook], preset: str | None, written: dict[str, Any]) -> list[Job]:
    """A job for each notebook. The `written` values are still text, and they override the preset."""
    _check_notebook_names(notebooks)
    _check_parameter_names("parameter", written, notebooks)
    if preset:
        preset_values = read_yaml(_find_preset(preset))
        # A preset serves all notebooks, so it may name parameters that the chosen ones lack.
        all_notebooks = notebooks + [Notebook(path) for path in bundled_notebooks()]
        _check_parameter_names(f"parameter in the preset {preset}:", preset_values, all_notebooks)
        written = preset_values | written

    jobs = []
    for notebook in notebooks:
        values = {
            name: convert(name, written[name], parameter.kind)
            for name, parameter in notebook.parameters.items()
            if name in written
        }
        jobs.append(Job(notebook, values))
    return jobs


def check_data_exists(jobs: list[Job]) -> None:
    """Refuse a misspelt data set, which would otherwise fail every notebook in turn."""
    for job in jobs:
        for name in DATA_PARAMETERS:
            source = job.values.get(name)
            if isinstance(source, str) and source not in NAMES and not _existing_paths(source):
                load(source)  # raises, and suggests the nearest name


def _find_preset(name: str) -> Path:
    """A YAML file by its path, or by its name in the user's `parameters` folder or in tarslib's."""
    if name.endswith((".yaml", ".yml")):
        return Path(name).expanduser()
    bundled = sorted(bundled_folder("notebooks").glob("parameters/*.yaml"))
    local = sorted(Path().glob("parameters/*.yaml"))
    presets = {path.stem: path for path in bundled + local}
    check_choice("preset", name, presets)
    return presets[name]


def _existing_paths(value: Any) -> list[Path]:
    """The files and folders that a value names, at any depth."""
    if isinstance(value, dict):
        return _existing_paths(list(value.values()))
    if isinstance(value, list):
        return [path for item in value for path in _existing_paths(item)]
    if not isinstance(value, str) or not value:
        return []
    path = Path(os.path.expanduser(value))  # noqa: PTH111 (pathlib raises on text such as "~5")
    return [path] if path.exists() else []


def _check_notebook_names(notebooks: list[Notebook]) -> None:
    if not notebooks:
        raise ValueError("There are no notebooks to run.")
    taken = set(_RESERVED_NAMES)
    for notebook in notebooks:
        name = notebook.name.lower()  # Windows and macOS ignore case in file names
        if name in taken:
            raise ValueError(f"The results of {notebook.path} would replace others of that name. Rename it.")
        taken.add(name)


def _check_parameter_names(description: str, written: dict[str, Any], notebooks: list[Notebook]) -> None:
    if "output_dir" in written:
        raise ValueError("The run sets output_dir itself. Choose the folder with --out.")
    declared = {name for notebook in notebooks for name in notebook.parameters}
    choices = sorted(declared - {"output_dir"})
    for name in written:
        check_choice(description, name, choices)
