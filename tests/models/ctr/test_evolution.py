import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import CollaborativeEvolution
from tarslib.models.ctr.evolution import Autoregressions
from tests.logs import day, log_of


def naive_autoregression(series, order, penalty):
    """The next vector as a function of the series so far, by least squares on rows padded with the ridge."""
    size = order * len(series[0])

    def past(vectors):
        return np.concatenate([vectors[max(len(vectors) - lag, 0)] for lag in range(1, order + 1)])

    steps = range(order, len(series))
    inputs = np.vstack([*(past(series[:t]) for t in steps), np.sqrt(penalty) * np.eye(size)])
    changes = np.vstack([*(series[t] - series[t - 1] for t in steps), np.zeros((size, len(series[0])))])
    weights = np.linalg.lstsq(inputs, changes)[0]
    return lambda vectors: vectors[-1] + past(vectors) @ weights


def pulled(fixed, known, penalty, prior):
    c = np.where(known, 1, 0.01)
    matrix = fixed.T @ (c[:, None] * fixed) + penalty * np.eye(len(prior))
    return np.linalg.solve(matrix, fixed.T @ known + penalty * prior)


def test_a_planted_autoregression_is_recovered():
    rng = np.random.default_rng(0)
    first, second = np.array([[0.5, 0.4], [-0.4, 0.5]]), np.array([[-0.3, 0.0], [0.2, 0.1]])
    series = list(rng.normal(size=(2, 2)))
    for _ in range(4998):
        series.append(series[-1] @ first + series[-2] @ second + rng.normal(size=2))
    steps = np.arange(5000)
    model = Autoregressions(n_users=1, n_factors=2, order=2)
    model.fit(np.array(series), np.zeros_like(steps), steps, n_intervals=5000, penalty=1.0)
    np.testing.assert_allclose(model.coefficients[0], np.vstack([first - np.eye(2), second]), atol=0.04)
    expected = series[-1] @ first + series[-2] @ second
    np.testing.assert_allclose(model.forecast()[0], expected, atol=0.1)


@pytest.mark.parametrize("n_weeks", [60, 61, 62])
def test_users_who_cycle_through_three_themes_are_offered_the_next_one(n_weeks):
    rows = [
        (user, 100 * ((user + week) % 3) + item, 7 * week + 1)
        for user in range(60)
        for week in range(n_weeks)
        for item in np.random.default_rng([user, week // 3]).choice(60, 3, replace=False)
    ]
    data = log_of(rows)
    model = CollaborativeEvolution(n_factors=3, order=2).fit(data, day(7 * n_weeks))
    scores = pd.DataFrame(model.score_items(range(60), data.items.index).T)
    best_theme = scores.groupby(data.items.index.to_numpy() // 100).mean().idxmax()
    assert (best_theme == (np.arange(60) + n_weeks) % 3).mean() > 0.9


def test_the_later_intervals_equal_a_naive_replay(fold):
    settings = {"interval": "20 days", "order": 2, "n_initial": 18, "n_factors": 3}
    model = CollaborativeEvolution(**settings).fit(fold.train, fold.now)
    n, rows = model.n_intervals_, fold.train.interactions
    rows = rows.assign(step=n - np.ceil((fold.now - rows["time"]) / pd.Timedelta(days=20)).astype(int))

    early = rows[rows["step"] < 18]
    visits = early.assign(
        user=[f"{user}/{step:02}" for user, step in zip(early["user"], early["step"], strict=True)]
    )
    start = tl.models.WeightedMF(3, model.user_penalty, model.item_penalty).fit(tl.Dataset(visits), fold.now)
    items = start.item_vectors_.reindex(rows["item"].unique(), fill_value=0).astype(float)
    first = {item: vector.to_numpy() for item, vector in start.item_vectors_.iterrows()}
    series, predictors = {}, {}
    for user in fold.train.users:
        own = start.user_vectors_.reindex([f"{user}/{step:02}" for step in range(18)]).ffill().dropna()
        series[user] = list(own.to_numpy(float))
        predictors[user] = naive_autoregression(series[user], 2, model.penalty)

    for step in range(18, n):
        known = pd.crosstab(*rows.loc[rows["step"] == step, ["user", "item"]].T.to_numpy())
        for user, vectors in series.items():
            if user in known.index:
                own = known.loc[user].reindex(items.index, fill_value=0).to_numpy()
                vectors.append(pulled(items.to_numpy(), own, model.user_penalty, predictors[user](vectors)))
            else:
                vectors.append(vectors[-1])
        active = np.array([series[user][-1] for user in known.index])
        for item in known:
            items.loc[item] = pulled(
                active, known[item].to_numpy(), model.item_penalty, first.get(item, np.zeros(3))
            )
            first.setdefault(item, items.loc[item].to_numpy().copy())

    expected = np.array([predictors[user](series[user]) for user in fold.train.users]) @ items.T.to_numpy()
    np.testing.assert_allclose(model.score_items(fold.train.users, items.index), expected, atol=1e-3)


def test_defaults_are_weeks_and_the_most_factors_that_they_allow(fold):
    model = CollaborativeEvolution().fit(fold.train, fold.now)
    assert (model.n_intervals_, model.n_initial_, model.n_factors_) == (73, 58, 14)


def test_a_log_of_a_few_days_gets_shorter_intervals_and_a_late_user_a_vector():
    data = log_of([(t % 5, t % 7, t / 10) for t in range(30)] + [(9, 1, 2.95)])
    model = CollaborativeEvolution().fit(data, day(3))
    assert model.n_intervals_ == 20
    assert model.score_items([9], [1])[0, 0] > 0.1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (
            {"n_factors": 25},
            "73 interval.* 7 days, of which 58 are initial, but 25 factor.* order 4 need 100",
        ),
        ({"interval": "1 year"}, "2 interval.* of which 1 are initial"),
        ({"n_initial": 100}, "73 interval.* fewer than n_initial = 100"),
        ({"interval": "1 minute"}, "Use a longer interval"),
    ],
)
def test_too_few_or_too_many_intervals_are_refused_with_the_numbers(fold, parameters, message):
    with pytest.raises(tl.NotApplicable, match=message):
        CollaborativeEvolution(**parameters).fit(fold.train, fold.now)


@pytest.mark.parametrize(
    ("name", "value"), [("order", 0), ("penalty", 0), ("n_initial", 0), ("interval", 7), ("interval", None)]
)
def test_a_bad_parameter_is_named(fold, name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        CollaborativeEvolution(**{name: value}).fit(fold.train, fold.now)
