"""Small logs that the tests share."""

import numpy as np
import pandas as pd

import tarslib as tl

START = pd.Timestamp("2020-01-01", tz="UTC")
CUTOFF = "2021-06-01"
THEMES = {
    "Space": ["planet", "orbit", "rocket", "comet", "galaxy", "telescope", "asteroid", "lunar"],
    "Sea": ["whale", "coral", "harbour", "sailor", "tide", "anchor", "lagoon", "dolphin"],
    "Food": ["bread", "cheese", "garlic", "pepper", "oven", "noodle", "butter", "lemon"],
    "Music": ["violin", "melody", "rhythm", "chorus", "piano", "guitar", "tempo", "opera"],
}


def day(number):
    return START + pd.to_timedelta(number, unit="D")


def small_frames(seed=0, n_users=40, n_items=90, per_user=30):
    """Two years of ratings from 0 to 5, with tied times, text, categories and items that keep arriving."""
    rng = np.random.default_rng(seed)
    names = list(THEMES)
    theme = rng.integers(len(names), size=n_items)
    released = np.where(rng.random(n_items) < 0.6, 0, rng.integers(0, 700, n_items))
    items = pd.DataFrame(
        {
            "title": [" ".join(rng.choice(THEMES[names[t]], 3)) for t in theme],
            "text": [" ".join(rng.choice(THEMES[names[t]], 15)) for t in theme],
            "categories": [(names[t],) for t in theme],
            "released": day(released),
        },
        index=pd.Index(np.arange(1, n_items + 1), name="item"),
    )
    parts = []
    for user in range(1, n_users + 1):
        taste = rng.dirichlet(np.ones(len(names)))[theme] + 0.05
        chosen = rng.choice(n_items, per_user, replace=False, p=taste / taste.sum())
        days = np.ceil(rng.uniform(released[chosen], 720) / 10) * 10
        rating = np.clip(np.round(1.5 + 4 * taste[chosen] + rng.normal(0, 1, per_user)), 0, 5)
        parts.append(pd.DataFrame({"user": user, "item": chosen + 1, "time": day(days), "rating": rating}))
    return pd.concat(parts, ignore_index=True), items


def small_log(seed=0, **sizes):
    return tl.Dataset(*small_frames(seed, **sizes), name="small log")


def log_of(rows, items=None):
    """A Dataset from tuples of user, item, day and perhaps rating."""
    frame = pd.DataFrame(rows, columns=["user", "item", "time", "rating"][: len(rows[0])])
    return tl.Dataset(frame.assign(time=day(frame["time"])), items)
