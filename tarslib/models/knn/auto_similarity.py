"""kNN that looks for the moment when a user's taste changed."""

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import NotApplicable, check_number
from tarslib.core.times import Duration, in_finite_days
from tarslib.models.history import History, lookup
from tarslib.models.knn.knn import KNN
from tarslib.models.recency import periods_back

_MIN_COMMON_CATEGORIES = 3
_MILLISECONDS_PER_DAY = 86_400_000
_NOISE = 1e-20  # a sum of squares below this is rounding error around zero


class AutoSimilarityKNN(KNN):
    """kNN that stresses ratings made since a change of taste (Min and Han, 2005).

    A user's profile in an interval is their mean rating of each category, minus the mean of those means.
    Their auto-similarity AS is Pearson's correlation between the profiles of successive non-empty intervals,
    over three or more common categories. The latest AS below `threshold` marks a drift. The user's ratings
    from that interval on weigh 1 + 0.5 |AS| in the numerator of the similarity from the rated item (by item)
    or from the user (by user). With no drift the model is KNN. Its other parameters are those of KNN.

    interval: a duration. Intervals are counted back from `now`.
    threshold: from -1, which finds no drift, to 1.

    Learned: `auto_similarity_` (user, start, similarity) and, by user, `drifts_` (start, similarity, weight).

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> bool(AutoSimilarityKNN().fit(data, now=data.end).drifts_["similarity"].max() < -0.1)
    True
    """

    def __init__(
        self,
        k: int = 200,
        by: str = "item",
        center: bool = True,
        full_overlap: int = 50,
        interval: Duration = "30 days",
        threshold: float = -0.1,
    ) -> None:
        super().__init__(k, by, center, full_overlap)
        self.interval = interval
        self.threshold = threshold

    def _fit(self, history: History) -> None:
        check_number("threshold", self.threshold, -1, 1)
        self._interval_days = in_finite_days(self.interval, "interval")
        similarities = _auto_similarities(history, periods_back(history.age, self._interval_days))
        changes = similarities[similarities["similarity"] < self.threshold]
        drifts = changes.drop_duplicates("user", keep="last")
        drifts = drifts.assign(weight=1 + 0.5 * drifts["similarity"].abs())
        self.auto_similarity_ = self._with_ids_and_times(similarities)
        self.drifts_ = self._with_ids_and_times(drifts).set_index("user")

        self._drift_starts = np.zeros(history.n_users)
        self._drift_starts[drifts["user"]] = drifts["start"]
        self._drift_weights = np.ones(history.n_users)
        self._drift_weights[drifts["user"]] = drifts["weight"]
        super()._fit(history)

    def _emphasis(self, users: np.ndarray, ages: np.ndarray) -> np.ndarray:
        is_since_drift = periods_back(ages, self._interval_days) <= lookup(self._drift_starts, users)
        return np.where(is_since_drift, lookup(self._drift_weights, users), 1.0)

    def _with_ids_and_times(self, table: pd.DataFrame) -> pd.DataFrame:
        """Turn the table's user codes into ids, and its counts of intervals into times."""
        users = self.history_.users[table["user"].to_numpy()]
        milliseconds = table["start"] * self._interval_days * _MILLISECONDS_PER_DAY
        starts = self.history_.now - milliseconds.round().astype("timedelta64[ms]")
        return table.assign(user=users, start=starts).reset_index(drop=True)


def _auto_similarities(history: History, intervals_back: np.ndarray) -> pd.DataFrame:
    """Rows of user code, the later interval's start in intervals before `now`, and AS, by user and time."""
    # There is a profile for each user and interval with a rating. They are numbered by user and time.
    row_intervals, starts = pd.factorize(intervals_back)
    row_keys = history.user.astype(np.int64) * len(starts) + row_intervals
    row_profiles, keys = pd.factorize(row_keys, sort=True)
    users, intervals = np.divmod(keys, len(starts))
    is_rated, profiles = _profiles(history, row_profiles)

    # Compare each profile with the next, over the categories that both have.
    squares = profiles * profiles
    products = (profiles[:-1] * profiles[1:]).sum(axis=1)
    earlier_squares = (squares[:-1] * is_rated[1:]).sum(axis=1)
    later_squares = (squares[1:] * is_rated[:-1]).sum(axis=1)
    n_common = (is_rated[:-1] * is_rated[1:]).sum(axis=1)

    is_same_user = users[:-1] == users[1:]
    both_vary = np.minimum(earlier_squares, later_squares) > _NOISE
    pairs = np.flatnonzero(is_same_user & both_vary & (n_common >= _MIN_COMMON_CATEGORIES))
    correlations = products[pairs] / np.sqrt(earlier_squares[pairs] * later_squares[pairs])
    correlations = correlations.round(12)  # so that rounding error never takes one below the threshold -1
    later_starts = starts[intervals[pairs + 1]]
    return pd.DataFrame({"user": users[pairs], "start": later_starts, "similarity": correlations})


def _profiles(history: History, row_profiles: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Two tables of profiles by categories: 1 where the category was rated, and its centred mean rating."""
    low, high = history.scale
    # The ratings go from 1 to 2, since a sparse product would drop a total of zero.
    ratings = 1 + (history.rating - low) / (high - low or 1.0)
    by_item = sparse.csr_array((ratings, (row_profiles, history.item)))
    categories = _categories(history)
    counts = by_item.sign() @ categories
    profiles = by_item @ categories
    profiles.data /= counts.data

    n_categories = np.diff(profiles.indptr)
    means = profiles.sum(axis=1) / n_categories.clip(1)
    profiles.data -= np.repeat(means, n_categories)
    return counts.sign(), profiles


def _categories(history: History) -> sparse.csr_array:
    """Seen items by categories, with 1 where the item is in the category."""
    described = history.descriptions[: history.n_seen].reset_index(drop=True)
    labels = described.get("categories", pd.Series()).explode().dropna()
    if labels.empty:
        raise NotApplicable(
            f"AutoSimilarityKNN needs categories, such as genres, and {history.train.name} has none "
            "for its training items."
        )
    codes, names = pd.factorize(labels, sort=True)
    members = (np.ones(len(codes)), (labels.index, codes))
    return sparse.csr_array(members, shape=(history.n_seen, len(names))).sign()
