"""The models of the second paper, which share one weighted least-squares solver."""

from tarslib.models.ctr.drift import confidence_weights
from tarslib.models.ctr.evolution import CollaborativeEvolution
from tarslib.models.ctr.topic_regression import CTR, TCTR
from tarslib.models.ctr.weighted import WeightedMF

__all__ = ["CTR", "TCTR", "CollaborativeEvolution", "WeightedMF", "confidence_weights"]
