"""kNN on ratings, and its three time-aware variants."""

from tarslib.models.knn.adaptive import AdaptiveKNN
from tarslib.models.knn.auto_similarity import AutoSimilarityKNN
from tarslib.models.knn.knn import KNN, TimeWeightKNN

__all__ = ["KNN", "AdaptiveKNN", "AutoSimilarityKNN", "TimeWeightKNN"]
