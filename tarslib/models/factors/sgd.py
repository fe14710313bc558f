"""The one SGD behind time-aware Bias, MF and time-aware MF. A model names its terms by their penalties."""

from collections.abc import Mapping

import numpy as np

from tarslib.core.checks import check_memory
from tarslib.core.progress import progress
from tarslib.models.factors._sgd_kernels import Rows, Terms, descend
from tarslib.models.factors.groups import gather
from tarslib.models.factors.least_squares import Offsets
from tarslib.models.history import History

FACTOR_TERMS = ("user_factors", "item_factors", "factor_drift", "factor_day")
# The column of `Rows` that says which entry of each term a row uses.
_INDEXED_BY = dict(
    zip(Terms._fields, ("user", "item", "user", "day", "bin", "user", "item", "user", "day"), strict=True)
)
_ALWAYS_THERE = ("user", "item", "user_factors", "item_factors")
_FIRST_SPREAD = 0.1
_ROWS_PER_BLOCK = 2**17


def run_sgd(
    history: History,
    rows: Rows,
    start: Offsets | None,
    penalties: Mapping[str, float],
    n_factors: int,
    learning_rate: float,
    n_iter: int,
    seed: int,
) -> tuple[Terms, np.ndarray]:
    """The terms in the ratings' own units, and the training RMSE during each pass.

    It minimises the squared errors plus, for each term in `penalties`, its penalty times its squared size.
    With no `start`, there is no mean and there are no offsets.
    """
    rng = np.random.default_rng(seed)
    targets = history.rating - (start.mean if start else 0.0)
    # In this unit one learning rate and one penalty suit every rating scale, outliers included.
    unit = max(history.rating.std(), np.abs(targets).max() / 5) or 1.0
    counts = {side: np.bincount(getattr(rows, side)) for side in ("user", "item", "day", "bin")}
    n_rows = {
        term: counts[side] if term in penalties or term in _ALWAYS_THERE else np.empty(0)
        for term, side in _INDEXED_BY.items()
    }
    terms = _first_terms(n_rows, n_factors, rng)
    if start:
        terms.user[:], terms.item[:] = start.user / unit, start.item / unit
    else:  # the first factor starts out as the mean
        level = targets.mean() / unit
        terms.user_factors[:, 0] += np.sqrt(abs(level))
        terms.item_factors[:, 0] += np.sqrt(abs(level)) * np.sign(level)
    per_row = [(penalties.get(term, 0) / n.clip(1)).astype(np.float32) for term, n in n_rows.items()]

    order = _shuffled(history.user, rng)
    kinds = [np.uint32] * 4 + [np.float32] * 2
    rows = Rows(*(c.astype(kind)[order[: len(c)]] for c, kind in zip(rows, kinds, strict=True)))
    ratings = (targets / unit).astype(np.float32)[order]
    rmse = np.empty(n_iter)
    for epoch in progress(range(n_iter), "SGD"):
        errors = {"user": np.zeros(history.n_users), "item": np.zeros(history.n_seen)}
        rate = np.float32(learning_rate * (1 - epoch / n_iter))
        # Dividing, where a plain gradient step would subtract, is stable under a penalty of any size.
        keep = Terms(*(1 / (1 + rate * penalty) for penalty in per_row))
        rmse[epoch] = np.sqrt(descend(rows, ratings, terms, keep, rate, *errors.values()) / len(ratings))
        if not rmse[epoch] < 100:
            raise ValueError(f"SGD diverged in pass {epoch + 1}: lower learning_rate from {learning_rate:g}.")
        for side, error in errors.items() if start else ():
            # Half a Newton step for each side, as both answer the same errors. It is zero at Bias's solution.
            offsets, penalty = getattr(terms, side), penalties[side]
            offsets += (error - penalty * offsets) / (counts[side] + penalty) / 2
    return _in_rating_units(terms, unit), rmse * unit


def _shuffled(users: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order of the rows, a block of users at a time, so that their terms stay in the CPU's cache."""
    order, n_blocks = rng.permutation(len(users)), len(users) // _ROWS_PER_BLOCK + 1
    return order[gather(users[order] % n_blocks, n_blocks)[1]]


def _first_terms(n_rows: Mapping[str, np.ndarray], n_factors: int, rng: np.random.Generator) -> Terms:
    n_bytes = 20 * n_factors * sum(len(n_rows[term]) for term in FACTOR_TERMS)
    check_memory(n_bytes, f"A model with {n_factors:,} factors", "Use fewer factors.")
    shapes = ((len(n), n_factors) if term in FACTOR_TERMS else len(n) for term, n in n_rows.items())
    terms = Terms(*(np.zeros(shape, np.float32) for shape in shapes))
    for factors in (terms.user_factors, terms.item_factors):
        factors[:] = rng.normal(0, _FIRST_SPREAD, factors.shape)
    return terms


def _in_rating_units(terms: Terms, unit: float) -> Terms:
    """A term that was left out becomes a single zero, which `lookup` then gives for every code."""
    filled = (values.astype(float) if len(values) else np.zeros((1, *values.shape[1:])) for values in terms)
    return Terms(*(values * (np.sqrt(unit) if values.ndim == 2 else unit) for values in filled))
