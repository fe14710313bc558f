"""The models. Each works with no argument and follows scikit-learn's conventions."""

from tarslib.models.adapter import Adapter
from tarslib.models.base import Recommender
from tarslib.models.baselines import DecayPopularity, Popularity, Random
from tarslib.models.ctr import (
    CTR,
    TCTR,
    CollaborativeEvolution,
    LearnedDriftCTR,
    WeightedMF,
    confidence_weights,
    learn_drift,
)
from tarslib.models.factors import MF, Bias, TimeAwareBias, TimeAwareMF
from tarslib.models.knn import KNN, AdaptiveKNN, AutoSimilarityKNN, TimeWeightKNN
from tarslib.models.linear import BuyAgain, DecayEASE, DecayItemKNN, Markov, RP3beta, SequenceEASE
from tarslib.models.ranker import TimeRanker
from tarslib.models.seasonal import SeasonalPopularity
from tarslib.models.text import ContentProfile

__all__ = [
    "CTR",
    "KNN",
    "MF",
    "TCTR",
    "Adapter",
    "AdaptiveKNN",
    "AutoSimilarityKNN",
    "Bias",
    "BuyAgain",
    "CollaborativeEvolution",
    "ContentProfile",
    "DecayEASE",
    "DecayItemKNN",
    "DecayPopularity",
    "LearnedDriftCTR",
    "Markov",
    "Popularity",
    "RP3beta",
    "Random",
    "Recommender",
    "SeasonalPopularity",
    "SequenceEASE",
    "TimeAwareBias",
    "TimeAwareMF",
    "TimeRanker",
    "TimeWeightKNN",
    "WeightedMF",
    "confidence_weights",
    "learn_drift",
]
