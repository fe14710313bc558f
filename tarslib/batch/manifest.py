"""What a run records of itself, and how it is repeated from that record."""

import hashlib
import os
import platform
from datetime import UTC, datetime
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

from tarslib.batch.notebooks import Notebook
from tarslib.batch.plan import Job, job_for, plan
from tarslib.batch.values import as_text
from tarslib.data.bundled import bundled_folder


def new_manifest(files: list[str], **content: Any) -> dict[str, Any]:
    """`content`, with the time, the files that the run owns and the environment it runs in."""
    started = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return {"tarslib": version("tarslib"), "started": started, **content, "files": files, **_environment()}


def new_entry(job: Job) -> dict[str, Any]:
    """A notebook's part of the manifest, before it has run."""
    notebook = job.notebook
    return {
        "name": notebook.name,
        "title": notebook.title,
        "path": None if notebook.is_bundled else str(notebook.path),
        "code": notebook.digest,
        "parameters": job.parameters,
        "status": "not run",
        "reason": None,
        "seconds": None,
        "data": {},
        "findings": [],
    }


def jobs_to_repeat(manifest: dict[str, Any], written: dict[str, Any]) -> list[Job]:
    """The jobs of an earlier run, with `written` values over its own."""
    if "notebooks" not in manifest:
        raise ValueError("This is a sweep's manifest. Run the sweep again, or repeat one of its runs.")
    entries, bundled = manifest["notebooks"], bundled_folder("notebooks")
    notebooks = [Notebook(Path(entry["path"] or bundled / f"{entry['name']}.ipynb")) for entry in entries]
    jobs = []
    for entry, job in zip(entries, plan(notebooks, None, written), strict=True):
        now, then = job.parameters, entry["parameters"]
        if lost := sorted(then.keys() - now.keys()):
            raise ValueError(f"{job.notebook.path} no longer has the parameter {lost[0]}.")
        changed = {name: as_text(then[name]) for name in then if then[name] != now[name]}
        jobs.append(job_for(job.notebook, changed | written))
    return jobs


def differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """What could make a repeated run's results differ from the first run's."""
    old, new = _causes(then), _causes(now)
    return [
        f"{what}: {old[what]} then, {new[what]} now" for what in old if new.get(what, old[what]) != old[what]
    ]


def _causes(manifest: dict[str, Any]) -> dict[str, Any]:
    causes = {"Python": manifest["python"], "tarslib's source": manifest["source"], **manifest["packages"]}
    for entry in manifest["notebooks"]:
        causes[f"the code of {entry['name']}"] = entry["code"]
        causes |= {f"{name} in {entry['name']}": value for name, value in entry["parameters"].items()}
        causes |= {f"the data {name}": digest for name, digest in entry["data"].items()}
    return causes


def _environment() -> dict[str, Any]:
    code = sorted(Path(__file__).parents[1].rglob("*.py"))
    tuned = sorted(bundled_folder("notebooks").glob("parameters/*.json"))
    packages = {str(package.name).lower(): package.version for package in distributions()}
    return {
        "working_directory": str(Path.cwd()),
        "settings": {name: value for name, value in os.environ.items() if name.startswith("TARSLIB_")},
        "platform": platform.platform(),
        "python": platform.python_version(),
        "source": hashlib.sha256(b"".join(path.read_bytes() for path in code + tuned)).hexdigest()[:16],
        "packages": dict(sorted(packages.items())),
    }
