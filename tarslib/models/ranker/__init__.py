"""TimeRanker, and the signals and examples that it learns from."""

from tarslib.models.ranker.time_ranker import TimeRanker

__all__ = ["TimeRanker"]
