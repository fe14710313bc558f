"""The one SGD behind time-aware Bias, MF and time-aware MF. The first two leave out terms of the last."""

import numpy as np
import pandas as pd

from tarslib.core.checks import check_memory, check_number, check_positive, check_seed
from tarslib.core.progress import progress
from tarslib.models.factors._sgd_kernels import Rows, Terms, descend
from tarslib.models.factors.bias import OffsetModel
from tarslib.models.history import History, group_positions
from tarslib.models.offsets import Offsets

# The column of `Rows` that says which entry of each term a row uses.
_CODES_OF = {
    "user": "user",
    "item": "item",
    "drift": "user",
    "day": "day",
    "bin": "bin",
    "user_factors": "user",
    "item_factors": "item",
    "factor_drift": "user",
    "factor_day": "day",
}
_FACTOR_TERMS = ("user_factors", "item_factors", "factor_drift", "factor_day")
# The kernel always reads these. A model without them has offsets of zero, or zero factors.
_STATIC_TERMS = ("user", "item", "user_factors", "item_factors")
_FIRST_SPREAD = 0.1
_ROWS_PER_BLOCK = 2**17
_DIVERGED_RMSE = 100


class SGDModel(OffsetModel):
    """A model that starts from the offsets of Bias, and learns its further terms by SGD.

    It minimises the squared errors plus, for each term, its penalty times its squared size. A subclass says
    which terms it has by giving their penalties.
    """

    learning_rate: float
    n_iter: int
    seed: int

    def _first_offsets(self, history: History) -> Offsets | None:
        """Where the offsets start. None is for a model that has neither offsets nor a mean."""
        return self._solve_offsets(history)

    def _checked_n_factors(self) -> int:
        return 0

    def _checked_penalties(self) -> dict[str, float]:
        """The penalty on each term that the model has, by the term's name in `Terms`."""
        return {"user": self.user_penalty, "item": self.item_penalty}

    def _optional_penalties(self, *terms: str) -> dict[str, float]:
        """The parameters TERM_penalty of these terms. A penalty of None leaves its term out."""
        penalties = {}
        for term in terms:
            penalty = getattr(self, f"{term}_penalty")
            if penalty is not None:
                check_number(f"{term}_penalty", penalty, 0)
                penalties[term] = penalty
        return penalties

    def _training_rows(self, history: History) -> Rows:
        return Rows(history.user, history.item)

    def _fit(self, history: History) -> None:
        check_positive("learning_rate", self.learning_rate)
        check_number("n_iter", self.n_iter, 1, whole=True)
        check_seed(self.seed)
        offsets = self._first_offsets(history)
        self._penalties = self._checked_penalties()
        n_factors = self._checked_n_factors()
        rows = self._training_rows(history)

        mean = offsets.mean if offsets else 0.0
        targets = history.rating - mean
        # In this unit, one learning rate and one penalty suit every rating scale, even one with outliers.
        self._unit = max(history.rating.std(), np.abs(targets).max() / 5) or 1.0
        targets /= self._unit

        rng = np.random.default_rng(self.seed)
        counts = self._row_counts(rows)
        terms = _random_terms(counts, n_factors, rng)
        if offsets:
            terms.user[:] = offsets.user / self._unit
            terms.item[:] = offsets.item / self._unit
        else:
            _start_first_factor_at(targets.mean(), terms)
        rows, targets = _shuffled(rows, targets, rng)
        rmse = self._descend(rows, targets, terms, counts, has_offsets=offsets is not None)

        self._terms = Terms(*(_in_rating_units(values, self._unit) for values in terms))
        self._offsets = Offsets(mean, self._terms.user, self._terms.item)
        passes = pd.RangeIndex(1, self.n_iter + 1, name="pass")
        self.training_rmse_ = pd.Series(rmse * self._unit, passes, name="rmse")

    def _row_counts(self, rows: Rows) -> dict[str, np.ndarray]:
        """For each term, the number of rows that use each of its entries."""
        by_column = {column: np.bincount(getattr(rows, column)) for column in set(_CODES_OF.values())}
        counts = {}
        for term, column in _CODES_OF.items():
            is_used = term in self._penalties or term in _STATIC_TERMS
            counts[term] = by_column[column] if is_used else np.empty(0)
        return counts

    def _descend(
        self, rows: Rows, targets: np.ndarray, terms: Terms, counts: dict[str, np.ndarray], has_offsets: bool
    ) -> np.ndarray:
        """Change `terms` in `n_iter` passes over the rows. Returns the training RMSE during each pass."""
        # The rows that use an entry share its penalty equally.
        row_penalties = [
            (self._penalties.get(term, 0) / counts[term].clip(1)).astype(np.float32) for term in Terms._fields
        ]
        rmse = np.empty(self.n_iter)
        for n_done in progress(range(self.n_iter), "SGD"):
            rate = np.float32(self.learning_rate * (1 - n_done / self.n_iter))
            # A plain gradient step would subtract the penalty. Dividing is stable under any penalty.
            shrink = Terms(*(1 / (1 + rate * penalty) for penalty in row_penalties))
            user_errors = np.zeros(len(terms.user))
            item_errors = np.zeros(len(terms.item))
            loss = descend(rows, targets, terms, shrink, rate, user_errors, item_errors)
            rmse[n_done] = np.sqrt(loss / len(targets))
            if np.isnan(loss) or rmse[n_done] >= _DIVERGED_RMSE:
                raise ValueError(
                    f"SGD diverged in pass {n_done + 1}. Use a learning_rate below {self.learning_rate:g}."
                )
            if has_offsets:
                _move_offsets(terms.user, user_errors, counts["user"], self.user_penalty)
                _move_offsets(terms.item, item_errors, counts["item"], self.item_penalty)
        return rmse


