"""Models of what follows what. An event is all the rows of one user at one instant, in no order."""

import math

import numpy as np
from scipy import sparse

from tarslib.core.checks import check_memory, check_number, check_positive
from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models.algebra import dense_product, gram_matrix, ridge_inverse
from tarslib.models.history import History
from tarslib.models.linear._kernels import add_what_came_before
from tarslib.models.linear.profiles import ProfileModel, Steps, fading_steps
from tarslib.models.queries import spell_out
from tarslib.models.timelines import Timelines

# Popularity is added with this weight: enough to order the items that tie, and too little to do more.
_TIE_BREAK = 1e-9
_HALVINGS_THAT_COUNT = 30


class _SequenceModel(ProfileModel):
    def _fit(self, history: History) -> None:
        self.popularity_ = np.bincount(history.item) / len(history.item)
        self._learn(Timelines.of_training(history))

    def _learn(self, timelines: Timelines) -> None:
        raise NotImplementedError

    def _finish(self, scores: np.ndarray, is_empty: np.ndarray) -> None:
        scores += _TIE_BREAK * self.popularity_


class Markov(_SequenceModel):
    """What followed the user's last few events when other people had them: a first-order Markov chain.

    Each pair of successive events A and B of a user adds 1 / (|A| |B|) to count(i, j), for every i in A and
    j in B. Row i of `transitions_` is count(i, j) as shares of its total. Then

        score(u, j) = sum over u's last events A, of weight(A) mean over i in A of transitions(i, j)

    where the last event weighs 1, the one before 1/2, and so on.

    n_events: how many of the last events count.

    Newer rows are the last events. Popularity orders the items that tie, so it answers for a user with no
    rows. An unseen item scores 0.

    >>> import pandas as pd, tarslib as tl
    >>> rows = {"user": ["ann", "ann", "ann", "bo"], "item": ["I", "II", "III", "I"]}
    >>> log = tl.Dataset(pd.DataFrame(rows).assign(time=pd.date_range("2024-01-01", periods=4)))
    >>> Markov().fit(log, now=log.end).recommend(["bo"], n=1)["item"].tolist()
    ['II']
    """

    def __init__(self, n_events: int = 3) -> None:
        self.n_events = n_events

    def _learn(self, timelines: Timelines) -> None:
        check_number("n_events", self.n_events, 1, whole=True)
        places = (timelines.event, timelines.item)
        events = sparse.csr_array((1 / timelines.event_size, places))
        is_last = np.zeros(events.shape[0], bool)
        is_last[timelines.event[timelines.stops - 1]] = True
        followed = np.flatnonzero(~is_last)
        sizes = np.diff(events.indptr).astype(float)
        n_pairs = min(sizes[followed] @ sizes[followed + 1], float(events.shape[1]) ** 2)
        what = f"Counting {n_pairs:,.0f} pairs of items in successive events"
        check_memory(24 * n_pairs, what, "Use RP3beta, or leave out the very large events.")
        counts = events[followed].T @ events[followed + 1]
        totals = counts.sum(axis=1)
        self.transitions_ = counts.multiply(1 / np.where(totals > 0, totals, 1)[:, None]).tocsr()

    def _steps(self, timelines: Timelines, run_length: int) -> Steps:
        event = timelines.event
        last_event = np.append(event, 0)[timelines.stops - 1]
        first_row = event.searchsorted(last_event - self.n_events + 1)
        query, row = spell_out(first_row.clip(timelines.starts, timelines.stops), timelines.stops)
        weight = np.exp2(event[row] - last_event[query]) / timelines.event_size[row]
        return Steps(np.zeros(len(last_event)), query, timelines.item[row], weight)

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        return dense_product(profiles, self.transitions_)


class SequenceEASE(_SequenceModel):
    """A ridge regression from a user's earlier items to their next event, in closed form.

    It is in the line of TALE (Park et al., WSDM 2025). An event of n rows is the vector a, with 1 / sqrt(n)
    for each row's item. The profile after an event is x = a + d x', where x' is the profile before it and
    d = 2^(-1 / memory). B minimises, over all events but each user's first,

        sum |a - x' B|^2 + penalty |B|^2

    and a user's scores are their latest profile times B.

    memory: the number of events after which an event's weight has halved.
    max_items: the regression is among this many of the most used items. Its cost grows with the cube.

    Newer rows join the profile. Popularity orders the items that tie, so it answers for a user with no rows
    and for the items outside the regression. An unseen item scores 0.

    >>> import pandas as pd, tarslib as tl
    >>> rows = {"user": ["ann", "ann", "ann", "bo"], "item": ["I", "II", "III", "I"]}
    >>> log = tl.Dataset(pd.DataFrame(rows).assign(time=pd.date_range("2024-01-01", periods=4)))
    >>> SequenceEASE().fit(log, now=log.end).recommend(["bo"], n=2)["item"].tolist()
    ['II', 'III']
    """

    def __init__(self, penalty: float = 200.0, memory: float = 1.5, max_items: int = 3_000) -> None:
        self.penalty = penalty
        self.memory = memory
        self.max_items = max_items

    def _learn(self, timelines: Timelines) -> None:
        check_positive("penalty", self.penalty)
        check_number("memory", self.memory, 0.01, 1_000)
        check_number("max_items", self.max_items, 1, whole=True)
        n_rows = np.bincount(timelines.item)
        self._items = np.sort(np.argsort(-n_rows, kind="stable")[: self.max_items])
        n_items = len(self._items)
        check_memory(32 * n_items**2, f"A regression among {n_items:,} items", "Lower max_items.")

        gram, after_before = self._sums(timelines)
        with one_blas_thread():  # the rounding of BLAS varies with its thread count
            self._slopes = ridge_inverse(gram, self.penalty) @ after_before.T

    def _sums(self, timelines: Timelines) -> tuple[np.ndarray, np.ndarray]:
        """The sums of x'x'^T and of a x'^T, among the items of the regression."""
        n_items = len(self._items)
        column = np.full(self.history_.n_seen, -1)
        column[self._items] = np.arange(n_items)
        kept = column[timelines.item] >= 0
        owner = timelines.owner[kept]
        event = timelines.event[kept]
        item = column[timelines.item[kept]]
        weight = timelines.event_size[kept] ** -0.5

        fading = np.exp2(-np.arange(math.ceil(_HALVINGS_THAT_COUNT * self.memory) + 1) / self.memory)
        after_before = np.zeros((n_items, n_items))
        in_threads(add_what_came_before, n_items, owner, event, item, weight, fading, after_before)

        # Summing x x^T = (a + d x')(a + d x')^T over a user's events leaves only sums that are cheap.
        events = sparse.csr_array((weight, (item, event)), shape=(n_items, timelines.event[-1] + 1))
        last_profiles = self._as_matrix(self._steps(timelines, 1))[:, self._items]
        d = fading[1]
        gram = gram_matrix(events)
        gram -= gram_matrix(last_profiles.T)
        gram += d * (after_before + after_before.T)
        gram /= 1 - d**2
        return gram, after_before

    def _steps(self, timelines: Timelines, run_length: int) -> Steps:
        return fading_steps(timelines, run_length, timelines.event / self.memory, timelines.event_size**-0.5)

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        scores = np.zeros(profiles.shape)
        scores[:, self._items] = profiles[:, self._items] @ self._slopes
        return scores
