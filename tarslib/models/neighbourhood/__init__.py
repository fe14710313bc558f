"""kNN on ratings, and its three time-aware variants."""

from tarslib.models.neighbourhood.adaptive import AdaptiveKNN
from tarslib.models.neighbourhood.auto_similarity import AutoSimilarityKNN
from tarslib.models.neighbourhood.knn import KNN, TimeWeightKNN

__all__ = ["KNN", "AdaptiveKNN", "AutoSimilarityKNN", "TimeWeightKNN"]
