import numba
import numpy as np
import pandas as pd
import pytest

from tarslib.core.ids import id_hashes
from tarslib.models import ranking
from tarslib.models.ranking import Product, pair_draws, rank, seeded_hashes

USERS, ITEMS = pd.Index([f"u{n}" for n in range(23)]), pd.Index(np.arange(1000, 1301))
SHAPE = (len(USERS), len(ITEMS))
NOTHING = pd.DataFrame({"user": USERS[:0], "item": ITEMS[:0]})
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
def small_blocks_on_several_threads(request, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", request.param)
    sizes = {
        "SCORES_PER_BLOCK": 1,
        "MIN_USERS_PER_BLOCK": 7,
        "TILE_USERS": 4,
        "TILE_ITEMS": 130,
        "TILES_PER_BLOCK": 3,
    }
    for name, size in sizes.items():
        monkeypatch.setattr(ranking, f"_{name}", size)


def pairs(mask):
    user, item = np.nonzero(mask)
    return pd.DataFrame({"user": USERS[user], "item": ITEMS[item]}).sample(frac=1, random_state=0)


def some_own(rng):
    """From a user who has nothing to one who has everything."""
    return rng.random(SHAPE) < np.linspace(0, 1, len(USERS))[:, None]


def naive_lists(scores, is_own, seed=0):
    draws = pair_draws(seeded_hashes(USERS, seed, "ties")[:, None], id_hashes(ITEMS)[None, :])
    return [
        sorted(np.flatnonzero(~own), key=lambda item, s=row, d=ties: (s[item], d[item]), reverse=True)
        for row, ties, own in zip(scores, draws, is_own, strict=True)
    ]


def from_table(scores):
    return lambda users: scores[USERS.get_indexer(users)]


def assert_lists(found, scores, lists):
    for top, top_scores, row, expected in zip(found.top, found.scores, scores, lists, strict=True):
        expected = expected[: len(top)]
        assert top.tolist() == expected + [-1] * (len(top) - len(expected))
        assert top_scores[: len(expected)].tolist() == row[expected].tolist()


@pytest.mark.parametrize("n", [1, 10, 500])
@pytest.mark.parametrize("kind", SCORES)
def test_lists_and_ranks_equal_a_naive_sort(kind, n):
    rng = np.random.default_rng(0)
    scores, is_own = SCORES[kind](rng), some_own(rng)
    targets = pairs((rng.random(SHAPE) < 0.05) & ~is_own)
    found = rank(from_table(scores), USERS, ITEMS, pd.concat([pairs(is_own)] * 2), n, targets=targets, seed=5)
    lists = naive_lists(scores, is_own, seed=5)
    assert_lists(found, scores, lists)
    places = zip(USERS.get_indexer(targets["user"]), ITEMS.get_indexer(targets["item"]), strict=True)
    assert found.target_ranks.tolist() == [lists[user].index(item) + 1 for user, item in places]


@pytest.mark.parametrize("whole_list", [False, True])
def test_a_product_ranks_as_its_scores_do(whole_list):
    rng = np.random.default_rng(0)
    users, items = (rng.integers(-3, 4, (size, 4)).astype(np.float32) for size in SHAPE)  # exact, with ties
    scores, is_own = users @ items.T, some_own(rng)
    targets = pairs(~is_own).head(9) if whole_list else None
    found = rank(
        lambda some: Product(from_table(users)(some), items), USERS, ITEMS, pairs(is_own), 20, targets=targets
    )
    assert_lists(found, scores, naive_lists(scores, is_own))
    expected = rank(from_table(scores), USERS, ITEMS, pairs(is_own), 20, targets=targets)
    np.testing.assert_array_equal(found.target_ranks, expected.target_ranks)


def test_a_target_that_is_no_candidate_has_no_rank():
    targets = pd.DataFrame({"user": ["u0", "u0", "stranger"], "item": [7, 1300, 1300]})
    found = rank(from_table(SCORES["rising"](None)), USERS, ITEMS, NOTHING, 1, targets=targets)
    assert found.target_ranks.tolist() == [np.inf, 1, np.inf]


def test_ties_go_by_seed_user_and_item_and_not_by_position():
    def lists(items, seed):
        found = rank(lambda users: np.ones((len(users), len(items))), USERS, items, NOTHING, 5, seed=seed)
        return [tuple(items[top]) for top in found.top]

    assert lists(ITEMS, 0) == lists(ITEMS[::-1], 0) != lists(ITEMS, 1)
    assert len(set(lists(ITEMS, 0))) == len(USERS)


@pytest.mark.parametrize("item", [0, 63, 64, 200, 300])
def test_nan_is_refused_wherever_it_is(item):
    scores = -SCORES["rising"](None)
    scores[-1, item] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        rank(from_table(scores), USERS, ITEMS, NOTHING, 3)


def test_a_wrong_shape_is_named():
    with pytest.raises(ValueError, match="users by items"):
        rank(lambda users: np.zeros(len(ITEMS)), USERS, ITEMS, NOTHING, 3)
