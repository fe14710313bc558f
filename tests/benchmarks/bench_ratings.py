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

K = 200
N_FACTORS = 10
N_LISTED = 10
# On a window before the cutoff, these gave lower errors than the paper's overlap of 50, and nearly the
# errors of the default 30 passes. The peers keep their own defaults.
FULL_OVERLAP = 400
N_ITER = 10
PAIR = ["user", "item"]


def races() -> list[Race]:
    [fold] = tl.splits.cutoff(tl.load("ml-1m"), "2001-06-15")

    def rmse(predictions):
        return np.sqrt(np.mean((predictions - fold.test.interactions["rating"]) ** 2))

    def race(work, peer, ours, theirs):
        our_seconds, our_predictions = ours
        their_seconds, their_predictions = theirs
        accuracy = f"RMSE {rmse(our_predictions):.4f} against {rmse(their_predictions):.4f}"
        return Race(work, peer, our_seconds, their_seconds, accuracy)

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
    lenskit_knn = faster(lenskit_knn, time_once(lenskit_job(fold, their_knn, n_jobs=2)))
    lenskit_mf = faster(lenskit_mf, time_once(lenskit_job(fold, their_mf, n_jobs=2)))
    # Surprise scores one pair at a time, too slowly for kNN's lists. So that race has none, and runs once.
    similarity = {"name": "pearson", "user_based": False}
    surprise_model = surprise.KNNWithMeans(k=K, sim_options=similarity, verbose=False)
    surprise_knn = time_once(surprise_job(fold, surprise_model))
    return [
        race("Item kNN on MovieLens-1M: fit, predict, top 10", "LensKit", knn, lenskit_knn),
        race("Item kNN on MovieLens-1M: fit, predict", "Surprise", knn_without_lists, surprise_knn),
        race("MF on MovieLens-1M: fit, predict, top 10", "LensKit", mf, lenskit_mf),
        race("MF on MovieLens-1M: fit, predict, top 10", "Surprise (top 10 by NumPy)", mf, surprise_mf),
    ]


def time_once(job):
    [timing] = median_seconds(job, repeats=1, warm_up=False)
    return timing


def faster(*timings):
    return min(timings, key=lambda timing: timing[0])


def tarslib_job(fold, model, lists=True):
    def job():
        model.fit(fold.train, now=fold.now)
        if lists:
            model.recommend(n=N_LISTED)
        return model.predict(fold.test)

    return job


def lenskit_job(fold, make_scorer, n_jobs=1):
    names = {"user": "user_id", "item": "item_id"}
    train = fold.train.interactions[[*PAIR, "rating"]].rename(columns=names)
    data = from_interactions_df(train)
    pairs = fold.test.interactions[PAIR].rename(columns=names)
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
    train = rows.build_full_trainset()
    test = fold.test.interactions[PAIR].to_numpy().tolist()
    users, items = np.array([(user, item) for user, item, _ in train.all_ratings()]).T

    def job():
        model.fit(train)
        if isinstance(model, surprise.SVD):
            scores = model.pu @ model.qi.T + model.bi
            scores[users, items] = -np.inf
            np.argpartition(scores, -N_LISTED)
        return np.array([model.predict(user, item).est for user, item in test])

    return job
