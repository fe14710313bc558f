"""Lists and ranks against a plain sort."""

import numba
import numpy as np
import pandas as pd
import pytest

from tarslib.core.ids import id_hashes
from tarslib.models.offer import Offer
from tarslib.models.queries import Queries
from tarslib.models.ranking import Product, pair_draws, rank, seeded_hashes
from tests.logs import day

# Enough of both for several tiles, the last of them part full.
USERS = pd.Index([f"u{number}" for number in range(170)])
ITEMS = pd.Index(np.arange(1000, 2100))
SHAPE = (len(USERS), len(ITEMS))
QUERIES = Queries.of(USERS, day(0))
SCORES = {
    "distinct": lambda rng: rng.normal(size=SHAPE),
    "float32": lambda rng: rng.normal(size=SHAPE).astype(np.float32),
    "few whole values": lambda rng: rng.integers(3, size=SHAPE),
    "constant": lambda rng: np.zeros(SHAPE),
    "infinities": lambda rng: rng.choice([-np.inf, -0.0, 0.0, np.inf], SHAPE),
    "all minus infinity": lambda rng: np.full(SHAPE, -np.inf),
    "rising": lambda rng: np.broadcast_to(np.arange(len(ITEMS), dtype=float), SHAPE),
}


@pytest.fixture(autouse=True, params=[1, 3])
def n_threads(request, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", request.param)


def ranked(score, queries, items, n, taken, **options):
    return rank(score, queries, items, Offer.of(queries, items, taken), n, **options)


def pairs(mask):
    query, item = np.nonzero(mask)
    rows = pd.DataFrame({"query": query, "user": USERS[query], "item": ITEMS[item]})
    return rows.sample(frac=1, random_state=0)


def some_taken(rng):
    """From a user who has nothing to one who has everything."""
    return rng.random(SHAPE) < np.linspace(0, 1, len(USERS))[:, None]


def naive_lists(scores, is_taken, seed=0):
    draws = pair_draws(seeded_hashes(USERS, seed, "ties")[:, None], id_hashes(ITEMS)[None, :])
    best_first = np.lexsort((draws, scores))[:, ::-1]
    is_listed = ~is_taken & (scores > -np.inf)
    return [order[listed[order]].tolist() for order, listed in zip(best_first, is_listed, strict=True)]


def place_in(whole_list, item):
    return whole_list.index(item) + 1 if item in whole_list else np.inf


def from_table(scores):
    return lambda queries: scores[USERS.get_indexer(queries.users)]


def assert_lists(found, scores, lists):
    for top, top_scores, row, whole_list in zip(found.top, found.scores, scores, lists, strict=True):
        expected = whole_list[: len(top)]
        assert top.tolist() == expected + [-1] * (len(top) - len(expected))
        assert top_scores[: len(expected)].tolist() == row[expected].tolist()


@pytest.mark.parametrize("n", [1, 10, 2000])
@pytest.mark.parametrize("kind", SCORES)
def test_lists_and_ranks_equal_a_naive_sort(kind, n):
    rng = np.random.default_rng(0)
    scores = SCORES[kind](rng)
    is_taken = some_taken(rng)
    targets = pairs((rng.random(SHAPE) < 0.005) & ~is_taken)
    twice = pd.concat([pairs(is_taken)] * 2)
    found = ranked(from_table(scores), QUERIES, ITEMS, n, taken=twice, targets=targets, seed=5, block_size=50)
    lists = naive_lists(scores, is_taken, seed=5)
    assert_lists(found, scores, lists)
    places = zip(targets["query"], ITEMS.get_indexer(targets["item"]), strict=True)
    assert found.target_ranks.tolist() == [place_in(lists[query], item) for query, item in places]


@pytest.mark.parametrize("whole_list", [False, True])
def test_a_product_ranks_as_its_scores_do(whole_list):
    rng = np.random.default_rng(0)
    users, items = (rng.integers(-3, 4, (size, 4)).astype(np.float32) for size in SHAPE)  # exact, with ties
    scores = users @ items.T
    is_taken = some_taken(rng)
    options = {"taken": pairs(is_taken), "targets": pairs(~is_taken).head(9) if whole_list else None}
    found = ranked(lambda queries: Product(from_table(users)(queries), items), QUERIES, ITEMS, 20, **options)
    assert_lists(found, scores, naive_lists(scores, is_taken))
    expected = ranked(from_table(scores), QUERIES, ITEMS, 20, **options)
    np.testing.assert_array_equal(found.target_ranks, expected.target_ranks)


@pytest.mark.parametrize("block_size", [1, 2, None])
def test_each_query_hides_what_its_user_took_before_it(block_size):
    trained = pd.DataFrame({"user": ["u0"], "item": [2099]})
    newer = pd.DataFrame({"user": ["u0", "u1", "u0"], "item": [2098, 2099, 2097], "time": day([1, 1, 2])})
    queries = Queries.of(pd.Index(["u0", "u1", "u0", "u0"]), day([1, 2, 2, 3]), newer)
    score = from_table(SCORES["rising"](None))
    new_only = ranked(score, queries, ITEMS, 1, taken=trained, block_size=block_size)
    assert ITEMS[new_only.top[:, 0]].tolist() == [2098, 2098, 2097, 2096]
    with_repeats = ranked(score, queries, ITEMS, 1, taken=None, block_size=block_size)
    assert ITEMS[with_repeats.top[:, 0]].tolist() == [2099] * 4


def test_a_target_that_is_no_candidate_has_no_rank():
    targets = pd.DataFrame({"query": 0, "item": [7, 2099]})
    found = ranked(from_table(SCORES["rising"](None)), QUERIES, ITEMS, 1, taken=None, targets=targets)
    assert found.target_ranks.tolist() == [np.inf, 1]


def test_ties_go_by_seed_user_and_item_and_not_by_position():
    def lists(items, seed):
        found = ranked(from_table(np.ones(SHAPE)), QUERIES, items, 5, taken=None, seed=seed)
        return [tuple(items[top]) for top in found.top]

    assert lists(ITEMS, 0) == lists(ITEMS[::-1], 0) != lists(ITEMS, 1)
    assert len(set(lists(ITEMS, 0))) == len(USERS)


@pytest.mark.parametrize("item", [0, 63, 64, 200, 1099])
def test_nan_is_refused_wherever_it_is(item):
    scores = -SCORES["rising"](None)
    scores[-1, item] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        ranked(from_table(scores), QUERIES, ITEMS, 3, taken=None)


def test_a_wrong_shape_is_named():
    with pytest.raises(ValueError, match="queries by items"):
        ranked(lambda queries: np.zeros(len(ITEMS)), QUERIES, ITEMS, 3, taken=None)
