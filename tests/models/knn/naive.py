"""kNN as the paper writes it, with dictionaries and loops."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd


def every_pair(data):
    return pd.MultiIndex.from_product([data.users, data.items.index]).to_frame(index=False)


def scores(model, data, now):
    """The model's unclipped score for each of `every_pair`."""
    return model.fit(data, now).score_items(data.users, data.items.index).ravel()


class NaiveKNN:
    """`a` and `b` are what gets compared (items or users), and `c` is of the other kind."""

    def __init__(self, rows, k, by="item", center=True, full_overlap=50, decay_days=math.inf):
        self.k = k
        self.by = by
        self.center = center
        self.full_overlap = full_overlap
        self.ratings = defaultdict(dict)
        self.log_weights = {}
        self.stress = {}
        self.found = {}
        for row in rows.itertuples():
            a, c = self.oriented(row)
            self.ratings[a][c] = row.rating
            self.log_weights[a, c] = row.time.timestamp() / 86_400 / decay_days
            self.stress[a, c] = getattr(row, "stress", 1)
        self.means = {a: sum(ratings.values()) / len(ratings) for a, ratings in self.ratings.items()}

    def oriented(self, row):
        return (row.item, row.user) if self.by == "item" else (row.user, row.item)

    def similarity(self, a, b):
        common = self.ratings[a].keys() & self.ratings[b].keys()
        x = {c: self.ratings[a][c] - self.means[a] for c in common}
        y = {c: self.ratings[b][c] - self.means[b] for c in common}
        norm = math.sqrt(sum(v * v for v in x.values()) * sum(v * v for v in y.values()))
        if norm < 1e-9:
            return 0
        pearson = sum(self.stress[a, c] * x[c] * y[c] for c in common) / norm
        return round(pearson * min(len(common) / self.full_overlap, 1), 11)

    def neighbours(self, a):
        if a not in self.found:
            others = [(b, self.similarity(a, b)) for b in self.means if b != a] if a in self.means else []
            positive = [(b, sim) for b, sim in others if sim > 0]
            self.found[a] = sorted(positive, key=lambda pair: (-pair[1], str(pair[0])))
        return self.found[a][: self.k]

    def predict(self, rows):
        """NaN where no neighbour has a rating."""
        return np.array([self.guess(*self.oriented(row)) for row in rows.itertuples()])

    def guess(self, a, c):
        voters = [(b, sim) for b, sim in self.neighbours(a) if c in self.ratings[b]]
        if not voters:
            return math.nan
        newest = max(self.log_weights[b, c] for b, _ in voters)
        weights = {b: sim * math.exp(self.log_weights[b, c] - newest) for b, sim in voters}
        total = sum(w * (self.ratings[b][c] - self.centre(b)) for b, w in weights.items())
        return self.centre(a) + total / sum(weights.values())

    def centre(self, a):
        return self.means[a] if self.center else 0
