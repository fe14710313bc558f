"""kNN, and kNN that forgets."""

import math

from tarslib.core.times import Duration, in_days
from tarslib.models.knn.neighbourhood import Neighbourhood


class KNN(Neighbourhood):
    """k nearest neighbours, as in Equation 1 of Campos, Díez and Cantador. By item:

        r(u, i) = mean_i + sum_j sim(i, j) (r_uj - mean_j) / sum_j sim(i, j)

    j runs over those of i's k neighbours that u rated. sim is Pearson's correlation over the users who rated
    both, around each item's overall mean, times min(common users / full_overlap, 1). The neighbours are the
    k items of highest positive similarity. Where u rated none of them, or u or i is unknown, Bias answers
    instead, and `falls_back` says so.

    Rows from after the fit count for their own user. By item they are further votes. By user, that user's
    mean and neighbours are found again.

    by: "item", or "user" to swap the roles of users and items.
    center: False leaves the means out of the formula above, which is the equation as printed.

    Learned: `neighbours()`.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> star_wars = 260
    >>> nearest = KNN().fit(data, now=data.end).neighbours(star_wars)["neighbour"][0]
    >>> data.items.loc[nearest, "title"][:20]
    'Star Wars: Episode V'
    """

    def __init__(self, k: int = 200, by: str = "item", center: bool = True, full_overlap: int = 50) -> None:
        self.k = k
        self.by = by
        self.center = center
        self.full_overlap = full_overlap


class TimeWeightKNN(KNN):
    """kNN in which older ratings weigh less (Ding and Li, CIKM 2005).

    In both of KNN's sums, sim is multiplied by 2^(-age of the rating / half_life). The similarities, the
    means and the fallback stay as they are. Only differences in age matter, so scores ignore `time`.

    half_life: a duration, or None for plain KNN. The default is the paper's exp(-days / 250): the paper
        calls 250 days the half-life, but that weight halves in 250 ln 2 days.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> def best_item(model):
    ...     return model.fit(data, now=data.end).recommend([15], n=1)["item"].item()
    >>> best_item(TimeWeightKNN(half_life=None)) == best_item(KNN()) != best_item(TimeWeightKNN())
    True
    """

    def __init__(
        self,
        k: int = 200,
        by: str = "item",
        center: bool = True,
        full_overlap: int = 50,
        half_life: Duration = "173.287 days",
    ) -> None:
        super().__init__(k, by, center, full_overlap)
        self.half_life = half_life

    def _decay_rate(self) -> float:
        return math.log(2) / in_days(self.half_life, "half_life")
