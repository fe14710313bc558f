"""The next event on MovieLens-1M: against a plain loop, model by model, and at ten times the size."""

import time

import numpy as np
import pandas as pd

import tarslib as tl
from tests.benchmarks.features import MODELS
from tests.benchmarks.harness import Race, apart, median_seconds, peak_gb
from tests.evaluation.event_loop import evaluate_by_loop

CUTOFF = pd.Timestamp("2000-12-29 23:28:08", tz="UTC")
METRICS = [f"{kind}@10" for kind in ("ndcg", "recall", "precision", "mrr", "map", "hit_rate")]


def log():
    """The items with five or more ratings, as in Gusak et al."""
    rows = tl.load("ml-1m").interactions
    return rows[rows.groupby("item")["user"].transform("size") >= 5]


def folds_of(rows):
    """Every row is relevant, and the candidates are the training items."""
    films = tl.load("ml-1m").items.drop(columns="released")
    return tl.splits.next_event(tl.Dataset(rows, films), CUTOFF, min_rating=1)


def races():
    rows = log()
    folds = folds_of(rows)

    def ours():
        return tl.evaluate(tl.models.Popularity(), folds, METRICS).table().iat[0, 0]

    def loop():
        counts = np.bincount(rows.loc[rows["time"] < CUTOFF, "item"], minlength=rows["item"].max() + 1)
        return evaluate_by_loop(rows, CUTOFF, lambda user, earlier, time: counts)["ndcg"].mean()

    (our_time, found), (loop_time, expected) = median_seconds(ours, loop)
    work = f"Popularity at each of {folds[0].summary()['events']:,} events"
    return [
        Race(work, "a plain NumPy loop", our_time, loop_time, f"nDCG@10 {found:.4f} against {expected:.4f}")
    ]


def table():
    folds = folds_of(log())
    warm_up = tl.splits.next_event(folds[0].train.before("2000-05-05"), "2000-05-03")
    rows = {}
    for name in MODELS:
        model = getattr(tl.models, name)()
        tl.evaluate(model, warm_up, "ndcg@10")  # compiles the kernels
        results = tl.evaluate(model, folds, "ndcg@10")
        seconds = results.seconds.iloc[0]
        rows[name] = {
            "nDCG@10": f"{results.table().iat[0, 0]:.4f}",
            "Uses newer rows": "yes" if model.uses_newer_rows else "no",
            "Fit": f"{seconds['fit']:.1f} s",
            "Rank": f"{seconds['rank']:.1f} s",
        }
    return pd.DataFrame(rows).T.rename_axis("Model").sort_values("nDCG@10", ascending=False)


def growth_table():
    """Time and peak memory on the log, and on ten copies of its users."""
    cells = {}
    for n_copies in (1, 10):
        for name in ("Popularity", "Markov", "SequenceEASE"):
            n_events, cell = apart(_time_and_memory, name, n_copies)
            cells.setdefault(f"{n_events:,} events", {})[name] = cell
    return pd.DataFrame(cells).rename_axis("Model")


def _time_and_memory(name, n_copies):
    rows = log()
    folds = folds_of(pd.concat(rows.assign(user=rows["user"] + 10_000 * copy) for copy in range(n_copies)))
    start = time.perf_counter()
    tl.evaluate(getattr(tl.models, name)(), folds, "ndcg@10")
    seconds = time.perf_counter() - start
    return folds[0].summary()["events"], f"{seconds:.1f} s, {peak_gb():.1f} GB"
