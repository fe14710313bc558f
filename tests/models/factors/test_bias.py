import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import Bias, TimeAwareBias
from tests.logs import day, log_of, small_frames

OFF = dict.fromkeys(["drift_penalty", "day_penalty", "bin_penalty"])


def ridge(columns, rows, asked, penalties):
    """Predictions of a dense ridge regression. `columns` gives each term's features for some rows."""
    blocks = [pd.DataFrame(block).to_numpy(float) for block in columns(pd.concat([rows, asked]))]
    x, new = np.split(np.hstack(blocks), [len(rows)])
    penalty = np.diag(np.repeat(penalties, [block.shape[1] for block in blocks]))
    mean = rows["rating"].mean()
    return mean + new @ np.linalg.lstsq(x.T @ x + penalty, x.T @ (rows["rating"] - mean))[0]


@pytest.mark.parametrize("penalties", [(20, 5), (0.1, 0.1), (0, 3), (0, 0)])
def test_bias_is_ridge_regression(data, penalties):
    rows = data.interactions
    expected = ridge(lambda r: [pd.get_dummies(r["user"]), pd.get_dummies(r["item"])], rows, rows, penalties)
    np.testing.assert_allclose(
        Bias(*penalties).fit(data, data.end).predict(rows), expected.clip(0, 5), atol=1e-6
    )


def test_bias_agrees_with_surprise(fold):
    surprise = pytest.importorskip("surprise")
    rows = surprise.Dataset.load_from_df(
        fold.train.interactions[["user", "item", "rating"]], surprise.Reader(rating_scale=(0, 5))
    )
    options = {"method": "als", "reg_u": 15, "reg_i": 10, "n_epochs": 100}
    theirs = surprise.BaselineOnly(options, verbose=False).fit(rows.build_full_trainset())
    expected = [theirs.predict(row.user, row.item).est for row in fold.test.interactions.itertuples()]
    np.testing.assert_allclose(Bias(15, 10).fit(fold.train, fold.now).predict(fold.test), expected, atol=1e-7)


def test_time_aware_bias_reaches_the_optimum_of_its_formula():
    frame, _ = small_frames(n_users=15, n_items=40)
    frame["time"] += pd.to_timedelta(np.arange(len(frame)) % 30, unit="h")
    [fold] = tl.splits.cutoff(tl.Dataset(frame), day(600.5))
    rows = fold.train.interactions
    asked = pd.concat([rows, fold.test.interactions])
    first, span = rows["time"].min(), rows["time"].max() - rows["time"].min()

    def columns(r):
        distance = ((r["time"] - r["user"].map(rows.groupby("user")["time"].mean())) / span).to_numpy()
        drift = np.sign(distance) * np.abs(distance) ** 0.6
        bins = ((r["time"] - first) / span * 3).astype(int).clip(0, 2)
        users, items = pd.get_dummies(r["user"]), pd.get_dummies(r["item"])
        days = pd.get_dummies(r["user"].astype(str) + r["time"].dt.strftime(" %F"))
        in_bins = pd.get_dummies(r["item"] * 10 + bins)
        return (
            users,
            items,
            users.mul(drift, axis=0),
            days.mul((r["time"] < fold.now).to_numpy(), axis=0),
            in_bins,
        )

    penalties = (4, 2, 1, 3, 5)
    model = TimeAwareBias(*penalties, beta=0.6, n_bins=3, n_iter=1500).fit(fold.train, fold.now)
    np.testing.assert_allclose(
        model.predict(asked), ridge(columns, rows, asked, penalties).clip(0, 5), atol=0.005
    )


def test_without_its_time_terms_it_is_bias(fold):
    timed, static = (m.fit(fold.train, fold.now) for m in (TimeAwareBias(3, 7, **OFF), Bias(3, 7)))
    np.testing.assert_allclose(timed.predict(fold.test), static.predict(fold.test), atol=1e-6)
    assert not timed.drift_.any()
    assert not timed.day_offsets_["offset"].any()
    assert not timed.bin_offsets_["offset"].any()


def test_it_finds_a_planted_drift_a_bad_day_and_a_fashion():
    rng = np.random.default_rng(0)
    rows = [(u, i, rng.integers(21) * 20, rng.normal(3, 0.1)) for u in range(60) for i in range(100)]
    rows = [
        (u, i, t, r + (u == 1) * (t - 200) / 200 - ((u, t) == (2, 40)) + (i == 3) * (t >= 300))
        for u, i, t, r in rows
    ]
    model = TimeAwareBias(drift_penalty=0.1, day_penalty=2, bin_penalty=1, beta=1, n_iter=100)
    model.fit(log_of(rows), day(401))
    assert model.drift_[1] == pytest.approx(1 / 200, rel=0.25)  # the day offsets take a share
    assert model.drift_.drop(1).abs().max() < 0.2 / 200
    worst, best = model.day_offsets_.nsmallest(1, "offset"), model.bin_offsets_.nlargest(1, "offset")
    assert worst[["user", "day"]].to_numpy().tolist() == [[2, day(40)]]
    assert best[["item", "start"]].to_numpy().tolist() == [[3, day(300)]]


def test_offsets_at_a_time_add_up_to_the_prediction(data):
    model = TimeAwareBias().fit(data, data.end)
    parts = model.offsets_at(data)
    np.testing.assert_allclose(model.mean_ + parts["user_offset"] + parts["item_offset"], model.predict(data))


def test_a_day_offset_ends_at_now_even_within_the_day():
    data = log_of([("a", 1, 0, 1), ("a", 2, 5.25, 5), ("b", 1, 0, 3)])
    model = TimeAwareBias(**OFF | {"day_penalty": 1}).fit(data, day(5.5))
    eve, midnight, morning, now = (model.score_items(["a"], [1], day(t)).item() for t in (4.9, 5, 5.4, 5.5))
    assert eve == now < midnight == morning
