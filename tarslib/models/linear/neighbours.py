"""Items that the same people took: item kNN and the random walk RP3beta, both on rows that fade."""

import numpy as np
from scipy import sparse

from tarslib.core.checks import check_memory, check_number
from tarslib.core.ids import id_hashes
from tarslib.core.times import Duration, in_days
from tarslib.models.algebra import dense_product, largest_products
from tarslib.models.history import History
from tarslib.models.linear.profiles import ProfileModel, Steps, fading_steps
from tarslib.models.recency import half_life_days, halved, show_half_life
from tarslib.models.timelines import Timelines


class DecayedModel(ProfileModel):
    """Learns its matrix from rows that fade with `half_life`. Profiles fade with `profile_half_life`."""

    half_life: Duration
    profile_half_life: Duration

    def _fit(self, history: History) -> None:
        days = half_life_days(self.half_life, history, 1 / 2)
        self._profile_days = days
        if self.profile_half_life != "same":
            self._profile_days = in_days(self.profile_half_life, "profile_half_life")
        self.half_life_ = show_half_life(days)
        self.profile_half_life_ = show_half_life(self._profile_days)
        weights = halved(history.age, days)
        rows = history.matrix(weights / np.sqrt(np.mean(weights**2)))
        self._learn(rows)
        self.popularity_ = rows.sum(axis=0) / rows.sum()

    def _learn(self, rows: sparse.csr_array) -> None:
        """Learn the matrix from the weights, as users by items."""
        raise NotImplementedError

    def _steps(self, timelines: Timelines, run_length: int) -> Steps:
        return fading_steps(timelines, run_length, timelines.day / self._profile_days, once_each=True)


class _NearestItems(DecayedModel):
    """Keeps the `k` largest entries in each row of its matrix, as `similarities_`."""

    k: int

    def _keep_nearest(self, left: sparse.sparray, right: sparse.sparray, *, with_itself: bool) -> None:
        check_number("k", self.k, 1, whole=True)
        n_items = self.history_.n_seen
        k = min(self.k, n_items)
        check_memory(16 * k * n_items, f"Keeping {k:,} neighbours of {n_items:,} items", "Lower k.")
        keys = id_hashes(self.history_.items[:n_items])
        self.similarities_ = largest_products(left, right, k, keys, with_diagonal=with_itself)

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        return dense_product(profiles, self.similarities_)


class DecayItemKNN(_NearestItems):
    """Item-based top-N with decay before and after the similarities (as in Liu et al., RecSys 2010).

    With w_ui = 2^(-age / half_life), items i and j are as similar as the cosine of their columns of w. Each
    item keeps its `k` most similar, and score(u, j) = sum over u's items i of p_ui similarity(i, j), where
    p_ui halves every `profile_half_life` back from u's newest row. Every row counts, whatever its rating.

    half_life: a duration, or None for no decay. "auto" is half the training rows' mean age.
    profile_half_life: a duration, None, or "same" to follow `half_life`.

    Newer rows join the profile. A user with no seen item gets decayed popularity. An unseen item scores 0.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample").before("2000-01-01")
    >>> model = DecayItemKNN(half_life="2 years", profile_half_life="90 days").fit(data, now=data.end)
    >>> model.recommend([2], n=3)["rank"].tolist()
    [1, 2, 3]
    """

    def __init__(
        self, k: int = 200, half_life: Duration = "auto", profile_half_life: Duration = "same"
    ) -> None:
        self.k = k
        self.half_life = half_life
        self.profile_half_life = profile_half_life

    def _learn(self, rows: sparse.csr_array) -> None:
        unit_columns = rows.multiply(rows.power(2).sum(axis=0) ** -0.5)
        self._keep_nearest(unit_columns.T, unit_columns, with_itself=False)


class RP3beta(_NearestItems):
    """Three steps of a random walk, divided by popularity^beta (Paudel et al., TiiS 2016).

    The walk goes from the user to one of their items i, to someone who has i, and to one of that person's
    items j. With the weights w and the profile p of `DecayItemKNN`,

        score(u, j) = sum_i p_ui sum_v (w_vi / w_.i) (w_vj / w_v.) / w_.j^beta

    where a dot stands for a sum. Each item i keeps the `k` items that it leads to most.

    beta: 0 is the plain walk, which favours popular items. Larger values favour rare ones.
    The half-lives and the fallbacks are those of `DecayItemKNN`. By default nothing fades, as in the paper.

    >>> import pandas as pd, tarslib as tl
    >>> rows = {"user": ["ann", "bo", "bo", "cy"], "item": ["tea", "tea", "milk", "beer"]}
    >>> log = tl.Dataset(pd.DataFrame(rows).assign(time="2024-01-01"))
    >>> RP3beta(beta=0).fit(log, now=log.end).score_items(["ann"], ["tea", "milk", "beer"])
    array([[0.75, 0.25, 0.  ]])
    """

    def __init__(
        self,
        beta: float = 0.3,
        k: int = 200,
        half_life: Duration = None,
        profile_half_life: Duration = "same",
    ) -> None:
        self.beta = beta
        self.k = k
        self.half_life = half_life
        self.profile_half_life = profile_half_life

    def _learn(self, rows: sparse.csr_array) -> None:
        check_number("beta", self.beta, 0, 2)
        popularity = rows.sum(axis=0)
        item_to_user = rows.multiply(1 / popularity).T
        user_to_item = rows.multiply(1 / rows.sum(axis=1)[:, None])
        self._keep_nearest(item_to_user, user_to_item.multiply(popularity**-self.beta), with_itself=True)
