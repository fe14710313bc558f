"""Judging models, and judging the protocols that judge them."""

from tarslib.evaluation.auditing import Audit, audit
from tarslib.evaluation.evaluating import evaluate
from tarslib.evaluation.exchange import Lists, export
from tarslib.evaluation.results import Results
from tarslib.evaluation.staleness import staleness
from tarslib.evaluation.tables import MarkedTable
from tarslib.evaluation.time_travel import TimeTravelCheck, check_time_travel
from tarslib.evaluation.tuning import Tuned, Tuning, tune
from tarslib.evaluation.workers import use_workers
from tarslib.evaluation.wrappers import Stale, Windowed, with_parameters

__all__ = [
    "Audit",
    "Lists",
    "MarkedTable",
    "Results",
    "Stale",
    "TimeTravelCheck",
    "Tuned",
    "Tuning",
    "Windowed",
    "audit",
    "check_time_travel",
    "evaluate",
    "export",
    "staleness",
    "tune",
    "use_workers",
    "with_parameters",
]
