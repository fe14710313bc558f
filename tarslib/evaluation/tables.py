"""Tables for a paper: the best value in bold, marks of significance, and the full caption."""

import re
import unicodedata
from collections.abc import Callable
from html import escape
from pathlib import Path
from string import Template

import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.core.display import as_text, show_share
from tarslib.data import save
from tarslib.evaluation.metrics import Metric
from tarslib.splits.fold import Folds

_DIGITS = 4
# The marks of Campos, Díez and Cantador, in their order, and how LaTeX writes them.
MARKS = {"†": r"\dagger", "‡": r"\ddagger", "§": r"\S", "Δ": r"\Delta", "◇": r"\diamond"}
_TESTS = {
    "sign-flip": "sign-flip test of the mean over users, with Holm's correction over the models of a column",
    "wilcoxon": "Wilcoxon's test over users, uncorrected",
}


def _latex_greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower()
    name = name.replace("lamda", "lambda")  # Unicode's own spelling
    return "\\" + (name.title() if letter.isupper() else name)


# pdfLaTeX stops at a Greek letter or a sign of mathematics, and model names often hold them.
# The escaping of pandas leaves those alone, and also < > | ` [ and *.
_SYMBOLS = {letter: _latex_greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
_SYMBOLS |= {"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty", "\N{MINUS SIGN}": "-"}

_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # at the start of a row they would belong to the \\ before
    | {mark: rf"\ensuremath{{{command}}}" for mark, command in (MARKS | _SYMBOLS).items()}
)
_LATEX_TABLE = Template(r"""\begin{table}
\centering
\caption{$caption}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
$tabular}
\end{table}
""")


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
        self.values = values
        self.best = best
        self.marks = marks
        self.caption = caption

    def to_markdown(self) -> str:
        """A pipe table, with the caption below."""
        table = self._cells(_as_markdown, "**{}**").to_markdown(disable_numparse=True)
        return f"{table}\n\n{_as_markdown(self.caption)}\n"

    def to_latex(self) -> str:
        """A table environment, which needs the booktabs and graphicx packages. Too wide a table shrinks."""
        cells = self._cells(_as_latex, r"\textbf{{{}}}")
        tabular = cells.reset_index(names="Model").to_latex(index=False, escape=False)
        return _LATEX_TABLE.substitute(caption=_as_latex(self.caption), tabular=tabular.strip())

    def to_frame(self) -> pd.DataFrame:
        """For a spreadsheet: each metric as a number beside its marks, and the caption in the first row."""
        notes = self.marks.mask(self.best, self.marks + " best").map(str.strip)
        frame = pd.DataFrame(index=self.values.index)
        for metric in self.values:
            frame[metric] = self.values[metric]
            frame[f"{metric} marks"] = notes[metric]
        frame["caption"] = ""
        frame.loc[frame.index[0], "caption"] = self.caption
        return frame

    def save(self, path: str | Path) -> Path:
        """Write a .tex, .md or .csv file."""
        path = Path(path).expanduser()
        suffix = path.suffix.lower()
        check_choice("kind of file", suffix, (".tex", ".md", ".csv"))
        if suffix == ".csv":
            return save(self.to_frame(), path)
        text = self.to_latex() if suffix == ".tex" else self.to_markdown()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def _cells(self, escaped: Callable[[str], str], bold: str) -> pd.DataFrame:
        """The table as text. `escaped` makes a name safe for the format, and `bold` is its template."""
        numbers = self.values.map(lambda value: f"{value:.{_DIGITS}f}")
        numbers = numbers.where(self.values.notna(), "-")
        numbers = numbers.mask(self.best, numbers.map(bold.format))
        cells = (numbers + " " + self.marks.map(escaped)).map(str.strip)
        return cells.rename(index=lambda name: escaped(str(name)), columns=escaped)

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
    sentences = [f"{over} of {data}, with {n_users:,} test users.", folds.describe()]
    if any(fold.leaks for fold in folds):
        sentences.insert(
            0, "LEAK: some training rows are no earlier than test rows, so the models saw the future."
        )
    if left_out:
        sentences.append(
            f"Left out: {show_share(share)} of the test rows, whose users had too few training rows."
        )
    return " ".join(sentences)


def marked_table(
    values: pd.DataFrame, comparisons: dict[str, list[pd.DataFrame]], test: str, alpha: float, caption: str
) -> MarkedTable:
    """Find the best of `values`, and mark the verdicts. `comparisons` has each baseline's tables of them."""
    metrics = [Metric(name) for name in values]
    goodness = values.round(_DIGITS) * [metric.sign for metric in metrics]
    marks = pd.DataFrame("", values.index, values.columns)
    legend = []
    n_lost_to_correction = 0
    for place, (baseline, tables) in enumerate(comparisons.items()):
        mark = list(MARKS)[place] if place < len(MARKS) else f"({place + 1})"
        legend.append(f"{mark} {baseline}")
        for table in tables:
            for row in table.itertuples():
                if row.verdict != "cannot tell":
                    marks.at[row.model, row.metric] += mark
                elif row.p < alpha:
                    n_lost_to_correction += 1

    sentences = [caption, "Bold: the best of a column."]
    if legend:
        sentences.append(f"Marks: better or worse than {', '.join(legend)} (p < {alpha:g}; {_TESTS[test]}).")
    if n_lost_to_correction:
        sentences.append(f"Marks left out only because of that correction: {n_lost_to_correction}.")
    if legend and not all(metric.is_per_user for metric in metrics):
        sentences.append("Coverage is not tested.")
    return MarkedTable(values, goodness == goodness.max(), marks, " ".join(sentences))


def _as_latex(text: str) -> str:
    line = " ".join(text.split())
    return line.translate(_LATEX).replace("--", "-{}-")


def _as_markdown(text: str) -> str:
    line = " ".join(text.split())
    return escape(re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", line), quote=False)
