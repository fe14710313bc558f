"""A training log and later events that hold every kind of newer row."""

import numpy as np
import pandas as pd

from tarslib.models.queries import Queries
from tests.logs import day, log_of

NOW = day(400)
WORDS = ["comet", "whale", "violin", "bread", "glacier", "tiger", "harbor", "chess"]
N_SEEN = 150
NO_TEXT = 7
UNSEEN = 170
UNKNOWN = 9999

TITLES = [" ".join(words) for words in np.random.default_rng(0).choice(WORDS, (180, 3))]
TITLES[NO_TEXT] = ""
ITEMS = pd.DataFrame({"title": TITLES}).rename_axis("item")


def training_log():
    """Twenty users with 80 rows each, in which items repeat."""
    rng = np.random.default_rng(1)
    rows = [(f"user {n % 20}", rng.integers(N_SEEN), rng.integers(400)) for n in range(1_600)]
    return log_of([*rows, ("user 1", 3, 399)], ITEMS)


def events():
    """A query at each event, and one after it. The first 150 or more are those of one busy user."""
    rng = np.random.default_rng(2)
    busy_days = 400 + np.cumsum(rng.choice([0, 0.001, 0.001, 2, 30], 230))
    rows = [("user 0", rng.integers(len(ITEMS)), when) for when in busy_days]
    # The first of these is older than the training row of the same pair.
    rows += [("user 1", 3, 100), ("user 1", UNSEEN, 410), ("user 1", 5, 420), ("user 1", UNSEEN, 600)]
    rows += [("user 2", UNKNOWN, 401), ("user 2", NO_TEXT, 402), ("user 2", 9, 403)]
    rows += [("new", UNKNOWN, 405), ("new", UNSEEN, 406), ("new", 1, 407), ("new", 2, 407), ("new", 1, 500)]
    rows += [("also new", NO_TEXT, 405), ("also new", 11, 450)]
    newer = pd.DataFrame(rows, columns=["user", "item", "time"])
    newer["time"] = newer["time"].map(day)

    asked = newer[newer["time"] >= NOW].drop_duplicates(["user", "time"])
    afterwards = asked.drop_duplicates("user", keep="last")
    afterwards = afterwards.assign(time=afterwards["time"] + pd.Timedelta(days=45))
    asked = pd.concat([asked, afterwards])
    in_order = newer.sort_values("time", kind="stable")
    return Queries.of(pd.Index(asked["user"]), pd.DatetimeIndex(asked["time"]), in_order)


def latest_times(logs, user, time):
    """When the user last had each of their items before `time`."""
    latest = {}
    for rows in logs:
        for row in rows[(rows["user"] == user) & (rows["time"] < time)].itertuples():
            latest[row.item] = max(row.time, latest.get(row.item, row.time))
    return latest
