"""Tables for a paper: the best value in bold, marks of significance, and the full caption."""

import re
import unicodedata
from collections.abc import Callable
from html import escape
from pathlib import Path

import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.core.display import as_text
from tarslib.data import save
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.statistics import Panel, check_alpha
from tarslib.splits.fold import Folds

_DIGITS = 4
# The marks of Campos, Díez and Cantador, in their order, and how LaTeX writes them.
MARKS = {"†": r"\dagger", "‡": r"\ddagger", "§": r"\S", "Δ": r"\Delta", "◇": r"\diamond"}

# pdfLaTeX stops at a Greek letter or a sign of mathematics, and model names often hold them.
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_SYMBOLS = {letter: "\\" + (name.title() if letter.isupper() else name) for letter, name in _GREEK.items()}
_SYMBOLS |= {"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty", "\N{MINUS SIGN}": "-"}

_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # at the start of a row they would belong to the \\ before
    | {mark: rf"\ensuremath{{{command}}}" for mark, command in (MARKS | _SYMBOLS).items()}
)


class MarkedTable:
    """The table of `Results.marked`. It shows in a cell, and exports with its caption.

    values, best, marks: three tables of one shape, a row a model and a column a metric.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> results = tl.evaluate([tl.models.Random(), tl.models.Popularity()], folds, "rmse")
    >>> results.marked("Random").marks["rmse"].tolist()
    ['', '†']
    """

    def __init__(self, values: pd.DataFrame, best: pd.DataFrame, marks: pd.DataFrame, caption: str) -> None:
        self.values, self.best, self.marks, self.caption = values, best, marks, caption

    def to_markdown(self) -> str:
        """A pipe table, with the caption below."""
        table = self._cells(_as_markdown, "**{}**").to_markdown(disable_numparse=True)
        return f"{table}\n\n{_as_markdown(self.caption)}\n"

    def to_latex(self) -> str:
        """A table environment, which needs the booktabs and graphicx packages. Too wide a table shrinks."""
        cells = self._cells(_as_latex, r"\textbf{{{}}}")
        header, *rows = (" & ".join(row) + r" \\" for row in [["Model", *cells], *cells.itertuples()])
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{_as_latex(self.caption)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{'l' * (cells.shape[1] + 1)}}}",
                *[r"\toprule", header, r"\midrule", *rows, r"\bottomrule"],
                r"\end{tabular}}",
                "\\end{table}\n",
            ]
        )

    def to_frame(self) -> pd.DataFrame:
        """For a spreadsheet: each metric as a number beside its marks, and the caption in the first row."""
        notes = (self.marks + self.best.map(lambda is_best: " best" * is_best)).map(str.strip)
        columns: dict[str, pd.Series] = {}
        for metric in self.values:
            columns |= {metric: self.values[metric], f"{metric} marks": notes[metric]}
        return pd.DataFrame(columns).assign(caption=[self.caption] + [""] * (len(self.values) - 1))

    def save(self, path: str | Path) -> Path:
        """Write a .tex, .md or .csv file."""
        path = Path(path).expanduser()
        check_choice("kind of file", suffix := path.suffix.lower(), (".tex", ".md", ".csv"))
        if suffix == ".csv":
            return save(self.to_frame(), path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.to_latex() if suffix == ".tex" else self.to_markdown(), encoding="utf-8")
        return path

    def _cells(self, escaped: Callable[[str], str], bold: str) -> pd.DataFrame:
        numbers = self.values.map(lambda value: f"{value:.{_DIGITS}f}").where(self.values.notna(), "-")
        cells = numbers.mask(self.best, numbers.map(bold.format)) + " " + self.marks.map(escaped)
        return cells.map(str.strip).rename(index=lambda name: escaped(str(name)), columns=escaped)

    def __repr__(self) -> str:
        return f"{self._cells(str, '*{}*').to_string()}\n{self.caption}"

    def _repr_html_(self) -> str:
        table = self._cells(escape, "<b>{}</b>").to_html(escape=False, border=0, justify="left")
        table = table.replace("<td>", '<td style="text-align:left;white-space:nowrap">')
        return as_text(f"{table}<small>{escape(self.caption)}</small>")


def caption_of(folds: Folds) -> str:
    """The data, the protocol and what was left out."""
    left_out = sum(len(fold.left_out) for fold in folds)
    share = left_out / (left_out + sum(len(fold.test) for fold in folds))
    data = ", ".join(dict.fromkeys(fold.train.name for fold in folds))
    over = f"Mean of {len(folds)} folds" if len(folds) > 1 else f"One fold ({folds[0].name})"
    n_users = pd.concat([fold.test.interactions["user"] for fold in folds]).nunique()
    leak = "LEAK: some training rows are no earlier than test rows, so the models saw the future."
    sentences = [
        *[leak] * any(fold.leaks for fold in folds),
        f"{over} of {data}, with {n_users:,} test users.",
        *dict.fromkeys(fold.describe() for fold in folds),
        f"Left out: {share:.1%} of the test rows, whose users had too few training rows.",
    ]
    return " ".join(sentences)


def marked_table(
    values: pd.DataFrame, panels: list[Panel], baselines: list[str], alpha: float, caption: str
) -> MarkedTable:
    """Find the best of `values`, and mark the models that differ from each baseline."""
    check_alpha(alpha)
    if len(baselines) > len(MARKS):
        raise ValueError(f"There are marks for {len(MARKS)} baselines; got {len(baselines)}.")
    signed = values.round(_DIGITS) * [Metric(name).sign for name in values]
    marks, legend = pd.DataFrame("", values.index, values.columns), dict(zip(MARKS, baselines, strict=False))
    for mark, baseline in legend.items():
        for panel in (panel for panel in panels if baseline in panel.models):
            differs = panel.tests(baseline)["p"] < alpha
            marks.loc[differs.index[differs], panel.metric.name] += mark
    caption += " Bold: the best of a column."
    if legend:
        key = ", ".join(f"{mark} {baseline}" for mark, baseline in legend.items())
        caption += f" Differs either way (Wilcoxon over users, p < {alpha:g}, uncorrected) from: {key}."
        caption += " Coverage is not tested." * any(not Metric(name).is_per_user for name in values)
    return MarkedTable(values, signed == signed.max(), marks, caption)


def _as_latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX).replace("--", "-{}-")


def _as_markdown(text: str) -> str:
    return escape(re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", " ".join(text.split())), quote=False)
