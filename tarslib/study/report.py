"""What a notebook shows, and saves for a batch run: tables, figures, findings and claims."""

import json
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
from tarslib.study.wording import is_synthetic, judge

VERDICTS = ("holds", "does not hold", "cannot tell")
_NO_VERDICT = "no verdict: the data is synthetic"


class Skipped(Exception):
    """Ends a notebook that cannot apply to its data. A batch run counts it as skipped, and not as failed."""

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of a traceback."""
        return [f"The rest of this notebook is skipped. {self}"]


def start(notebook: str, output_dir: str = "", n_jobs: int = 1, scheduler: str = "") -> Report:
    """Set the look and the workers, and open the notebook's report. With no `output_dir` nothing is saved.

    >>> start("01_example").folder is None
    True
    """
    use_style()
    use_workers(n_jobs, scheduler)
    pd.set_option("display.precision", 4, "display.max_colwidth", 110, "display.html.use_mathjax", False)
    return Report(Path(output_dir) / notebook if output_dir else None)


def is_named(source: str) -> bool:
    """Whether `source` is the name of a data set, and not a path.

    >>> is_named("hep-th"), is_named("log.csv")
    (True, False)
    """
    return source in NAMES


def load_with(source: str, read_options: Mapping[str, Any] | None, **options: Any) -> Dataset:
    """`tl.load`. A notebook's two logs share its `read_options`, so a named data set ignores those."""
    if read_options and not is_named(source):
        options = {**read_options, **options}
    return load(source, **options)


class Report:
    """Shows things in the notebook, and saves them to `folder` beside a `report.json` that lists them.

    >>> Report(None).table("sizes", pd.DataFrame({"rows": [3]}))
       rows
    0     3
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.record: dict[str, Any] = {
            "data": {},
            "skipped": None,
            "findings": [],
            "claims": [],
            "tables": [],
            "figures": [],
            "scores": [],
        }
        self._has_synthetic_data = False
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def load(self, source: str, read_options: Mapping[str, Any] | None = None, **options: Any) -> Dataset:
        """`tl.load`, noting the data's fingerprint. A named data set ignores `read_options`."""
        data = load_with(source, read_options, **options)
        self.record["data"][data.name] = data.fingerprint()
        if is_synthetic(data):
            self._has_synthetic_data = True
        self._write()
        return data

    def table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Save a table as CSV, and return it for the cell to show."""
        if self.folder:
            save(table, self.folder / f"{name}.csv")
        self._add("tables", name)
        return table

    def scores(self, name: str, results: Results) -> Results:
        """Save the table that the results show and the intervals that a sweep gathers. Return the results."""
        self.table(name, results.table().assign(fallbacks=results.fallbacks))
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
        text = " ".join(sentences)
        self._add("findings", text)
        self.note(text)

    def claim(
        self, source: str, claim: str, published: str, *, ours: str, interval: str, verdict: str
    ) -> None:
        """Record our verdict on a claim, for the replication report.

        If the notebook has loaded synthetic data, the figures are kept but the verdict is not: such data
        shows what its generator was told to show.
        """
        check_choice("verdict", verdict, VERDICTS)
        if self._has_synthetic_data:
            verdict = _NO_VERDICT
        entry = {
            "source": source,
            "claim": claim,
            "published": published,
            "ours": ours,
            "interval": interval,
            "verdict": verdict,
        }
        self.record["claims"] = [old for old in self.record["claims"] if old["claim"] != claim]
        self._add("claims", entry)

    def claim_that(
        self, source: str, claim: str, published: str, rows: pd.DataFrame, expected: str = "better"
    ) -> None:
        """Record a claim that all these rows of `results.compare` are as `expected`.

        That is "better", "worse", "no better" or "no different".
        """
        self.claim(source, claim, published, **judge(rows, expected))

    def claims(self) -> pd.DataFrame:
        """The claims so far, for the cell to show."""
        claims = pd.DataFrame(self.record["claims"])
        return self.table("claims", claims.drop(columns="source").set_index("claim"))

    def require(self, condition: object, reason: str) -> None:
        """Raise `Skipped` unless `condition` holds."""
        if not condition:
            self._skip(reason)

    @contextmanager
    def essential(self) -> Iterator[None]:
        """Raise `Skipped` if something in this block cannot apply to the data."""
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
        raise Skipped(reason) from None

    def _add(self, kind: str, *entries: Any) -> None:
        """A cell that is run again adds nothing new."""
        self.record[kind] += [entry for entry in entries if entry not in self.record[kind]]
        self._write()

    def _write(self) -> None:
        if self.folder:
            (self.folder / "report.json").write_text(json.dumps(self.record, indent=1), encoding="utf-8")
