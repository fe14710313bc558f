"""The models. Each works with no argument and follows scikit-learn's conventions."""

from tarslib.models.base import Recommender
from tarslib.models.baselines import Popularity, Random
from tarslib.models.beyond import (
    DecayEASE,
    DecayItemKNN,
    DecayPopularity,
    LearnedDriftCTR,
    TimeRanker,
    learn_drift,
)
from tarslib.models.ctr import CTR, TCTR, CollaborativeEvolution, WeightedMF, confidence_weights
from tarslib.models.factors import MF, Bias, TimeAwareBias, TimeAwareMF
from tarslib.models.neighbourhood import KNN, AdaptiveKNN, AutoSimilarityKNN, TimeWeightKNN
from tarslib.models.text import ContentProfile

__all__ = [
    "CTR",
    "KNN",
    "MF",
    "TCTR",
    "AdaptiveKNN",
    "AutoSimilarityKNN",
    "Bias",
    "CollaborativeEvolution",
    "ContentProfile",
    "DecayEASE",
    "DecayItemKNN",
    "DecayPopularity",
    "LearnedDriftCTR",
    "Popularity",
    "Random",
    "Recommender",
    "TimeAwareBias",
    "TimeAwareMF",
    "TimeRanker",
    "TimeWeightKNN",
    "WeightedMF",
    "confidence_weights",
    "learn_drift",
]
