"""One look for every figure."""

import textwrap
import zlib
from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

# Okabe and Ito's palette and three of Tol's, made for colour-blind readers.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PINK = "#CC79A7"
SKY = "#56B4E9"
INDIGO = "#332288"
WINE = "#882255"
OLIVE = "#999933"
GREY = "#8C8C8C"
BLACK = "#222222"
PALETTE = [BLUE, ORANGE, GREEN, RED, PINK, SKY, INDIGO, WINE, OLIVE]
WIDTH = 9.0
_SPELLINGS = {"ndcg": "nDCG", "mrr": "MRR", "map": "MAP", "mae": "MAE", "rmse": "RMSE"}

# There are more models than colours that anyone can tell apart, so the marker names the family.
_FAMILIES = {
    "X": {"Random": GREY, "Random unseen": OLIVE, "Popularity": BLACK, "Decay Popularity": WINE},
    "o": {"kNN": BLUE, "Time Weight": ORANGE, "Adaptive kNN": GREEN, "AutoSimilarity": PINK},
    "s": {"Bias": SKY, "TA Bias": RED, "MF": INDIGO, "TA MF": WINE},
    "D": {"CF": SKY, "CTR": BLUE, "T-CTR": RED, "T-CTR-s": ORANGE, "CE": OLIVE, "Learned drift": GREEN},
    "d": {"T-CTR-s 0.1": SKY, "T-CTR-s 0.5": INDIGO, "T-CTR-s 1": OLIVE},
    "P": {
        "BuyAgain": RED,
        "Markov": BLUE,
        "SequenceEASE": ORANGE,
        "RP3beta": SKY,
        "Seasonal Popularity": OLIVE,
    },
    "^": {"Decay kNN": ORANGE, "Decay EASE": GREEN, "Content Profile": PINK, "TimeRanker": INDIGO},
}
_LOOKS = {
    model: {"color": colour, "marker": marker}
    for marker, family in _FAMILIES.items()
    for model, colour in family.items()
}


def use_style() -> None:
    """Set the theme for this process. `tl.study.start` calls it.

    >>> use_style()
    >>> plt.rcParams["axes.titlelocation"]
    'left'
    """
    sns.set_theme(context="notebook", style="whitegrid", palette=PALETTE, font="DejaVu Sans", font_scale=0.85)
    plt.rcParams.update(
        {
            "figure.figsize": (WIDTH, 3.4),
            "figure.dpi": 100,
            "figure.constrained_layout.use": True,
            "figure.constrained_layout.w_pad": 0.1,
            "figure.constrained_layout.h_pad": 0.07,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlelocation": "left",
            "axes.titleweight": "bold",
            "axes.formatter.useoffset": False,
            "grid.color": "#E8E8E8",
            "legend.frameon": False,
            "legend.handlelength": 3,
            "date.converter": "concise",
        }
    )


def look(model: str) -> dict[str, Any]:
    """A model's colour and marker, as Matplotlib arguments. A variant looks like the model it starts with.

    >>> look("kNN by user") == look("kNN")
    True
    """
    words = str(model).replace(",", " ").split()
    for length in range(len(words), 0, -1):
        start = " ".join(words[:length])
        if start in _LOOKS:
            return dict(_LOOKS[start])
    return {"color": PALETTE[zlib.crc32(str(model).encode()) % len(PALETTE)], "marker": "v"}


def label(text: object, width: int = 48) -> str:
    r"""A user's text for a plot: one short line that is never read as TeX.

    >>> label("Strings on $AdS_5$")
    'Strings on \\$AdS_5\\$'
    """
    line = " ".join(str(text).split())
    if len(line) > width:
        line = line[: width - 1] + "…"
    return line.replace("$", r"\$")


def panels(n: int = 1, height: float = 3.4, **options: Any) -> tuple[Figure, list[Axes]]:
    """A figure of the common width with `n` axes in a row.

    >>> figure, axes = panels(2)
    >>> len(axes)
    2
    """
    figure, axes = plt.subplots(1, n, figsize=(WIDTH, height), squeeze=False, layout="constrained", **options)
    return figure, list(axes[0])


def log_axis(ax: Axes, which: str = "x") -> None:
    """A logarithmic axis with ticks written as plain numbers.

    >>> figure, [ax] = panels()
    >>> log_axis(ax)
    >>> ax.xaxis.get_major_formatter()(1000)
    '1,000'
    """
    ax.set(**{f"{which}scale": "log"})
    axis = getattr(ax, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def date_axis(ax: Axes, name: str = "date (UTC)") -> None:
    """An x axis of dates, with few enough ticks for a narrow panel.

    >>> figure, [ax] = panels()
    >>> date_axis(ax)
    >>> ax.get_xlabel()
    'date (UTC)'
    """
    locator = AutoDateLocator(minticks=3, maxticks=7)
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    ax.set_xlabel(name)


def legend_below(figure: Figure, columns: int = 5) -> None:
    """One legend under all panels, where it can hide no data.

    >>> figure, [ax] = panels()
    >>> _ = ax.plot([1, 2], label="kNN")
    >>> legend_below(figure)
    >>> [text.get_text() for text in figure.legends[0].get_texts()]
    ['kNN']
    """
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, names = ax.get_legend_handles_labels()
        entries.update(zip(names, handles, strict=True))
        panel_legend = ax.get_legend()
        if panel_legend is not None:
            panel_legend.remove()
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def metric_name(metric: str) -> str:
    """A metric as an axis names it, with its unit where it has one.

    >>> metric_name("ndcg@10"), metric_name("rmse")
    ('nDCG@10', 'RMSE (rating points)')
    """
    kind, at, k = metric.lower().partition("@")
    words = kind.replace("_", " ").split()
    name = " ".join(_SPELLINGS.get(word, word) for word in words) + at + k
    if kind.endswith(("mae", "rmse")):
        return f"{name} (rating points)"
    if kind == "novelty":
        return f"{name} (bits)"
    return name


def wrapped(text: str, width: int = 24) -> str:
    """Text broken into lines, for a narrow panel."""
    return textwrap.fill(text, width)
