"""What the notebooks share: the papers' protocols, tuned models, and the report that each one writes."""

from tarslib.core.times import in_days, show_days
from tarslib.study.advice import choose_model, choose_protocol, save_as_new
from tarslib.study.answers import Answer, answers_figure, answers_table
from tarslib.study.change import ask_about_forgetting, ask_about_rhythm, ask_about_staleness, seasons_of
from tarslib.study.event_samples import event_folds
from tarslib.study.exercises import check
from tarslib.study.habits import ask_about_order, ask_about_repeats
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
    "Answer",
    "Report",
    "Skipped",
    "answers_figure",
    "answers_table",
    "ask_about_forgetting",
    "ask_about_order",
    "ask_about_repeats",
    "ask_about_rhythm",
    "ask_about_staleness",
    "caveat",
    "check",
    "choose_model",
    "choose_protocol",
    "default_cutoff",
    "event_folds",
    "in_days",
    "is_named",
    "is_synthetic",
    "line_up",
    "published_table",
    "rating_folds",
    "rolling_folds",
    "save_as_new",
    "say",
    "say_best",
    "seasons_of",
    "show_days",
    "start",
    "text_folds",
    "titles",
]
