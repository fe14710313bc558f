"""The models that the notebooks compare, by label, and what is tuned in each."""

from typing import Any

from tarslib import models
from tarslib.core.times import DAY, show_days
from tarslib.models.text import Topics
from tarslib.splits import Fold

FIRST_PAPER = [
    *("Random", "Popularity", "kNN", "Bias", "MF"),
    *("Time Weight", "Adaptive kNN", "AutoSimilarity", "TA Bias", "TA MF"),
]
SECOND_PAPER = ["CF", "CTR", "CE", "T-CTR"]
STATIC_TWINS = {
    "Time Weight": "kNN",
    "Adaptive kNN": "kNN",
    "AutoSimilarity": "kNN",
    "TA Bias": "Bias",
    "TA MF": "MF",
}
RATING_METRICS = ["mae", "rmse", "precision@5", "precision@10", "recall@5", "recall@10", "ndcg"]
TEXT_METRICS = ["mrr", "ndcg@10", "recall@200"]

_OFFSETS = {"user_penalty": (2.0, 200.0, "log"), "item_penalty": (1.0, 50.0, "log")}
_SGD = {"learning_rate": (0.005, 0.1, "log")}
_FACTORS = {"penalty": (5.0, 50.0, "log")}
_DRIFTS = {
    "drift_penalty": (3.0, 1000.0, "log"),
    "day_penalty": (3.0, 1000.0, "log"),
    "bin_penalty": (10.0, 3000.0, "log"),
    "beta": (0.05, 1.0),
}
_FACTOR_DRIFTS = {
    "factor_drift_penalty": (5.0, 1000.0, "log"),
    "factor_day_penalty": (10.0, 3000.0, "log"),
    "factor_beta": (0.05, 1.0),
}
_ALS = {"user_penalty": (0.003, 300.0, "log"), "item_penalty": (0.03, 100.0, "log")}
_EVOLUTION = {"item_penalty": (0.1, 30.0, "log"), "penalty": (0.01, 1000.0, "log")}


def roster(fold: Fold, seed: int, n_topics: int, language: str) -> dict[str, tuple[Any, dict[str, Any]]]:
    """For each label, the untuned model and its search space.

    The kNN family has no space, since the first paper fixes its parameters. Half-lives range round the mean
    age of the fold's training rows.
    """
    age = ((fold.now - fold.train.interactions["time"]) / DAY).mean()
    short, long = (show_days(age / 64), show_days(2 * age)), (show_days(age / 8), show_days(4 * age))
    decays = {"half_life": long, "profile_half_life": short}
    topics = Topics(n_topics=n_topics or None, seed=seed, language=language)
    return {
        "Random": (models.Random(seed=seed), {}),
        "Random unseen": (models.Random(seed=seed, unseen_first=True), {}),
        "Popularity": (models.Popularity(), {}),
        "kNN": (models.KNN(), {}),
        "Time Weight": (models.TimeWeightKNN(), {}),
        "Adaptive kNN": (models.AdaptiveKNN(), {}),
        "AutoSimilarity": (models.AutoSimilarityKNN(), {}),
        "Bias": (models.Bias(), _OFFSETS),
        "TA Bias": (models.TimeAwareBias(seed=seed), _OFFSETS | _SGD | _DRIFTS),
        "MF": (models.MF(seed=seed), _OFFSETS | _SGD | _FACTORS),
        "MF without offsets": (models.MF(offsets=False, seed=seed), _SGD | {"penalty": (0.3, 10.0, "log")}),
        "TA MF": (models.TimeAwareMF(seed=seed), _OFFSETS | _SGD | _FACTORS | _DRIFTS | _FACTOR_DRIFTS),
        # Without a prior on the items, only the product of the two penalties matters.
        "CF": (models.WeightedMF(n_topics or None, seed=seed), {"item_penalty": (0.3, 30_000.0, "log")}),
        "CTR": (models.CTR(topics, seed=seed), _ALS),
        "T-CTR": (models.TCTR(topics, seed=seed), _ALS),
        "CE": (models.CollaborativeEvolution(seed=seed), _EVOLUTION),
        "Decay Popularity": (models.DecayPopularity(), {"half_life": short}),
        "Decay kNN": (models.DecayItemKNN(), decays | {"k": (50, 1000, "log")}),
        "Decay EASE": (models.DecayEASE(), decays | {"penalty": (30.0, 300_000.0, "log")}),
        "Content Profile": (models.ContentProfile(language=language), {"half_life": short}),
        "Learned drift": (models.LearnedDriftCTR(topics, seed=seed), _ALS),
        "TimeRanker": (models.TimeRanker(language=language, seed=seed), {}),
    }
