"""The models that the notebooks compare, by label, and what is tuned in each."""

from dataclasses import dataclass, field
from typing import Any

from tarslib import models
from tarslib.core.times import DAY, show_days
from tarslib.models.text import Topics
from tarslib.splits import Fold

FIRST_PAPER = [
    "Random",
    "Popularity",
    "kNN",
    "Bias",
    "MF",
    "Time Weight",
    "Adaptive kNN",
    "AutoSimilarity",
    "TA Bias",
    "TA MF",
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


@dataclass
class Contestant:
    """An untuned model, the space to search, and the fixed settings that its best parameters depend on."""

    model: Any
    space: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


def roster(fold: Fold, seed: int, n_topics: int, language: str) -> dict[str, Contestant]:
    """Every model that a notebook can ask for, by label.

    The kNN family has no space, since the first paper fixes its parameters. The ranges of the half-lives
    follow the mean age of the fold's training rows.
    """
    mean_age = ((fold.now - fold.train.interactions["time"]) / DAY).mean()
    short_lives = (show_days(mean_age / 64), show_days(2 * mean_age))
    long_lives = (show_days(mean_age / 8), show_days(4 * mean_age))
    decays = {"half_life": long_lives, "profile_half_life": short_lives}
    topics = Topics(n_topics=n_topics or None, seed=seed, language=language)
    topic_settings = {"n_topics": n_topics, "language": language}
    return {
        "Random": Contestant(models.Random(seed=seed)),
        "Random unseen": Contestant(models.Random(seed=seed, unseen_first=True)),
        "Popularity": Contestant(models.Popularity()),
        "kNN": Contestant(models.KNN()),
        "Time Weight": Contestant(models.TimeWeightKNN()),
        "Adaptive kNN": Contestant(models.AdaptiveKNN()),
        "AutoSimilarity": Contestant(models.AutoSimilarityKNN()),
        "Bias": Contestant(models.Bias(), _OFFSETS),
        "TA Bias": Contestant(models.TimeAwareBias(seed=seed), _OFFSETS | _SGD | _DRIFTS),
        "MF": Contestant(models.MF(seed=seed), _OFFSETS | _SGD | _FACTORS),
        "MF without offsets": Contestant(
            models.MF(offsets=False, seed=seed), _SGD | {"penalty": (0.3, 10.0, "log")}
        ),
        "TA MF": Contestant(
            models.TimeAwareMF(seed=seed), _OFFSETS | _SGD | _FACTORS | _DRIFTS | _FACTOR_DRIFTS
        ),
        # Without a prior on the items, only the product of the two penalties matters.
        "CF": Contestant(
            models.WeightedMF(n_topics or None, seed=seed),
            {"item_penalty": (0.3, 30_000.0, "log")},
            {"n_topics": n_topics},
        ),
        "CTR": Contestant(models.CTR(topics, seed=seed), _ALS, topic_settings),
        "T-CTR": Contestant(models.TCTR(topics, seed=seed), _ALS, topic_settings),
        "CE": Contestant(models.CollaborativeEvolution(seed=seed), _EVOLUTION),
        "Decay Popularity": Contestant(models.DecayPopularity(), {"half_life": short_lives}),
        "Decay kNN": Contestant(models.DecayItemKNN(), decays | {"k": (50, 1000, "log")}),
        "Decay EASE": Contestant(models.DecayEASE(), decays | {"penalty": (30.0, 300_000.0, "log")}),
        "Content Profile": Contestant(
            models.ContentProfile(language=language), {"half_life": short_lives}, {"language": language}
        ),
        "Learned drift": Contestant(models.LearnedDriftCTR(topics, seed=seed), _ALS, topic_settings),
        "TimeRanker": Contestant(models.TimeRanker(language=language, seed=seed)),
        "BuyAgain": Contestant(models.BuyAgain(), {"half_life": long_lives}),
        "Markov": Contestant(models.Markov(), {"n_events": [1, 2, 3, 5, 8]}),
        "SequenceEASE": Contestant(
            models.SequenceEASE(), {"penalty": (10.0, 3000.0, "log"), "memory": (0.5, 30.0, "log")}
        ),
        "RP3beta": Contestant(models.RP3beta(), {"beta": (0.0, 0.8), "k": (50, 1000, "log")}),
        "Seasonal Popularity": Contestant(models.SeasonalPopularity()),
    }
