"""Every exported model, small enough for the test log, and the variants that take other code paths."""

import inspect

import tarslib as tl

VARIANTS = {
    "Random": [{"unseen_first": True}],
    "KNN": [{"by": "user"}, {"center": False}],
    "TimeWeightKNN": [{"by": "user", "half_life": "1 minute"}],
    "AdaptiveKNN": [{"by": "user", "center": False}],
    "AutoSimilarityKNN": [{"by": "user", "interval": "6 months"}],
    "MF": [{"offsets": False}],
    "TimeAwareMF": [{"drift_penalty": None, "factor_day_penalty": None}],
}


def _small(kind, **parameters):
    accepted = inspect.signature(kind).parameters
    if "topics" in accepted:
        parameters.setdefault("topics", tl.Topics(n_topics=4))
    if "n_factors" in accepted:
        parameters.setdefault("n_factors", 4)
    return kind(**parameters)


MODELS = {
    name + "".join(f" {key}={value}" for key, value in parameters.items()): _small(kind, **parameters)
    for name, kind in inspect.getmembers(tl.models, inspect.isclass)
    if issubclass(kind, tl.models.Recommender) and kind not in (tl.models.Recommender, tl.models.Adapter)
    for parameters in [{}, *VARIANTS.get(name, [])]
}
