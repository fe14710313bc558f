"""The manifest: what a run records about itself, and how the run is repeated from that record."""

import hashlib
import json
import os
import platform
import re
import shlex
import sys
from datetime import UTC, datetime
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

from tarslib.batch.notebooks import Notebook, bundled_notebooks
from tarslib.batch.plan import Job, plan
from tarslib.data.bundled import bundled_folder

type Manifest = dict[str, Any]
type Entry = dict[str, Any]  # one notebook's part of a manifest

MANIFEST = "manifest.json"
FORMAT = 2  # a manifest with no "format" has format 1

# Parameters that tarslib's notebooks gained after format 1, with the values that do what they did then.
_VALUES_IN_FORMAT_1: dict[str, Any] = {
    "protocol": "paper",
    "thorough": True,
    "tuned_file": "",
    "where": {},
    "anonymous": "",
    "keep_columns": [],
}


def new_manifest(files: list[str], **content: Any) -> Manifest:
    """`content`, with the time, the files that belong to the run, and the environment that it runs in."""
    packages = {str(package.name).lower(): package.version for package in distributions()}
    return {
        "format": FORMAT,
        "tarslib": version("tarslib"),
        "started": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        **content,
        "files": files,
        "working_directory": Path.cwd().as_posix(),
        "settings": {name: value for name, value in os.environ.items() if name.startswith("TARSLIB_")},
        "platform": platform.platform(),
        "executable": Path(sys.executable).as_posix(),
        "python": platform.python_version(),
        "source": _source_digest(),
        "packages": dict(sorted(packages.items())),
    }


def _source_digest() -> str:
    """A digest of tarslib's code and of its stored model parameters."""
    code = sorted(Path(__file__).parents[1].rglob("*.py"))
    tuned = sorted(bundled_folder("notebooks").glob("parameters/*.json"))
    content = b"".join(path.read_bytes() for path in code + tuned)
    return hashlib.sha256(content).hexdigest()[:16]


def new_entry(job: Job) -> Entry:
    """A notebook's part of the manifest, before it has run."""
    notebook = job.notebook
    return {
        "name": notebook.name,
        "title": notebook.title,
        "path": None if notebook.is_bundled else notebook.path.as_posix(),
        "code": notebook.digest,
        "parameters": job.parameters,
        "status": "not run",
        "reason": None,
        "seconds": None,
        "data": {},
        "findings": [],
    }


def read_manifest(path: Path) -> Manifest:
    """The manifest of a run or a sweep, from its file or from its folder."""
    if path.is_dir():
        path = path / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or not {"tarslib", "started", "files"} <= manifest.keys():
        raise ValueError(f"{path} is not the manifest of a tarslib run.")
    if manifest.setdefault("format", 1) not in range(1, FORMAT + 1):
        raise ValueError(f"{path} was written by a newer tarslib ({manifest['tarslib']}). Upgrade tarslib.")
    return manifest


def read_run_to_repeat(path: Path) -> Manifest:
    """A run's manifest, with the values that make today's notebooks do what that run did."""
    manifest = read_manifest(path)
    if "notebooks" not in manifest:
        raise ValueError("This is a sweep's manifest. Run the sweep again, or repeat one of its runs.")
    if manifest["format"] == 1:
        for entry in manifest["notebooks"]:
            _add_newer_parameters(entry)
    return manifest


def _add_newer_parameters(entry: Entry) -> None:
    # In a notebook that the user wrote, these names may mean something else.
    if entry["name"] not in [path.stem for path in bundled_notebooks()]:
        return
    declared = _notebook_of(entry).parameters
    for name, value in _VALUES_IN_FORMAT_1.items():
        if name in declared:
            entry["parameters"].setdefault(name, value)


def _notebook_of(entry: Entry) -> Notebook:
    if entry["path"] is None:
        return Notebook(bundled_folder("notebooks") / f"{entry['name']}.ipynb")
    path = Path(entry["path"])
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no notebook at {path}. Start the repeat in the folder where the first run was started."
        )
    return Notebook(path)


def jobs_to_repeat(manifest: Manifest, written: dict[str, Any]) -> list[Job]:
    """The jobs of an earlier run. The `written` values override the recorded ones."""
    entries = manifest["notebooks"]
    notebooks = [_notebook_of(entry) for entry in entries]
    jobs = []
    for entry, job in zip(entries, plan(notebooks, None, written), strict=True):
        recorded = {}
        for name, value in entry["parameters"].items():
            if name not in job.defaults:
                raise ValueError(f"{job.notebook.path} no longer has the parameter {name}.")
            if value != job.defaults[name]:
                recorded[name] = value
        jobs.append(Job(job.notebook, recorded | job.values))
    return jobs


def differences(first: Manifest, repeat: Manifest) -> list[str]:
    """A line for each thing that could make a repeat's results differ from the first run's."""
    then = _influences(first)
    now = _influences(repeat)
    lines = [
        f"{what}: {then[what]} then, {now[what]} now"
        for what in then
        if what in now and then[what] != now[what]
    ]
    for first_entry, entry in zip(first["notebooks"], repeat["notebooks"], strict=True):
        for name, value in entry["parameters"].items():
            if name not in first_entry["parameters"]:
                lines.append(f"{name} in {entry['name']}: no such parameter then, {value!r} now")
    return lines


def _influences(manifest: Manifest) -> dict[str, Any]:
    """Everything in a manifest that affects the results, by its description."""
    influences = {"Python": manifest["python"], "tarslib's source": manifest["source"]}
    influences |= manifest["packages"]
    for entry in manifest["notebooks"]:
        influences[f"the code of {entry['name']}"] = entry["code"]
        for name, value in entry["parameters"].items():
            influences[f"{name} in {entry['name']}"] = value
        for name, fingerprint in entry["data"].items():
            influences[f"the data {name}"] = fingerprint
    return influences


def repeat_command(manifest: Manifest, folder: Path) -> str:
    """Lines that repeat the run in `folder` from any directory, even if `tarslib` is not on the PATH.

    They are for PowerShell if the run was on Windows, and otherwise for a POSIX shell.
    """
    directory = manifest["working_directory"]
    python = manifest["executable"]
    results = folder.absolute().as_posix()
    settings = manifest["settings"]
    if manifest["platform"].startswith("Windows"):
        lines = [f"Set-Location -LiteralPath {_powershell_quote(directory)}"]
        lines += [f"$env:{name} = {_powershell_quote(value)}" for name, value in settings.items()]
        lines.append(f"& {_powershell_quote(python)} -m tarslib run --repeat {_powershell_quote(results)}")
        return "\n".join(lines)
    words = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
    words.append(shlex.join([python, "-m", "tarslib", "run", "--repeat", results]))
    return f"cd {shlex.quote(directory)} &&\n{' '.join(words)}"


def _powershell_quote(text: str) -> str:
    # PowerShell takes the curly single quotes for quotes too. Doubling one makes it plain text.
    doubled = re.sub("(['\u2018-\u201b])", r"\1\1", text)
    return f"'{doubled}'"
