"""From which rating up a row counts as relevant. Splits, tuning and models all use these rules."""

import numpy as np

from tarslib.core.checks import NotApplicable, check_number
from tarslib.data.dataset import Dataset


def relevance_threshold(train: Dataset, min_rating: float | None, quantile: float = 0.5) -> float | None:
    """`min_rating` if it is given, and otherwise a threshold from the training ratings.

    That is their median (or another `quantile`), but never the lowest of several values: on a scale of 0
    and 1, that would make dislikes relevant. Without ratings the result is None, and every row is relevant.
    """
    if min_rating is not None:
        check_number("min_rating", min_rating)
        if not train.has_ratings:
            raise NotApplicable(f"min_rating is {min_rating:g}, but {train.name} has no ratings.")
        return float(min_rating)
    if not train.has_ratings:
        return None
    ratings = train.latest().interactions["rating"].to_numpy(float)
    threshold = np.quantile(ratings, quantile)
    above_lowest = ratings[ratings > ratings.min()]
    if threshold == ratings.min() and len(above_lowest):
        threshold = above_lowest.min()
    return float(threshold)


def has_five_stars(train: Dataset) -> bool:
    """Whether the ratings look like stars from 0 or 1 up to 5, with some of them below 3."""
    if not train.has_ratings:
        return False
    ratings = train.interactions["rating"]
    return bool(0 <= ratings.min() < 3 and 4 < ratings.max() <= 5)
