"""Folders of the kinds of log that users bring, which every notebook must run on or skip with a reason."""

import numpy as np
import pandas as pd

from tests.logs import START, small_frames


def _few_weeks():
    """Three weeks, a 0-10 scale, string ids, titles with no other text, and no genres."""
    frame, items = small_frames(n_users=80, n_items=200, per_user=25)
    frame = frame.assign(
        user="reader-" + frame["user"].astype(str),
        item=frame["item"].map("{:05d}".format),
        time=(START + (frame["time"] - START) / 35).dt.floor("s"),
        rating=2 * frame["rating"],
    )
    titles = "=<b>$x^{$</b> " + items["title"]
    return frame, pd.DataFrame({"item": items.index.map("{:05d}".format), "title": titles.to_numpy()})


def _news():
    """No ratings, and items that are read for a day or two, so that most test items are new."""
    _, items = small_frames(n_items=900)
    rng = np.random.default_rng(0)
    item = rng.integers(1, 901, 6000)
    time = START + pd.to_timedelta(np.round(item * 9000 + rng.exponential(86400, 6000)), unit="s")
    frame = pd.DataFrame({"user": rng.integers(120, size=6000), "item": item, "time": time})
    return frame, items[["title", "text"]].reset_index()


def _bare():
    """Users, items and times, and nothing else."""
    return small_frames()[0].drop(columns="rating"), None


KINDS = {"few-weeks": _few_weeks, "news": _news, "bare": _bare}


def write_log(kind, folder):
    """Write one of `KINDS`, and return the log's path and the notebooks' `read_options` for it."""
    frame, items = KINDS[kind]()
    frame.to_csv(folder / f"{kind}.csv", index=False)
    if items is None:
        return folder / f"{kind}.csv", {}
    items.to_csv(folder / f"{kind}-items.csv", index=False)
    return folder / f"{kind}.csv", {"items": str(folder / f"{kind}-items.csv")}
