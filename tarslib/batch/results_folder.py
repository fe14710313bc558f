"""The results folder: the newest run at its top, and the runs before it under `earlier`.

Windows cannot move or replace a file that a program such as Excel has open. Nothing here loses work then.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tarslib.batch.manifest import FORMAT, MANIFEST, Manifest, read_manifest
from tarslib.batch.pages import INDEX, index_page

_REPORT = "report.json"
_REPORT_KEYS = {"data", "skipped", "findings", "scores"}


@contextmanager
def claim_folder(folder: Path, files: list[str], inputs: list[Path]) -> Iterator[None]:
    """Move the last run away to make room for `files`, and keep other runs out until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        message = f"Another run is writing to {folder}. Wait for it, or choose another --out."
        raise ValueError(message) from None
    with lock:
        last_run = read_manifest(folder) if (folder / MANIFEST).exists() else {"files": []}
        old_names = _with_drafts(last_run["files"])
        old_paths = [path for path in folder.iterdir() if path.name in old_names]
        for name in _with_drafts(files):
            path = folder / name
            if path.exists() and path not in old_paths:
                raise ValueError(f"{path} is not from an earlier run. Move it, or choose another --out.")
        for path in inputs:
            if any(path.resolve().is_relative_to(old_path.resolve()) for old_path in old_paths):
                raise ValueError(f"{path} belongs to the last run in {folder}. Choose another --out.")
        if old_paths:
            _archive(last_run, old_paths, folder / "earlier")
        yield


def _archive(manifest: Manifest, paths: list[Path], earlier: Path) -> None:
    time_stamp = re.sub(r"[^\w-]", "", manifest["started"])  # Windows allows no colon in a name
    target = earlier / time_stamp
    number = 1
    while target.exists():
        number += 1
        target = earlier / f"{time_stamp}-{number}"
    target.mkdir(parents=True)
    # The manifest goes last. If the process is killed here, it still lists the files that are left.
    _move_all_or_none(sorted(paths, key=lambda path: path.name == MANIFEST), target)
    print(f"Moved the last run to {target}.")

    # The repeat command on an index names the run's folder, which has just changed.
    if manifest["format"] == FORMAT:
        run_folders = sorted(target.glob("run-*")) if "sweep" in manifest else [target]
        for run_folder in run_folders:
            if (run_folder / MANIFEST).exists():
                save_index(run_folder, read_manifest(run_folder))


def _move_all_or_none(paths: list[Path], target: Path) -> None:
    for n_moved, path in enumerate(paths):
        try:
            path.rename(target / path.name)
        except OSError as error:
            for moved in paths[:n_moved]:
                (target / moved.name).rename(moved)
            target.rmdir()
            what = f"A file in {path}" if path.is_dir() else str(path)
            raise OSError(
                f"The last run cannot be moved to {target.parent} ({error.strerror}). {what} may be open "
                "in another program. Close it and try again, or choose another --out. Nothing was changed."
            ) from error


def _draft_of(path: Path) -> Path:
    return path.with_stem(f"{path.stem}.new")


def _with_drafts(names: list[str]) -> list[str]:
    return names + [_draft_of(Path(name)).name for name in names]


def replace_file(path: Path, write: Callable[[Path], object]) -> None:
    """Call `write` on a draft, then put the draft in place, so that `path` is never half written.

    If another program holds the file, say so and go on. The next update tries again.
    """
    draft = _draft_of(path)
    try:
        write(draft)
    except PermissionError:
        _warn(f"{path} was not updated, because {draft} cannot be written. Close it if it is open.")
        return
    try:
        draft.replace(path)
    except PermissionError:
        _warn(f"{path} cannot be replaced. Close it if it is open. Its new version is {draft}.")


def save_text(path: Path, text: str) -> None:
    """Replace a file with text in UTF-8."""
    content = text.encode(errors="replace")  # a file name in the text may not be valid Unicode
    replace_file(path, lambda draft: draft.write_bytes(content))


def save_manifest(folder: Path, manifest: Manifest) -> None:
    """Write the manifest of a run or a sweep."""
    save_text(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")


def save_index(folder: Path, manifest: Manifest) -> None:
    """Write the front page of a run."""
    save_text(folder / INDEX, index_page(folder, manifest))


def read_report(folder: Path) -> dict[str, Any]:
    """What a notebook reported in `folder`. It is empty if the notebook made no report."""
    try:
        report = json.loads((folder / _REPORT).read_bytes())
    except OSError, ValueError:
        return {}
    # A user's notebook may have written something else under this name.
    if isinstance(report, dict) and report.keys() >= _REPORT_KEYS:
        return report
    return {}


def collect_report(folder: Path) -> dict[str, Any]:
    """Move a notebook's report and its files up into `folder`, and return the report.

    `tl.study.start` writes to a subfolder with the notebook's original name, even in a renamed copy.
    """
    for path in sorted(folder.glob(f"*/{_REPORT}")):
        report = read_report(path.parent)
        if report:
            _move_up(path.parent)
            return report
    return read_report(folder)


def _move_up(subfolder: Path) -> None:
    for path in list(subfolder.iterdir()):
        target = subfolder.parent / path.name
        if target.exists():
            continue
        try:
            path.rename(target)
        except PermissionError:
            _warn(f"{path} stays where it is, because another program has it open.")
    with suppress(OSError):  # it is not empty, or another program shows it
        subfolder.rmdir()


def _warn(message: str) -> None:
    print(f"tarslib: {message}", file=sys.stderr)
