"""What the notebooks share: the papers' protocols, tuned models, and the report that each one writes."""

from tarslib.core.times import in_days, show_days
from tarslib.study.exercises import check
from tarslib.study.lineup import line_up
from tarslib.study.protocols import default_cutoff, rating_folds, rolling_folds, text_folds
from tarslib.study.published import published_table
from tarslib.study.report import Report, Skipped, is_named, start
from tarslib.study.roster import FIRST_PAPER, RATING_METRICS, SECOND_PAPER, STATIC_TWINS, TEXT_METRICS
from tarslib.study.wording import caveat, is_synthetic, say, say_best, titles

__all__ = [
    "FIRST_PAPER",
    "RATING_METRICS",
    "SECOND_PAPER",
    "STATIC_TWINS",
    "TEXT_METRICS",
    "Report",
    "Skipped",
    "caveat",
    "check",
    "default_cutoff",
    "in_days",
    "is_named",
    "is_synthetic",
    "line_up",
    "published_table",
    "rating_folds",
    "rolling_folds",
    "say",
    "say_best",
    "show_days",
    "start",
    "text_folds",
    "titles",
]