def _random_terms(counts: dict[str, np.ndarray], n_factors: int, rng: np.random.Generator) -> Terms:
    """Small random factors for users and items, and zeros for the other terms."""
    n_vectors = sum(len(counts[term]) for term in _FACTOR_TERMS)
    check_memory(20 * n_factors * n_vectors, f"A model with {n_factors:,} factors", "Use fewer factors.")
    zeros = {}
    for term, term_counts in counts.items():
        shape = (len(term_counts), n_factors) if term in _FACTOR_TERMS else (len(term_counts),)
        zeros[term] = np.zeros(shape, np.float32)
    terms = Terms(**zeros)
    for factors in (terms.user_factors, terms.item_factors):
        factors[:] = rng.normal(0, _FIRST_SPREAD, factors.shape)
    return terms


def _start_first_factor_at(mean: float, terms: Terms) -> None:
    """Make the product of the first factors about `mean`."""
    root = np.sqrt(abs(mean))
    terms.user_factors[:, 0] += root
    terms.item_factors[:, 0] += root * np.sign(mean)


def _shuffled(rows: Rows, targets: np.ndarray, rng: np.random.Generator) -> tuple[Rows, np.ndarray]:
    """The rows and their targets in random order, in the 32-bit types of the kernel.

    They come a block of users at a time, so that these users' terms stay in the processor's cache.
    """
    order = rng.permutation(len(targets))
    n_blocks = len(targets) // _ROWS_PER_BLOCK + 1
    _, by_block = group_positions(rows.user[order] % n_blocks, n_blocks)
    order = order[by_block]

    def in_order(column: np.ndarray) -> np.ndarray:
        column = column.astype(np.float32 if column.dtype.kind == "f" else np.uint32)
        return column[order] if len(column) else column

    return Rows(*map(in_order, rows)), in_order(targets)


def _move_offsets(offsets: np.ndarray, errors: np.ndarray, counts: np.ndarray, penalty: float) -> None:
    """Half a Newton step, since users and items answer the same errors. It is zero at Bias's solution."""
    offsets += (errors - penalty * offsets) / (counts + penalty) / 2


def _in_rating_units(values: np.ndarray, unit: float) -> np.ndarray:
    """A learned term on the scale of the ratings."""
    if len(values) == 0:
        # A term that was left out becomes one zero, so that `lookup` gives zero for every code.
        return np.zeros((1, *values.shape[1:]))
    is_factor = values.ndim == 2
    return values.astype(float) * (np.sqrt(unit) if is_factor else unit)
