"""The results folder: the newest run at its top, and those before it under `earlier`."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

INDEX, MANIFEST = "index.html", "manifest.json"


@contextmanager
def claimed(folder: Path, files: list[str], inputs: list[Path]) -> Iterator[None]:
    """Make room for `files` by moving the last run's aside, and keep other runs out meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"Another run is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    with lock:
        last = read_manifest(folder / MANIFEST) if (folder / MANIFEST).exists() else {"files": []}
        outgoing = [path for path in folder.iterdir() if path.name in last["files"]]
        for path in (folder / name for name in files):
            if path.exists() and path not in outgoing:
                raise ValueError(f"{path} is not from an earlier run. Move it, or choose another --out.")
        for path, old in itertools.product(inputs, outgoing):
            if path.resolve().is_relative_to(old.resolve()):
                raise ValueError(f"{path} belongs to the last run in {folder}. Choose another --out.")
        if outgoing:
            _move_aside(outgoing, folder / "earlier", last["started"])
        yield


def read_manifest(path: Path) -> dict[str, Any]:
    """The manifest of a run or a sweep."""
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or not {"tarslib", "started", "files"} <= manifest.keys():
        raise ValueError(f"{path} is not the manifest of a tarslib run.")
    return manifest


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Written whole or not at all, since the next run relies on it even if this one is killed."""
    partial = folder / f".{MANIFEST}"
    partial.write_text(json.dumps(manifest, indent=1) + "\n")
    partial.replace(folder / MANIFEST)


def _move_aside(paths: list[Path], archive: Path, started: str) -> None:
    stamp = "".join(letter for letter in started if letter.isalnum() or letter == "-")
    names = itertools.chain([stamp], (f"{stamp}-{number}" for number in itertools.count(2)))
    target = next(archive / name for name in names if not (archive / name).exists())
    target.mkdir(parents=True)
    # The manifest goes last: if this is cut short, it still accounts for what is left.
    for path in sorted(paths, key=lambda path: path.name == MANIFEST):
        path.rename(target / path.name)
    print(f"Moved the last run to {target}.")
