"""Beyond the papers: today's baselines with decay, a learned drift rate, and a ranker over all of them."""

from tarslib.models.beyond.decay import DecayEASE, DecayItemKNN, DecayPopularity
from tarslib.models.beyond.learned_drift import LearnedDriftCTR, learn_drift
from tarslib.models.beyond.ranker import TimeRanker

__all__ = ["DecayEASE", "DecayItemKNN", "DecayPopularity", "LearnedDriftCTR", "TimeRanker", "learn_drift"]
