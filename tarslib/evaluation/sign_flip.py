"""The sign-flip test of a mean difference, and the interval that comes from inverting it.

If two models are equally good, each user's difference was as likely to have the other sign. The p-value is
the chance that random signs give a total as far from zero as the real one. That chance is calculated and
not sampled, so it needs no seed and can be as small as any `alpha`.
"""

from functools import lru_cache
from itertools import product

import numpy as np

# The exact chance is found for up to this many distinct sizes, if its tables stay this short.
_MOST_SIZES = 24
_MOST_TOTALS = 2**16
# Otherwise the largest differences get every pattern of signs, and the sum of the rest is taken as normal.
_N_LARGEST = 10
_SIGNS = np.array(list(product((-1.0, 1.0), repeat=_N_LARGEST)))
# Numbers that are this close, relative to the largest, differ by rounding alone.
_DECIMALS = 9
_TOLERANCE = 10.0**-_DECIMALS


def p_value(differences: np.ndarray) -> float:
    """The two-sided p-value for the sum of the users' differences.

    >>> round(p_value(np.array([1.0] * 11 + [-1.0] * 3)), 3)
    0.057
    """
    moved = differences[differences != 0]
    if len(moved) == 0:
        return 1.0
    moved = moved / np.abs(moved).max()
    sizes = np.abs(moved)
    total = abs(moved.sum())
    chance = _exact_chance(sizes, total)
    if chance is None:
        chance = _approximate_chance(sizes, total)
    return min(1.0, 2 * chance)


def interval(parts: np.ndarray, shares: np.ndarray, p: float, alpha: float) -> tuple[float, float]:
    """Every true difference that the test would not reject. It excludes zero exactly when p < alpha.

    parts: what each user adds to the difference. For a plain mean of n users, their difference over n.
    shares: each user's weight in the mean, above 0 and 1 in all. For a plain mean, 1 / n.
    p: the `p_value` of the parts.

    A true difference d is tested on `parts - d * shares`.
    """
    if 2 * 0.5 ** len(parts) >= alpha:
        # Even if all of these few users agreed, that would not be rare enough to reject anything.
        return -np.inf, np.inf
    low = _lower_end(parts, shares, p, alpha)
    high = 0.0 - _lower_end(-parts, shares, p, alpha)  # a bare minus would turn 0.0 into -0.0
    return low, high


def _lower_end(parts: np.ndarray, shares: np.ndarray, p: float, alpha: float) -> float:
    """The smallest true difference that the test does not reject."""
    from scipy.optimize import brentq
    from scipy.special import ndtri

    def margin(true_difference: float) -> float:
        residuals = parts - true_difference * shares
        chance = _approximate_chance(np.abs(residuals), residuals.sum())
        # On the normal scale this is nearly a straight line, so the search takes few steps.
        return ndtri(max(chance, 1e-300)) - ndtri(alpha / 2)

    mean = parts.sum()
    lowest = (parts / shares).min()
    precision = _TOLERANCE * np.abs(parts).sum()
    if mean - lowest <= precision or margin(lowest) >= 0:
        end = min(lowest, mean)
    else:
        end = brentq(margin, lowest, mean, xtol=precision)

    # The search is approximate, while p may be exact. So p decides on which side of zero the end lies.
    if p < alpha and mean > 0:
        return float(max(end, precision))
    if end > -10 * precision:
        return float(min(mean, 0.0))
    return float(end)


def _exact_chance(sizes: np.ndarray, total: float) -> float | None:
    """The chance that `sizes` with random signs add up to `total` or more. None if that is too much work."""
    _, first, counts = np.unique(sizes.round(_DECIMALS), return_index=True, return_counts=True)
    if len(counts) > _MOST_SIZES:
        return None
    # Two tables, of half the sizes each, are far shorter than one table of all.
    distinct = sizes[first]
    left = _distribution(distinct[0::2], counts[0::2])
    right = _distribution(distinct[1::2], counts[1::2])
    if left is None or right is None:
        return None
    left_totals, left_chances = left
    right_totals, right_chances = right
    chance_from = np.append(np.cumsum(right_chances[::-1])[::-1], 0.0)
    needed = total - left_totals - _TOLERANCE * len(sizes)
    return float(left_chances @ chance_from[np.searchsorted(right_totals, needed)])


def _distribution(sizes: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Every total that random signs can give, in order, and its chance. None if there are too many."""
    totals = np.zeros(1)
    chances = np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        if len(totals) * (count + 1) > _MOST_TOTALS:
            return None
        sign_sums = np.arange(-count, count + 1, 2)
        all_totals = np.add.outer(size * sign_sums, totals).ravel()
        all_chances = np.outer(_binomial_chances(count), chances).ravel()
        _, first, group = np.unique(all_totals.round(_DECIMALS), return_index=True, return_inverse=True)
        totals = all_totals[first]
        chances = np.bincount(group, all_chances)
    return totals, chances


@lru_cache(maxsize=64)
def _binomial_chances(n_signs: int) -> np.ndarray:
    """The chance that 0, 1, 2 ... of these random signs are positive."""
    from scipy.stats import binom

    return binom.pmf(np.arange(n_signs + 1), n_signs, 0.5)


def _approximate_chance(sizes: np.ndarray, total: float) -> float:
    """The same chance for any number of users. It is still exact for up to `_N_LARGEST` of them."""
    from scipy.special import ndtr

    padded = np.concatenate([np.zeros(_N_LARGEST), sizes])
    ordered = np.sort(padded)
    largest = ordered[-_N_LARGEST:]
    rest = ordered[:-_N_LARGEST]
    slack = _TOLERANCE * largest[-1]
    excess = _SIGNS @ largest - total + slack
    spread = np.sqrt(rest @ rest)
    if spread <= slack:
        return float(np.mean(excess >= 0))
    return float(np.mean(ndtr(excess / spread)))
