"""Judging models, and judging the protocols that judge them."""

from tarslib.evaluation.results import Results
from tarslib.evaluation.running import evaluate
from tarslib.evaluation.tuning import Tuned, Tuning, tune
from tarslib.evaluation.workers import use_workers
from tarslib.evaluation.wrappers import Windowed, with_parameters

__all__ = ["Results", "Tuned", "Tuning", "Windowed", "evaluate", "tune", "use_workers", "with_parameters"]
