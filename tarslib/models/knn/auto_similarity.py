"""kNN that looks for the moment when a user's taste changed."""

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import NotApplicable, check_number
from tarslib.core.times import Duration, in_days, in_finite_days
from tarslib.models.history import History
from tarslib.models.knn.knn import KNN
from tarslib.models.recency import periods_back

_MIN_COMMON_CATEGORIES = 3
_NOISE = 1e-20  # a sum of squares below this is rounding error around zero


class AutoSimilarityKNN(KNN):
    """kNN that stresses ratings made since a change of taste (Min and Han, 2005).

    A user's profile in an interval is their mean rating of each category, less the mean of those means.
    Their auto-similarity AS is Pearson's correlation between the profiles of successive non-empty intervals,
    over three or more common categories. The latest AS below `threshold` marks a drift. The user's ratings
    from that interval on weigh 1 + 0.5 |AS| in the numerator of the similarity from the rated item (by item)
    or from the user (by user). With no drift the model is KNN, whose other parameters and fallback it has.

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

    def _emphasis(self, history: History) -> np.ndarray:
        check_number("threshold", self.threshold, -1, 1)
        back = periods_back(history.age, in_finite_days(self.interval, "interval"))
        found = _auto_similarities(history, back)
        drifts = found[found["similarity"] < self.threshold].drop_duplicates("user", keep="last")
        drifts = drifts.assign(weight=1 + 0.5 * drifts["similarity"].abs())
        self.auto_similarity_, self.drifts_ = self._tidy(found), self._tidy(drifts).set_index("user")

        since, weight = np.zeros(history.n_users), np.ones(history.n_users)
        since[drifts["user"]], weight[drifts["user"]] = drifts["start"], drifts["weight"]
        return np.where(back <= since[history.user], weight[history.user], 1.0)

    def _tidy(self, table: pd.DataFrame) -> pd.DataFrame:
        milliseconds = (
            (table["start"] * in_days(self.interval) * 86_400_000).round().astype("timedelta64[ms]")
        )
        users = self.history_.users[table["user"].to_numpy()]
        return table.assign(user=users, start=self.history_.now - milliseconds).reset_index(drop=True)


def _auto_similarities(history: History, back: np.ndarray) -> pd.DataFrame:
    """Rows of user code, the later interval's start in intervals before `now`, and AS, in order of time."""
    periods, starts = pd.factorize(back)
    cells, keys = pd.factorize(history.user.astype(np.int64) * len(starts) + periods, sort=True)
    users, periods = np.divmod(keys, len(starts))
    rated, profiles = _profiles(history, cells)

    products, squares = (profiles[:-1] * profiles[1:]).sum(axis=1), profiles * profiles
    earlier, later = (squares[:-1] * rated[1:]).sum(axis=1), (squares[1:] * rated[:-1]).sum(axis=1)
    is_enough = (rated[:-1] * rated[1:]).sum(axis=1) >= _MIN_COMMON_CATEGORIES
    pairs = np.flatnonzero((users[:-1] == users[1:]) & is_enough & (np.minimum(earlier, later) > _NOISE))
    similarity = np.round(products[pairs] / np.sqrt(earlier[pairs] * later[pairs]), 12)
    return pd.DataFrame({"user": users[pairs], "start": starts[periods[pairs + 1]], "similarity": similarity})


def _profiles(history: History, cells: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Two tables of (user, interval) cells by categories: 1 where one was rated, and the centred means."""
    low, high = history.scale
    categories = _categories(history)
    # From 1 to 2, since a sparse product would drop a total of zero.
    ratings = 1 + (history.rating - low) / (high - low or 1.0)
    by_cell = sparse.csr_array((ratings, (cells, history.item)))
    profiles, rated = by_cell @ categories, by_cell.sign() @ categories
    profiles.data /= rated.data
    rated = rated.sign()
    n_rated = np.diff(profiles.indptr)
    profiles.data -= np.repeat(profiles.sum(axis=1) / n_rated.clip(1), n_rated)
    return rated, profiles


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
