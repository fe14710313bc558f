"""Notebooks that run in a moment, and ways to read what a run wrote."""

import json
from pathlib import Path

import nbformat

# A run of notebooks 01 and 04 by tarslib 0.1.0, without its figures, executed notebooks and their pages.
RELEASED_RESULTS = Path(__file__).with_name("released_results")

REPORTER = (
    'label: str = "plain"  # shown in the finding\nseed: int = 0\noutput_dir: str = ""',
    "# First <b>question</b>\n\nLet $w = e^{-t}$. See [the next](02_second.ipynb), [docs](../a.md).",
    """\
import json, pathlib
folder = pathlib.Path(output_dir, "01_first")
folder.mkdir()
(folder / "scores.csv").write_text(f"seed\\n{seed}\\n")
log = pathlib.Path("log.csv")
score = {"table": "main", "model": "=kNN", "metric": "rmse", "mean": seed / 2, "low": 0.25, "high": 9.5}
stops = {"skip": type("Skipped", (Exception,), {})("No ratings."), "exit": SystemExit(0)}
skipped = "The log has no ratings." if label in stops else None
data = {"log": log.read_text() if log.exists() else "none"}
report = {"findings": [f"We saw {label}."], "data": data, "skipped": skipped, "scores": [score]}
(folder / "report.json").write_text(json.dumps(report))
if skipped:
    raise stops[label]""",
    'assert label != "fail", "It broke."\nprint(label)',
)


def write_notebook(path, parameters, *sources):
    """A parameters cell, then a cell for each source: Markdown if it opens with a heading."""
    new = nbformat.v4
    cells = [new.new_code_cell(parameters, metadata={"tags": ["parameters"]})]
    cells += [new.new_markdown_cell(s) if s.startswith("# ") else new.new_code_cell(s) for s in sources]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new.new_notebook(cells=cells), path)


def entries(folder="results"):
    return json.loads(Path(folder, "manifest.json").read_bytes())["notebooks"]


def printed(path):
    cells = nbformat.read(path, as_version=4).cells
    return "".join(output.get("text", "") for cell in cells for output in cell.get("outputs", []))


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
