"""An answer to a question about a log: a verdict, an effect with its interval, and the words for both."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tarslib.core.display import show_share
from tarslib.evaluation import sign_flip
from tarslib.evaluation.statistics import show_level
from tarslib.plots.style import BLACK, BLUE, GREY, panels

# Five questions get five chances of a fluke, so each has a fifth of the usual 5% (Bonferroni).
ALPHA = 0.05 / 5
# No control is perfect, and a large log would turn the smallest flaw into a "yes".
SMALLEST_EFFECT = 0.05
_FEWEST_USERS_FOR_NO = 100


class Drop(NamedTuple):
    """A mean over users that falls from `before` to `after`. `low` and `high` bound the size of the fall."""

    before: float
    after: float
    low: float
    high: float
    n_users: int

    @classmethod
    def of_users(cls, before: pd.Series, after: pd.Series) -> Drop:
        """From two values for each user, by the sign-flip test of `Results.compare`."""
        shares = np.full(len(before), 1 / len(before))
        parts = (before - after).round(12).to_numpy() * shares
        low, high = sign_flip.interval(parts, shares, sign_flip.p_value(parts), ALPHA)
        return cls(before.mean(), after.mean(), low, high, len(before))

    @classmethod
    def of_comparison(cls, row: pd.Series) -> Drop:
        """From a row of `Results.compare`: the fall from its baseline to its model."""
        before = row["baseline_mean"]
        n_users = row["wins"] + row["ties"] + row["losses"]
        return cls(before, before + row["difference"], -row["high"], -row["low"], n_users)


@dataclass(frozen=True, repr=False, eq=False)
class Answer:
    """What a log says on one question.

    verdict: "yes", "no", "cannot tell" or "cannot be asked".
    reason: the sentences behind the verdict.
    effect, low, high: a loss as a share of the score, and its 99% interval. NaN where there is none.
    evidence: a table behind the answer, which the function that asks describes.

    >>> Answer("Is there a rhythm?", "cannot be asked", "The log covers one day.")
    Is there a rhythm? This cannot be asked of this log. The log covers one day.
    """

    question: str
    verdict: str
    reason: str
    effect: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n_users: int = 0
    evidence: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def is_yes(self) -> bool:
        """Whether the effect was found."""
        return self.verdict == "yes"

    def adding(self, remark: str) -> Answer:
        """This answer with a remark after its reason."""
        return replace(self, reason=f"{self.reason} {remark}")

    def __repr__(self) -> str:
        openings = {
            "yes": "Yes.",
            "no": "No.",
            "cannot tell": "We cannot tell.",
            "cannot be asked": "This cannot be asked of this log.",
        }
        return f"{self.question} {openings[self.verdict]} {self.reason}"


def answer_from(
    question: str,
    drop: Drop,
    facts: str,
    subject: str,
    evidence: pd.DataFrame,
    smallest: float = SMALLEST_EFFECT,
) -> Answer:
    """The verdict on a drop, which counts from the share `smallest` up.

    Its reason is `facts`, and then a sentence that says how far `subject` falls.
    """
    if drop.before <= 0:
        reason = "Hardly anything in the test rows was predicted, so there is no score to compare."
        return Answer(question, "cannot tell", reason, n_users=drop.n_users, evidence=evidence)
    if math.isinf(drop.low):
        reason = "Too few users can be compared to rule out chance."
        return Answer(question, "cannot tell", reason, n_users=drop.n_users, evidence=evidence)

    losses = np.array([drop.before - drop.after, drop.low, drop.high])
    effect, low, high = np.minimum(losses / drop.before, 1).tolist()
    sentences = [facts, f"{subject} is {_with_interval(effect, low, high)}."]
    if low > 0 and effect >= smallest:
        verdict = "yes"
    elif high < smallest and drop.n_users >= _FEWEST_USERS_FOR_NO:
        verdict = "no"
    else:
        verdict = "cannot tell"
    if verdict != "yes" and low > 0:
        sentences.append(f"It would take {smallest:.0%} to count as a yes.")
    if verdict == "cannot tell" and drop.n_users < _FEWEST_USERS_FOR_NO:
        sentences.append(f"Only {drop.n_users} users could be compared.")
    return Answer(question, verdict, " ".join(sentences), effect, low, high, drop.n_users, evidence)


def answers_table(answers: Iterable[Answer]) -> pd.DataFrame:
    """A row for each answer, with its verdict, effect, interval and number of users.

    >>> answers_table([Answer("Do people repeat?", "yes", "", 0.4, 0.3, 0.5, 200)])["answer"].to_dict()
    {'Do people repeat?': 'yes'}
    """
    rows = []
    for answer in answers:
        rows.append((answer.question, answer.verdict, answer.effect, answer.low, answer.high, answer.n_users))
    table = pd.DataFrame(rows, columns=["question", "answer", "effect", "low", "high", "users"])
    return table.set_index("question")


def answers_figure(answers: Iterable[Answer]) -> Figure:
    """Each answer's effect and interval, with its verdict beside it.

    >>> figure = answers_figure([Answer("Do people repeat?", "yes", "", 0.4, 0.3, 0.5, 200)])
    >>> figure.axes[0].lines[0].get_xdata().tolist()
    [0.4]
    """
    table = answers_table(answers)
    figure, [ax] = panels(height=1.2 + 0.35 * len(table))
    for place, row in enumerate(table.to_dict("records")):
        colour = BLUE if row["answer"] == "yes" else GREY
        ax.hlines(place, row["low"], row["high"], color=colour, linewidth=2)
        ax.plot(row["effect"], place, "o", color=colour)
    ax.axvline(0, color=BLACK, linewidth=0.8)
    ax.set_yticks(range(len(table)), table.index)
    ax.secondary_yaxis("right").set_yticks(range(len(table)), table["answer"])
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.set_xlim(left=max(ax.get_xlim()[0], -1))  # a tiny log's intervals would squeeze the rest
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(f"size of the effect, with its {show_level(ALPHA)} interval")
    return figure


def _with_interval(effect: float, low: float, high: float) -> str:
    if low == high == 0:
        return "the same"
    ends = f"from {_in_words(low)} to {_in_words(high)}"
    if low > 0:
        ends = f"{_percent(low)} to {_percent(high)}"
    elif high < 0:
        ends = f"{_percent(-high)} to {_percent(-low)}"
    return f"{_in_words(effect)} ({show_level(ALPHA)} interval: {ends})"


def _in_words(loss: float) -> str:
    """A loss as in "12% lower", or as in "3.1% higher" where it is a gain."""
    if loss == 0:
        return "unchanged"
    return f"{_percent(loss)} lower" if loss > 0 else f"{_percent(-loss)} higher"


def _percent(share: float) -> str:
    return show_share(share) if share < 0.1 else f"{share:.0%}"
