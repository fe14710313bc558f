"""Writes the replication report from what a `--preset paper` run saved."""

import json
import shutil
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from tarslib.study.published import published_table

_TEMPLATE = Path(__file__).with_name("replication.md.jinja")
_PAPER_DATA = {"ml-1m", "hep-th"}
_NEEDED = ("01", "06", "08", "09", "10", "11")


class _Run:
    """A run's saved reports, tables and figures, by notebook number, as Markdown."""

    def __init__(self, results: Path) -> None:
        self.folders = {path.parent.name[:2]: path.parent for path in sorted(results.glob("*/report.json"))}
        self.reports: dict[str, Any] = {
            number: json.loads((folder / "report.json").read_text(encoding="utf-8"))
            for number, folder in self.folders.items()
        }
        self.figures: dict[str, Path] = {}

    def read(self, notebook: str, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folders[notebook] / f"{name}.csv")

    def table(self, notebook: str, name: str, digits: int = 4) -> str:
        return _markdown(self.read(notebook, name), digits)

    def figure(self, notebook: str, name: str, description: str) -> str:
        target = f"figures/{notebook}_{name}.png"
        self.figures[target] = self.folders[notebook] / f"{name}.png"
        return f"![{description}]({target})"

    def text(self, notebook: str, file: str) -> str:
        return (self.folders[notebook] / file).read_text(encoding="utf-8").strip()

    def findings(self, notebook: str) -> str:
        return "\n".join(f"- {finding}" for finding in self.reports[notebook]["findings"])

    def claims(self, source: str) -> str:
        rows = pd.DataFrame([claim for report in self.reports.values() for claim in report["claims"]])
        rows = rows[rows["source"] == source].drop(columns="source")
        return _markdown(rows.assign(verdict="**" + rows["verdict"] + "**").rename(columns=str.capitalize))

    def beside_published(self) -> str:
        ours, theirs = self.read("06", "table2").set_index("model"), published_table()
        both = ours.map("{:.4f}".format) + theirs.map(" ({:.4f})".format).reindex(ours.index, fill_value="")
        return _markdown(both.reset_index())


def write_report(results: Path, docs: Path) -> None:
    """Write `docs/replication.md` and its figures from the run in `results`."""
    run = _Run(results)
    manifest = json.loads((results / "manifest.json").read_text(encoding="utf-8"))
    done = {entry["name"][:2] for entry in manifest["notebooks"] if entry["status"] == "done"}
    for number in _NEEDED:
        if number not in done or not set(run.reports[number]["data"]) <= _PAPER_DATA:
            raise ValueError(
                f"{results} has no finished run of notebook {number} on ml-1m and hep-th. "
                "Make one with: tarslib run --preset paper"
            )
    template = jinja2.Template(_TEMPLATE.read_text(encoding="utf-8"), undefined=jinja2.StrictUndefined)
    page = template.render(run=run)
    (docs / "figures").mkdir(parents=True, exist_ok=True)
    for target, source in run.figures.items():
        shutil.copyfile(source, docs / target)
    (docs / "replication.md").write_text(page + "\n", encoding="utf-8")


def _markdown(table: pd.DataFrame, digits: int = 4) -> str:
    cells = table.map(lambda value: f"{value:.{digits}f}" if isinstance(value, float) else str(value))
    rows = [list(table.columns), ["---"] * table.shape[1], *cells.mask(table.isna(), "").to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
