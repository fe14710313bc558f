import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import tarslib as tl
from tarslib.models import MF, TimeAwareMF
from tests.logs import day, log_of

TIME_TERMS = ["drift", "day", "bin", "factor_drift", "factor_day"]
OFF = {f"{term}_penalty": None for term in TIME_TERMS}


def rmse(model, part):
    return np.sqrt(np.mean((model.predict(part) - part.interactions["rating"]) ** 2))


def turning_tastes(n_users, n_items, times, turn):
    """One factor. Every other user's taste moves by `turn` over 400 days."""
    rng = np.random.default_rng(0)
    taste, trait = rng.choice([-1, 1], n_users), rng.choice([-1, 1], n_items)
    cells = [(u, i, rng.choice(times)) for u in range(n_users) for i in range(n_items)]
    match = [taste[u] * trait[i] * (1 - u % 2 * turn * t / 400) for u, i, t in cells]
    return log_of([(*cell, 3 + m + rng.normal(0, 0.3)) for cell, m in zip(cells, match, strict=True)])


def optimum(rows, penalties, has_offsets):
    """Predictions at the minimum of the loss with one factor, found by a general optimiser."""
    t = ((rows["time"] - day(0)) / pd.Timedelta(days=1)).to_numpy()
    u, i, r = (rows[column].to_numpy() for column in ("user", "item", "rating"))
    d, b = pd.factorize(u * 1000 + t)[0], pd.factorize(i * 2 + (t >= 200))[0]
    distance = (t - pd.Series(t).groupby(u).transform("mean").to_numpy()) / 400
    index = {"user": u, "item": i, "p": u, "q": i} | dict(zip(TIME_TERMS, (u, d, b, u, d), strict=True))
    ends = np.cumsum([index[term].max() + 1 for term in penalties])
    unit = r.std()

    def predict_and_penalty(x):
        values = dict(zip(penalties, np.split(x, ends[:-1]), strict=True))
        v = {term: values[term][index[term]] if term in values else 0 for term in index}
        offsets = (
            v["user"]
            + v["item"]
            + v["drift"] * np.sign(distance) * abs(distance) ** 0.4
            + v["day"]
            + v["bin"]
        )
        taste = v["p"] + v["factor_drift"] * distance + v["factor_day"]
        penalty = sum(penalties[term] * values[term] @ values[term] for term in values)
        return has_offsets * r.mean() + unit * (offsets + taste * v["q"]), penalty

    def loss(x):
        guesses, penalty = predict_and_penalty(x)
        return np.sum(((r - guesses) / unit) ** 2) + penalty

    best = minimize(loss, np.random.default_rng(0).uniform(0, 1, ends[-1]), method="L-BFGS-B")
    return predict_and_penalty(best.x)[0].clip(r.min(), r.max())


@pytest.mark.parametrize("kind", ["MF", "MF without offsets", "TA MF"])
def test_sgd_reaches_the_optimum_of_the_formula(kind):
    data = turning_tastes(8, 12, [0, 150, 400], turn=1)
    shared = {"n_factors": 1, "penalty": 1, "user_penalty": 3, "item_penalty": 2, "n_iter": 3000}
    shared["learning_rate"] = 0.01
    penalties = {"p": 1, "q": 1} | ({} if "without" in kind else {"user": 3, "item": 2})
    model = MF(offsets="without" not in kind, **shared)
    if kind == "TA MF":
        timed = dict(zip(TIME_TERMS, (1.5, 4, 5, 0.5, 2.5), strict=True))
        penalties |= timed
        model = TimeAwareMF(
            **shared, **{f"{t}_penalty": v for t, v in timed.items()}, factor_beta=1, n_bins=2
        )
    expected = optimum(data.interactions, penalties, model.offsets)
    np.testing.assert_allclose(model.fit(data, data.end).predict(data), expected, atol=0.01)


def test_the_learned_tables_rebuild_the_scores(data):
    model = MF(penalty=2).fit(data, data.end)
    expected = (model.user_factors_ @ model.item_factors_.T + model.item_offsets_).add(
        model.user_offsets_, axis=0
    )
    np.testing.assert_allclose(model.score_items(expected.index, expected.columns), model.mean_ + expected)
    assert model.training_rmse_.iloc[-1] == pytest.approx(rmse(model, data), abs=0.02)


def test_without_offsets_strangers_get_the_mean(data):
    scores = MF(offsets=False).fit(data, data.end).score_items([9999, 1], [9999, 1])
    np.testing.assert_allclose(scores.ravel()[:3], data.interactions["rating"].mean())
    assert scores[1, 1] != scores[0, 0]


def test_without_its_time_terms_it_is_mf(fold):
    models = TimeAwareMF(penalty=2, **OFF), MF(penalty=2)
    np.testing.assert_array_equal(*(m.fit(fold.train, fold.now).predict(fold.test) for m in models))


def test_it_finds_whose_taste_turns_and_follows_it_past_the_cutoff():
    [fold] = tl.splits.cutoff(turning_tastes(30, 200, range(480), turn=2), day(400))
    timed = TimeAwareMF(2, penalty=2, factor_drift_penalty=0.5, factor_beta=1).fit(fold.train, fold.now)
    static = MF(2, penalty=2).fit(fold.train, fold.now)
    assert set((timed.factor_drift_**2).sum(axis=1).nlargest(15).index) == set(range(1, 30, 2))
    assert rmse(timed, fold.test) < 0.4 < 0.8 < rmse(static, fold.test)


def test_the_seed_matters(data):
    assert not np.allclose(*(MF(penalty=2, seed=seed).fit(data, data.end).predict(data) for seed in (0, 1)))


@pytest.mark.parametrize(
    "bad",
    [
        *({name: -1} for name in TimeAwareMF().get_params()),
        *({name: 0} for name in ("n_factors", "n_iter", "n_bins", "learning_rate")),
        {"penalty": None},
        {"beta": 6},
        {"learning_rate": 50},
    ],
    ids=str,
)
def test_bad_parameters_and_divergence_are_named(data, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        TimeAwareMF(**bad).fit(data, data.end)


def test_factors_that_cannot_fit_are_refused(data):
    with pytest.raises(tl.NotApplicable, match="fewer factors"):
        MF(n_factors=10**9).fit(data, data.end)
