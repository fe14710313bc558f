"""Judging models, and judging the protocols that judge them."""

from tarslib.evaluation.auditing import Audit, audit
from tarslib.evaluation.evaluating import evaluate
from tarslib.evaluation.results import Results
from tarslib.evaluation.tables import MarkedTable
from tarslib.evaluation.time_travel import TimeTravelCheck, check_time_travel
from tarslib.evaluation.tuning import Tuned, Tuning, tune
from tarslib.evaluation.workers import use_workers
from tarslib.evaluation.wrappers import Windowed, with_parameters

__all__ = [
    "Audit",
    "MarkedTable",
    "Results",
    "TimeTravelCheck",
    "Tuned",
    "Tuning",
    "Windowed",
    "audit",
    "check_time_travel",
    "evaluate",
    "tune",
    "use_workers",
    "with_parameters",
]
