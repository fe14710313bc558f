"""The next-event protocol as a plain loop. It shares no code with tarslib, and is the tests' reference."""

from collections import defaultdict
from itertools import groupby
from math import log2

import numpy as np
import pandas as pd


def list_metrics(ranked, targets, k):
    """The metrics of one list, which is an array of items, best first."""
    ranked = ranked[:k].tolist()
    places = [place for place, item in enumerate(ranked, 1) if item in targets]
    n_possible = min(len(targets), k or len(ranked))
    ideal = sum(1 / log2(place + 1) for place in range(1, n_possible + 1))
    return {
        "ndcg": sum(1 / log2(place + 1) for place in places) / ideal,
        "recall": len(places) / len(targets),
        "precision": len(places) / (k or len(ranked)),
        "mrr": 1 / places[0] if places else 0.0,
        "map": sum(nth / place for nth, place in enumerate(places, 1)) / n_possible,
        "hit_rate": float(bool(places)),
    }


def evaluate_by_loop(log, cutoff, score, *, k=10, repeats=False, min_rating=None, released=None):
    """Each user's mean of each metric over their events.

    log: rows of user, item, time and perhaps rating. Items are whole numbers from 0.
    score: from a user, their earlier items since the cutoff and a time, to an array with each item's score.
    released: each item's release, where an item table gives it.
    """
    is_training = log["time"] < cutoff
    is_trained = np.zeros(log["item"].max() + 1 if released is None else len(released), bool)
    is_trained[log.loc[is_training, "item"]] = True
    trained_items = log[is_training].groupby("user")["item"].agg(list)
    values = defaultdict(list)
    for user, rows in log[~is_training].sort_values("time").groupby("user"):
        has_taken = np.zeros(len(is_trained), bool)
        has_taken[trained_items.get(user, [])] = True
        earlier = []
        for time, event in groupby(rows.itertuples(), key=lambda row: row.time):
            event = list(event)
            liked = [row.item for row in event if min_rating is None or row.rating >= min_rating]
            targets = {item for item in liked if repeats or not has_taken[item]}
            if targets:
                is_out = is_trained if released is None else is_trained | (released <= time)
                offered = np.flatnonzero(is_out if repeats else is_out & ~has_taken)
                scores = score(user, earlier, time)[offered]
                n_listed = min(k or len(offered), len(offered))
                best = np.argpartition(-scores, n_listed - 1)[:n_listed]
                values[user].append(list_metrics(offered[best[np.argsort(-scores[best])]], targets, k))
            for row in event:
                has_taken[row.item] = True
                earlier.append(row.item)
    return pd.DataFrame({user: pd.DataFrame(lists).mean() for user, lists in values.items()}).T
