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
        self.folders: dict[str, Path] = {}
        self.reports: dict[str, Any] = {}
        for path in sorted(results.glob("*/report.json")):
            number = path.parent.name[:2]
            self.folders[number] = path.parent
            self.reports[number] = json.loads(path.read_text(encoding="utf-8"))
        self.figures: dict[str, Path] = {}

    def read(self, notebook: str, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folders[notebook] / f"{name}.csv")

    def table(self, notebook: str, name: str, digits: int = 4, n_columns: int | None = None) -> str:
        return _markdown(self.read(notebook, name).iloc[:, :n_columns], digits)

    def figure(self, notebook: str, name: str, description: str) -> str:
        target = f"figures/{notebook}_{name}.png"
        self.figures[target] = self.folders[notebook] / f"{name}.png"
        return f"![{description}]({target})"

    def text(self, notebook: str, file: str) -> str:
        return (self.folders[notebook] / file).read_text(encoding="utf-8").strip()

    def findings(self, notebook: str) -> str:
        return "\n".join(f"- {finding}" for finding in self.reports[notebook]["findings"])

    def claims(self, source: str) -> str:
        claims = pd.DataFrame([claim for report in self.reports.values() for claim in report["claims"]])
        claims = claims[claims["source"] == source].drop(columns="source")
        claims["verdict"] = "**" + claims["verdict"] + "**"
        return _markdown(claims.rename(columns=str.capitalize))

    def beside_published(self) -> str:
        published = published_table()
        ours = self.read("06", "table2").set_index("model")[published.columns]
        in_brackets = published.map(" ({:.4f})".format).reindex(ours.index, fill_value="")
        both = ours.map("{:.4f}".format) + in_brackets
        return _markdown(both.reset_index())


def write_report(results: Path, docs: Path) -> None:
    """Write `docs/replication.md` and its figures from the run in `results`."""
    run = _Run(results)
    _check_is_paper_run(results, run)
    template = jinja2.Template(_TEMPLATE.read_text(encoding="utf-8"), undefined=jinja2.StrictUndefined)
    page = template.render(run=run)
    (docs / "figures").mkdir(parents=True, exist_ok=True)
    for target, source in run.figures.items():
        shutil.copyfile(source, docs / target)
    (docs / "replication.md").write_text(page + "\n", encoding="utf-8")


def _check_is_paper_run(results: Path, run: _Run) -> None:
    manifest = json.loads((results / "manifest.json").read_text(encoding="utf-8"))
    usable = set()
    for entry in manifest["notebooks"]:
        number = entry["name"][:2]
        protocol = entry["parameters"].get("protocol", "paper")
        if number not in _NEEDED or entry["status"] != "done":
            continue
        if protocol == "paper" and set(run.reports[number]["data"]) <= _PAPER_DATA:
            usable.add(number)
    for number in _NEEDED:
        if number not in usable:
            raise ValueError(
                f"{results} has no finished run of notebook {number} on ml-1m and hep-th with the papers' "
                "protocols. Make one with: tarslib run --preset paper"
            )


def _markdown(table: pd.DataFrame, digits: int = 4) -> str:
    # The cells go in as text, or tabulate would turn "+0.0100" into "0.01".
    cells = table.map(lambda value: f"{value:.{digits}f}" if isinstance(value, float) else str(value))
    return cells.mask(table.isna(), "").to_markdown(index=False, disable_numparse=True)
