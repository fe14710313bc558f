from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tarslib.evaluation.sign_flip import interval, p_value
from tests.evaluation.simulation import miss_rate


def of_mean(differences, alpha=0.05):
    shares = np.full(len(differences), 1 / len(differences))
    parts = np.array(differences) * shares
    p = p_value(parts)
    return (*interval(parts, shares, p, alpha), p)


def by_every_pattern(differences):
    signs = np.array(list(product((-1, 1), repeat=len(differences))))
    return np.mean(np.abs(signs @ differences) >= abs(differences.sum()) - 1e-9)


@pytest.mark.parametrize(("wins", "ties", "losses"), [(11, 0, 3), (11, 5000, 3), (6, 9, 0), (530, 70, 470)])
def test_differences_of_one_size_give_the_sign_test(wins, ties, losses):
    p = p_value(np.repeat([0.1, 0, -0.1], [wins, ties, losses]))
    assert p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize("seed", range(4))
def test_p_is_exact_for_few_users(seed):
    rng = np.random.default_rng(seed)
    for differences in (rng.normal(0.4, 1, 15), rng.integers(-2, 4, 15) / 3):
        assert p_value(differences) == pytest.approx(by_every_pattern(differences))


@pytest.mark.parametrize("n_users", [25, 60, 300])
def test_p_is_close_to_random_flips_for_many_users(n_users):
    rng = np.random.default_rng(n_users)
    differences = rng.standard_t(2, n_users)
    differences += 2 * stats.sem(differences) - differences.mean()
    totals = rng.choice([-1.0, 1.0], (40_000, n_users)) @ differences
    assert p_value(differences) == pytest.approx(np.mean(np.abs(totals) >= differences.sum()), abs=0.004)


@pytest.mark.parametrize(("n_users", "tolerance"), [(6, 1e-6), (10, 1e-6), (15, 0.01)])
def test_the_interval_ends_where_the_test_begins_to_reject(n_users, tolerance):
    differences = np.random.default_rng(0).exponential(size=n_users)
    low, high, _ = of_mean(differences)
    for outside, inside in ((low - tolerance, low + tolerance), (high + tolerance, high - tolerance)):
        assert by_every_pattern(differences - outside) < 0.05 <= by_every_pattern(differences - inside)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([-1, -0.1, 0.1, 1 / 3, 1]) | st.floats(-1, 3).map(lambda x: round(x, 6)), min_size=1
    ),
    st.sampled_from([0, 3, 200]),
    st.sampled_from([1e-6, 0.01, 0.05, 0.0625, 0.5]),
)
def test_the_interval_excludes_zero_exactly_when_p_is_below_alpha(moved, n_ties, alpha):
    differences = np.concatenate([moved, np.zeros(n_ties)])
    low, high, p = of_mean(differences, alpha)
    assert (low > 0 or high < 0) == (p < alpha)
    assert low - 1e-12 <= differences.mean() <= high + 1e-12
    assert of_mean(-differences[::-1], alpha) == pytest.approx((-high, -low, p), abs=1e-7)


def test_five_users_can_rule_nothing_out_and_six_can():
    assert of_mean([1, 2, 3, 4, 5]) == (-np.inf, np.inf, 1 / 16)
    assert of_mean([1, 2, 3, 4, 5, 6]) == pytest.approx((1, 6, 1 / 32))


@pytest.mark.parametrize(
    ("kind", "n_users", "least", "most"),
    [
        ("normal", 10, 0.02, 0.08),
        ("heavy tails", 40, 0.02, 0.08),
        ("ties", 20, 0, 0.05),
        ("sparse", 200, 0.02, 0.08),
        ("ties, with a gain", 40, 0.02, 0.08),
        ("skewed", 200, 0.02, 0.09),
    ],
)
def test_the_interval_misses_the_truth_at_about_the_stated_rate(kind, n_users, least, most):
    assert least <= miss_rate(kind, n_users, n_trials=300) <= most
