"""Processor time, summed over threads, and peak memory at the usual size and at ten times it."""

import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tarslib as tl
from tests.benchmarks.harness import apart, peak_gb

RATING_MODELS = [
    "KNN",
    "TimeWeightKNN",
    "AdaptiveKNN",
    "AutoSimilarityKNN",
    "Bias",
    "TimeAwareBias",
    "MF",
    "TimeAwareMF",
]
RANKING_MODELS = ["DecayItemKNN", "DecayEASE", "TimeRanker"]
TEXT_MODELS = ["WeightedMF", "CTR", "TCTR", "LearnedDriftCTR", "CollaborativeEvolution", "ContentProfile"]
N_LISTS = 300


def ratings(times):
    """MovieLens-1M with `times` as many users, each copy of them on items of one of three catalogues."""
    data = tl.load("ml-1m")
    rows, shifts = data.interactions, np.arange(times) % 3 * 10_000
    copies = [
        rows.assign(user=rows["user"] + 10_000 * copy, item=rows["item"] + shift)
        for copy, shift in enumerate(shifts)
    ]
    items = pd.concat(data.items.set_axis(data.items.index + shift) for shift in np.unique(shifts))
    return tl.Dataset(pd.concat(copies), items)


def library(times):
    return tl.synthetic_library(3_039 * times, 210_137 * times, 284_960 * times, n_words=0)


def save(make, times, path):
    path.write_bytes(pickle.dumps(make(times)))


def measure(name, path):
    data = pickle.loads(path.read_bytes())
    model = getattr(tl.models, name)()
    if "topics" in model.get_params():
        model.set_params(topics=tl.Topics(n_topics=150))
    start = time.process_time()
    try:
        model.fit(data, now=data.end).recommend(data.users[:N_LISTS])
    except tl.NotApplicable:
        return f"refused in {time.process_time() - start:.0f} s"
    return f"{time.process_time() - start:.1f} s, {peak_gb():.1f} GB"


def table():
    cases = {
        "1 million ratings": (ratings, 1, RATING_MODELS),
        "10 million ratings": (ratings, 10, RATING_MODELS),
        "citeulike's size": (library, 1, TEXT_MODELS),
        "ten times that": (library, 10, TEXT_MODELS),
    }
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for title, (make, times, names) in cases.items():
            apart(save, make, times, path := Path(folder) / "data.pickle")
            columns[title] = {name: apart(measure, name, path) for name in names + RANKING_MODELS}
    return pd.DataFrame(columns).fillna("").rename_axis("Model")
