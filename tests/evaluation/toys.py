"""Models as users write them: plain classes with `fit` and `score_items`."""

import numpy as np
import pandas as pd

import tarslib as tl
from tests.logs import day, log_of


class Lookup:
    """Scores from a users-by-items table, and 0 beyond it."""

    uses_time = False

    def __init__(self, scores):
        self.scores = scores

    def fit(self, train, now):
        pass

    def score_items(self, users, items, time):
        return self.scores.reindex(index=users, columns=items, fill_value=0.0).to_numpy(float)


class Constant:
    uses_time = False

    def __init__(self, level=3.0):
        self.level = level

    def fit(self, train, now):
        pass

    def score_items(self, users, items, time):
        return np.full((len(users), len(items)), float(self.level))


def random_scores(data, seed=0):
    users, items = data.users, data.items.index
    return pd.DataFrame(np.random.default_rng(seed).uniform(0, 5, (len(users), len(items))), users, items)


def oracle(fold):
    """Puts each user's targets first."""
    return Lookup(pd.crosstab(fold.targets["user"], fold.targets["item"]))


def with_errors(errors, metrics):
    """Results on one test row a user. `errors` has, for each model, every user's error from 0 to 5."""
    users = range(len(next(iter(errors.values()))))
    rows = [(user, 1, 0, 5 * (user % 2)) for user in users] + [(user, 2, 9, 0) for user in users]
    models = {name: Lookup(pd.DataFrame({2: values})) for name, values in errors.items()}
    return tl.evaluate(models, tl.splits.cutoff(log_of(rows), day(5)), metrics)
