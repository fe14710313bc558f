"""What a notebook shows, and saves for a batch run: tables, figures, findings and claims."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, NoReturn

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from tarslib.core.checks import NotApplicable, check_choice
from tarslib.core.display import as_text
from tarslib.data import Dataset, load, save
from tarslib.data.loading import NAMES
from tarslib.evaluation import Results, use_workers
from tarslib.plots.explorer import png
from tarslib.plots.style import use_style
from tarslib.study.wording import judge

VERDICTS = ("holds", "does not hold", "cannot tell")


def start(notebook: str, output_dir: str = "", n_jobs: int = 1, scheduler: str = "") -> Report:
    """Set the look and the workers, and open the notebook's report. With no `output_dir` nothing is saved.

    >>> start("01_example").folder is None
    True
    """
    use_style()
    use_workers(n_jobs, scheduler)
    pd.set_option("display.precision", 4, "display.max_colwidth", 110, "display.html.use_mathjax", False)
    return Report(Path(output_dir) / notebook if output_dir else None)


def load_with(source: str, read_options: Mapping[str, Any] | None) -> Dataset:
    """`tl.load`. A notebook has one set of options for its two logs, so a named data set ignores them."""
    return load(source) if source in NAMES else load(source, **(read_options or {}))


class Report:
    """Shows things in the notebook, and saves them to `folder` beside a `report.json` that lists them.

    >>> Report(None).table("sizes", pd.DataFrame({"rows": [3]}))
       rows
    0     3
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.record: dict[str, Any] = {"data": {}, "skipped": None}
        self.record |= {kind: [] for kind in ("findings", "claims", "tables", "figures", "scores")}
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def load(self, source: str, read_options: Mapping[str, Any] | None = None) -> Dataset:
        """`tl.load`, noting the data's fingerprint."""
        data = load_with(source, read_options)
        self.record["data"][data.name] = data.fingerprint()
        self._write()
        return data

    def table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Save a table as CSV, and return it for the cell to show."""
        if self.folder:
            save(table, self.folder / f"{name}.csv")
        self._add("tables", name)
        return table

    def scores(self, name: str, results: Results) -> Results:
        """Save the means and their intervals, which a sweep gathers, and return the results to show."""
        self.table(name, results.table())
        intervals = results.intervals().assign(table=name)
        self._add("scores", *json.loads(intervals.to_json(orient="records")))
        return results

    def figure(self, name: str, figure: Figure | None = None) -> None:
        """Show a figure (the current one by default), and save it as PNG."""
        picture = png(figure or plt.gcf())
        if self.folder:
            (self.folder / f"{name}.png").write_bytes(picture)
        self._add("figures", name)
        display(Image(picture))

    def note(self, text: str) -> None:
        """Show a computed sentence, as plain text whatever it holds."""
        display({"text/plain": text, "text/html": as_text(f"<p>{escape(text)}</p>")}, raw=True)

    def finding(self, *sentences: str) -> None:
        """Show one finding, and keep it for the front page of a run."""
        self._add("findings", " ".join(sentences))
        self.note(" ".join(sentences))

    def claim(
        self, source: str, claim: str, published: str, *, ours: str, interval: str, verdict: str
    ) -> None:
        """Record our verdict on a claim, for the replication report."""
        check_choice("verdict", verdict, VERDICTS)
        said = {"source": source, "claim": claim, "published": published}
        self.record["claims"] = [old for old in self.record["claims"] if old["claim"] != claim]
        self._add("claims", said | {"ours": ours, "interval": interval, "verdict": verdict})

    def claim_that(
        self, source: str, claim: str, published: str, rows: pd.DataFrame, expected: str = "better"
    ) -> None:
        """Record a claim that all these rows of `results.compare` are as `expected`.

        That is "better", "worse", "no better" or "no different".
        """
        self.claim(source, claim, published, **judge(rows, expected))

    def claims(self) -> pd.DataFrame:
        """The claims so far, for the cell to show."""
        return self.table(
            "claims", pd.DataFrame(self.record["claims"]).drop(columns="source").set_index("claim")
        )

    def require(self, condition: object, reason: str) -> None:
        """End the notebook as skipped, not failed, unless `condition` holds."""
        if not condition:
            self._skip(reason)

    @contextmanager
    def essential(self) -> Iterator[None]:
        """End the notebook as skipped if something in this block cannot apply to the data."""
        try:
            yield
        except NotApplicable as refusal:
            self._skip(str(refusal))

    @contextmanager
    def optional(self, what: str = "this part") -> Iterator[None]:
        """Give the reason and go on if something in this block cannot apply to the data."""
        try:
            yield
        except NotApplicable as refusal:
            self.note(f"Skipped {what}: {refusal}")

    def _skip(self, reason: str) -> NoReturn:
        self.record["skipped"] = reason
        self._write()
        self.note(f"The rest of this notebook is skipped. {reason}")
        warnings.filterwarnings("ignore", "To exit: use")
        raise SystemExit(0) from None  # papermill takes this for success

    def _add(self, kind: str, *entries: Any) -> None:
        self.record[kind] += [entry for entry in entries if entry not in self.record[kind]]
        self._write()

    def _write(self) -> None:
        if self.folder:
            (self.folder / "report.json").write_text(json.dumps(self.record, indent=1), encoding="utf-8")
