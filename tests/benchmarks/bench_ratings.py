"""Item kNN and MF on all of MovieLens-1M: fit, predict the test rows, and list ten items for every user.

Each peer gets its own data structures ready-made, outside the clock.
"""

from functools import partial

import numpy as np
import surprise
from lenskit import batch
from lenskit.als import BiasedMFScorer
from lenskit.data import ItemListCollection, from_interactions_df
from lenskit.knn import ItemKNNScorer
from lenskit.pipeline import topn_pipeline

import tarslib as tl
from tests.benchmarks.harness import Race, median_seconds

K, N_FACTORS, N_LISTED = 200, 10, 10
# On a window before the cutoff, these gave lower errors than the paper's overlap of 50, and nearly the
# errors of the default 30 passes. The peers keep their own defaults.
FULL_OVERLAP, N_ITER = 400, 10
PAIR = ["user", "item"]


def races() -> list[Race]:
    [fold] = tl.splits.cutoff(tl.load("ml-1m"), "2001-06-15")

    def race(work, peer, ours, theirs, target):
        errors = [
            np.sqrt(np.mean((guesses - fold.test.interactions["rating"]) ** 2))
            for _, guesses in (ours, theirs)
        ]
        return Race(work, peer, ours[0], theirs[0], target, "RMSE {:.4f} against {:.4f}".format(*errors))

    their_knn = partial(ItemKNNScorer, max_nbrs=K, save_nbrs=K)
    their_mf = partial(BiasedMFScorer, embedding_size=N_FACTORS, user_embeddings="prefer")
    our_knn = tl.models.KNN(k=K, full_overlap=FULL_OVERLAP)
    knn, knn_without_lists, lenskit_knn, mf, lenskit_mf, surprise_mf = median_seconds(
        tarslib_job(fold, our_knn),
        tarslib_job(fold, our_knn, lists=False),
        lenskit_job(fold, their_knn),
        tarslib_job(fold, tl.models.MF(n_factors=N_FACTORS, n_iter=N_ITER)),
        lenskit_job(fold, their_mf),
        surprise_job(fold, surprise.SVD(n_factors=N_FACTORS, random_state=0)),
    )
    # LensKit can also score users in parallel, which does not always pay. Its better time counts.
    in_parallel = (lenskit_job(fold, scorer, n_jobs=2) for scorer in (their_knn, their_mf))
    timings = zip(
        (lenskit_knn, lenskit_mf), median_seconds(*in_parallel, repeats=1, warm_up=False), strict=True
    )
    lenskit_knn, lenskit_mf = (min(pair, key=lambda timing: timing[0]) for pair in timings)
    # Surprise scores one pair at a time, too slowly for kNN's lists, so that race has none, and it runs once.
    similarity = {"name": "pearson", "user_based": False}
    slowest = surprise_job(fold, surprise.KNNWithMeans(k=K, sim_options=similarity, verbose=False))
    [surprise_knn] = median_seconds(slowest, repeats=1, warm_up=False)
    knn_work, mf_work = (f"{name} on MovieLens-1M: fit, predict, top 10" for name in ("Item kNN", "MF"))
    return [
        race(knn_work, "LensKit", knn, lenskit_knn, 2),
        race(knn_work.removesuffix(", top 10"), "Surprise", knn_without_lists, surprise_knn, 20),
        race(mf_work, "LensKit", mf, lenskit_mf, 3),
        race(mf_work, "Surprise (top 10 by NumPy)", mf, surprise_mf, 3),
    ]


def tarslib_job(fold, model, lists=True):
    def job():
        model.fit(fold.train, now=fold.now)
        if lists:
            model.recommend(n=N_LISTED)
        return model.predict(fold.test)

    return job


def lenskit_job(fold, make_scorer, n_jobs=1):
    names = {"user": "user_id", "item": "item_id"}
    train, test = (
        part.interactions[[*PAIR, "rating"]].rename(columns=names) for part in (fold.train, fold.test)
    )
    data, pairs = from_interactions_df(train), test[list(names.values())]
    asked = ItemListCollection.from_df(pairs, ["user_id"])

    def job():
        pipeline = topn_pipeline(make_scorer(), predicts_ratings=True, n=N_LISTED)
        pipeline.train(data)
        batch.recommend(pipeline, data.users.ids(), N_LISTED, n_jobs=n_jobs)
        guesses = batch.predict(pipeline, asked, n_jobs=n_jobs).to_df()
        return pairs.merge(guesses, how="left")["score"].clip(1, 5)

    return job


def surprise_job(fold, model):
    rows = surprise.Dataset.load_from_df(fold.train.interactions[[*PAIR, "rating"]], surprise.Reader())
    train, test = rows.build_full_trainset(), fold.test.interactions[PAIR].to_numpy().tolist()
    own = tuple(np.array([row[:2] for row in train.all_ratings()]).T)

    def job():
        model.fit(train)
        if isinstance(model, surprise.SVD):
            scores = model.pu @ model.qi.T + model.bi
            scores[own] = -np.inf
            np.argpartition(scores, -N_LISTED)
        return np.array([model.predict(user, item).est for user, item in test])

    return job
