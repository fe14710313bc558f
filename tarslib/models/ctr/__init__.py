"""The models of the second paper, which share one weighted least-squares solver."""

from tarslib.models.ctr.evolution import CollaborativeEvolution
from tarslib.models.ctr.learned_drift import LearnedDriftCTR, learn_drift
from tarslib.models.ctr.topic_regression import CTR, TCTR, confidence_weights
from tarslib.models.ctr.weighted import WeightedMF

__all__ = [
    "CTR",
    "TCTR",
    "CollaborativeEvolution",
    "LearnedDriftCTR",
    "WeightedMF",
    "confidence_weights",
    "learn_drift",
]
