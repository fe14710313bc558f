"""Seconds for each feature on a small and a large real log. Models have their default parameters."""

import time
from functools import partial

import pandas as pd

import tarslib as tl
from tarslib.models.text import memo
from tests.benchmarks.harness import median_seconds

MODELS = sorted(
    name for name in tl.models.__all__ if name not in ("Adapter", "Recommender") and name[0].isupper()
)
# Cutoffs that no default was chosen on.
LOGS = {"ml-100k": "1998-03-01", "ml-1m": "2001-01-01", "hep-th": "2002-01-01"}


def seconds_of(job):
    """The median of three runs, or the first run alone if it is slow."""
    start = time.perf_counter()
    job()
    first = time.perf_counter() - start
    return first if first > 3 else median_seconds(job, warm_up=False)[0][0]


def jobs(name, cutoff):
    data = tl.load(name)
    split = partial(tl.splits.cutoff, data, cutoff, end=pd.Timestamp(cutoff) + pd.DateOffset(months=6))
    [fold] = split()
    metrics = ["ndcg@10", "recall@200", *["rmse"] * data.has_ratings]
    baselines = [tl.models.Random(), tl.models.Popularity(), tl.models.DecayPopularity()]
    results = tl.evaluate(baselines, fold, metrics)

    def topics():
        memo.forget()
        tl.Topics().fit(fold.train).transform(fold.train)

    def use(model):
        model.fit(fold.train, now=fold.now).predict(fold.test)
        model.recommend(fold.test.users)

    yield "load", partial(tl.load, name)
    yield "splits.cutoff", split
    yield "splits.campos", partial(tl.splits.campos, data, cutoff=cutoff)
    yield "splits.time_ignorant", partial(tl.splits.time_ignorant, fold)
    yield "audit", partial(tl.audit, fold)
    yield "evaluate, three baselines", partial(tl.evaluate, baselines, fold, metrics)
    yield "compare", partial(results.compare, "Popularity")
    yield "breakdown", partial(results.breakdown, "time")
    yield (
        "tune DecayPopularity, 10 trials",
        partial(tl.tune, baselines[2], fold, {"half_life": ("1 day", "1 year")}, budget=10),
    )
    yield "check_time_travel of Popularity", partial(tl.check_time_travel, baselines[1], data, cutoff)
    yield "Topics", topics
    for model in (getattr(tl.models, kind)() for kind in MODELS):
        if data.has_ratings or not model.needs_ratings:
            yield type(model).__name__, partial(use, model)


def table():
    columns = {
        name: {work: f"{seconds_of(job):.2f}" for work, job in jobs(name, cutoff)}
        for name, cutoff in LOGS.items()
    }
    return pd.DataFrame(columns).fillna("").rename_axis("Seconds")
