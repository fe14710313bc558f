"""Splits drawn along time."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tarslib.plots.style import BLACK, BLUE, GREY, ORANGE, date_axis, label
from tarslib.splits import Fold, Folds


def timeline(fold: Fold, ax: Axes, n_users: int = 30) -> None:
    """The rows of some users, a line each, coloured by their side of the split.

    >>> import tarslib as tl
    >>> [fold] = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> figure, [ax] = tl.plots.panels()
    >>> timeline(fold, ax)
    >>> ax.get_ylabel()
    '30 long-lived users'
    """
    parts = {"training": (fold.train, BLUE), "test": (fold.test, ORANGE), "left out": (fold.left_out, GREY)}
    rows = pd.concat(part.interactions.assign(colour=colour) for part, colour in parts.values())
    spans = rows.groupby("user")["time"].agg(["min", "max"])
    lengths = spans["max"] - spans["min"]
    long_lived = spans.loc[lengths.nlargest(2 * n_users).index].sort_values("min").index
    evenly_spaced = np.unique(np.linspace(0, len(long_lived) - 1, n_users).astype(int))
    users = long_lived[evenly_spaced]
    ax.hlines(range(len(users)), spans.loc[users, "min"], spans.loc[users, "max"], color="#DDDDDD", zorder=1)
    # In random order, or whichever side is drawn last would hide the other.
    shown = rows[rows["user"].isin(users)].sample(frac=1, random_state=0)
    is_test = shown["colour"] == ORANGE
    if is_test.sum() <= len(users):  # so few test rows would vanish, unless they are drawn on top
        shown = pd.concat([shown[~is_test], shown[is_test]])
    ax.scatter(shown["time"], users.get_indexer(shown["user"]), s=12, c=shown["colour"].to_numpy(), lw=0)
    for name, (part, colour) in parts.items():
        if len(part):
            ax.plot(shown["time"].iloc[:0], [], "o", color=colour, label=name)
    if not fold.leaks:
        ax.axvline(fold.now, color=BLACK, linewidth=1, label="cutoff")
    ax.set(yticks=[], ylabel=f"{len(users)} long-lived users")
    date_axis(ax)


def windows(folds: Iterable[Fold], ax: Axes) -> None:
    """Each fold's training and test period as a bar, with its number of rows.

    >>> import tarslib as tl
    >>> figure, [ax] = tl.plots.panels()
    >>> windows(tl.splits.rolling(tl.load("movielens-sample"), "2009-01-01", n_folds=3), ax)
    >>> len(ax.get_yticks())
    3
    """
    folds = Folds(folds)
    for place, fold in enumerate(folds):
        for name, part, colour in (("training", fold.train, BLUE), ("test", fold.test, ORANGE)):
            span = [part.start, part.end]
            ax.plot(span, [place, place], color=colour, linewidth=11, solid_capstyle="butt", label=name)
    sizes = [f"{label(fold.name)}: {len(fold.train):,} + {len(fold.test):,} rows" for fold in folds]
    ax.set_yticks(range(len(folds)), sizes)
    ax.set_ylim(len(folds) - 0.4, -0.6)
    date_axis(ax)
