"""The synthetic library is what its docstring says."""

import numpy as np
import pytest

import tarslib as tl


@pytest.fixture(scope="module")
def library():
    return tl.load("synthetic-library")


def test_the_seed_decides_everything(library):
    assert tl.synthetic_library().fingerprint() == library.fingerprint()
    assert tl.synthetic_library(seed=1).fingerprint() != library.fingerprint()


def test_items_keep_arriving_with_a_long_tail_and_tied_times(library):
    rows, items = library.interactions, library.items
    assert (items.loc[rows["item"], "released"].array < rows["time"]).all()
    assert items["released"].dt.year.value_counts()[[2015, 2016, 2017, 2018, 2019]].min() > 300
    counts = rows["item"].value_counts()
    assert counts.iloc[: len(counts) // 5].sum() > len(rows) / 2
    assert rows.duplicated(["user", "time"]).mean() == pytest.approx(0.2, abs=0.02)
    assert rows.duplicated(["user", "item"]).mean() < 0.005


def test_themes_change_at_the_true_rate(library):
    rows = library.interactions.assign(
        theme=library.items.loc[library.interactions["item"], "categories"].array
    )
    pairs = rows.merge(rows, on="user").query("time_x < time_y")
    months = (pairs["time_y"] - pairs["time_x"]).dt.days / 30.4375
    same_interest_survives = 0.9**2 / 2 * np.exp(-library.true_drift[pairs["user"]].array * months)
    expected = same_interest_survives + (1 - same_interest_survives) / 12
    actual = pairs["theme_x"] == pairs["theme_y"]
    bands = same_interest_survives.round(1)
    np.testing.assert_allclose(actual.groupby(bands).mean(), expected.groupby(bands).mean(), atol=0.03)


@pytest.mark.parametrize("shape", [(1, 24, 24), (30, 5_000, 30), (3, 24, 500), (304, 21_014, 28_496)])
def test_any_shape_comes_out_exactly(shape):
    data = tl.synthetic_library(*shape, n_words=0)
    assert (len(data.users), len(data.items), len(data)) == shape
    assert data.true_drift.index.equals(data.users)
    assert data.items["title"].str.count(" ").eq(4).all()
    assert "text" not in data.items


def test_impossible_sizes_are_refused():
    with pytest.raises(ValueError, match="n_rows"):
        tl.synthetic_library(n_users=100, n_rows=50)
    with pytest.raises(ValueError, match="GB"):
        tl.synthetic_library(n_items=10**9)
