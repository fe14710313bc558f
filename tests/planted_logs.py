"""Made-up logs with one effect of time planted in each, or none.

`python -m tests.planted_logs 20` asks the five questions of each kind with 20 seeds, and counts the yeses.
"""

import sys

import numpy as np
import pandas as pd

import tarslib as tl

START = pd.Timestamp("2024-01-01", tz="UTC")
N_DAYS = 180
N_GENRES = 8
# For each kind of log, the questions whose answer is yes.
PLANTED = {
    "nothing": set(),
    "repeats": {"repeats"},
    "order": {"order"},
    "rhythm": {"rhythm"},
    "drifting tastes": {"forgetting"},
    "turnover": {"forgetting", "staleness"},
}


def planted_log(kind, seed, n_users=300, n_items=240, n_events=40, chance_repeats=True):
    """Users who favour one genre, and unequally popular items. `chance_repeats`: draws may repeat."""
    rng = np.random.default_rng(seed)
    popularity = rng.permutation(np.arange(1, n_items + 1) ** -0.6)
    genre = np.arange(n_items) % N_GENRES
    successors = rng.integers(n_items, size=(n_items, 2))
    is_for_evenings = rng.random(n_items) < 0.5
    best_day = rng.uniform(-20, N_DAYS + 20, n_items)

    rows = []
    for user in range(n_users):
        favourite = rng.integers(N_GENRES)
        taken = []
        for day in np.sort(rng.uniform(0, N_DAYS, rng.poisson(n_events))):
            if kind == "drifting tastes" and rng.random() < 0.06:
                favourite = rng.integers(N_GENRES)
            weights = popularity * np.where(genre == favourite, 15, 1)
            if kind == "rhythm":
                weights *= np.where(is_for_evenings == (day % 1 > 0.5), 6, 1)
            if kind == "turnover":
                weights *= np.exp(-(((day - best_day) / 25) ** 2)) + 0.001
            if kind == "order" and taken:
                following = successors[taken[-1]]
                weights[following] += weights.sum() / 2
            if not chance_repeats:
                weights[taken] = 0
            item = weights.cumsum().searchsorted(rng.random() * weights.sum())
            if kind == "repeats" and taken and rng.random() < 0.3:
                item = rng.choice(taken)
            taken.append(item)
            rows.append((user, item, day))
    frame = pd.DataFrame(rows, columns=["user", "item", "day"])
    frame["time"] = START + pd.to_timedelta(frame.pop("day"), unit="D").dt.floor("s")
    return frame


def five_answers(frame):
    """The answers by topic, asked as notebook 12 asks them."""
    data = tl.Dataset(frame)
    folds = tl.study.event_folds(data)
    order = tl.study.ask_about_order(folds)
    return {
        "repeats": tl.study.ask_about_repeats(data),
        "order": order,
        "rhythm": tl.study.ask_about_rhythm(folds),
        "forgetting": tl.study.ask_about_forgetting(folds, order.is_yes),
        "staleness": tl.study.ask_about_staleness(folds),
    }


def count_yeses(n_seeds):
    """Kinds of log by questions. Every second log has repeats by chance."""
    rows = {}
    for kind in PLANTED:
        for seed in range(n_seeds):
            answers = five_answers(planted_log(kind, seed, chance_repeats=seed % 2 == 0))
            rows[kind, seed] = {topic: answer.is_yes for topic, answer in answers.items()}
    return pd.DataFrame(rows).T.groupby(level=0, sort=False).sum()


if __name__ == "__main__":
    print(count_yeses(int(sys.argv[1])))
