"""Folds out as files, and lists back in."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tarslib as tl
from tarslib.models import DecayItemKNN, Markov
from tests.logs import CUTOFF, day, log_of

METRICS = ["ndcg@5", "recall@5", "coverage@5"]


@pytest.fixture
def small_fold():
    training = [("ann", "a", 0), ("bo", "b", 0), ("cy", "c", 0), ("cy", "d", 0)]
    return tl.splits.cutoff(log_of([*training, ("ann", "c", 5), ("bo", "c", 5)]), day(1))[0]


def lists_of(rows, order="rank"):
    return tl.Lists(pd.DataFrame(rows, columns=["user", "item", order]))


@pytest.mark.parametrize("file_type", ["csv", "parquet"])
@pytest.mark.parametrize("protocol", ["rolling", "next event"])
def test_a_model_that_only_sees_the_files_gets_the_same_results(protocol, file_type, data, tmp_path):
    folds = tl.splits.rolling(data, CUTOFF, months=2, n_folds=2)
    model = DecayItemKNN()
    if protocol == "next event":
        folds = tl.splits.next_event(data, CUTOFF, "2021-06-25")
        model = Markov()
    parts = []
    for folder in sorted(tl.export(folds, tmp_path, file_type).iterdir()):
        read = getattr(pd, f"read_{file_type}")
        rules = json.loads((folder / "protocol.json").read_text("utf-8"))
        candidates = read(folder / f"candidates.{file_type}")
        history = read(folder / f"test.{file_type}") if rules["next_event"] else None
        model.fit(tl.Dataset(read(folder / f"train.{file_type}")), rules["now"])
        for (fold, time), asked in read(folder / f"queries.{file_type}").groupby(["fold", "time"]):
            items = candidates.loc[candidates["offered_from"] <= time, "item"]
            best = model.recommend(asked["user"], 5, history=history, time=time, items=items)
            parts.append(best.assign(fold=fold, time=time))
    results = tl.evaluate({"outside": tl.Lists(pd.concat(parts)), "inside": model}, folds, METRICS)
    assert results.table().loc["outside"].tolist() == results.table().loc["inside"].tolist()
    assert results.notes["outside"] == "made elsewhere, so not checked for leaks"


def test_the_round_trip_with_implicit(tmp_path):
    implicit = pytest.importorskip("implicit")
    folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    folder = tl.export(folds, tmp_path) / "fold-1"
    train = pd.read_csv(folder / "train.csv")
    asked = pd.read_csv(folder / "queries.csv")["user"]
    user, users = pd.factorize(train["user"])
    item, items = pd.factorize(train["item"])
    matrix = sparse.csr_matrix((np.ones(len(train)), (user, item)))
    model = implicit.nearest_neighbours.CosineRecommender(K=100)
    model.fit(matrix, show_progress=False)
    rows = users.get_indexer(asked)
    best, scores = model.recommend(rows, matrix[rows], N=10)
    frame = pd.DataFrame({"user": asked.repeat(10), "item": items[best.ravel()], "score": scores.ravel()})

    precision = tl.evaluate(tl.Lists(frame), folds, "precision@10").table().iat[0, 0]
    assert precision == pytest.approx(len(frame.merge(folds[0].targets, on=["user", "item"])) / len(frame))
    assert precision > tl.evaluate(tl.models.Random(), folds, "precision@10").table().iat[0, 0]


def test_what_a_list_does_not_hold_is_a_miss_and_gaps_are_counted(small_fold):
    results = tl.evaluate(lists_of([("ann", "a", 1), ("ann", "b", 2), ("ann", "c", 7)]), small_fold, "mrr")
    assert results.per_user["value"].tolist() == [1 / 2, 0]
    assert "1 of the 2 lists in 2020-01-02 are missing" in results.caption
    assert "1 listed items in 2020-01-02 are not offered" in results.caption
    assert tl.evaluate(lists_of([("ann", "b", 1)]), small_fold, "recall").table().iat[0, 0] == 0


def test_scores_go_from_the_highest_down(small_fold):
    lists = lists_of([("ann", "b", -2.0), ("ann", "c", 0.0), ("bo", "c", 0.1), ("bo", "d", 3.0)], "score")
    assert tl.evaluate(lists, small_fold, "mrr").per_user["value"].tolist() == [1, 1 / 2]


def test_ids_come_back_as_text_or_from_behind_an_apostrophe(tmp_path):
    [fold] = tl.splits.cutoff(log_of([(1, "=a", 0), (2, "b", 0), (2, "=a", 5)]), day(1))
    written = pd.read_csv(tl.export(fold, tmp_path) / "fold-1" / "test.csv", dtype=str)
    assert written["item"].tolist() == ["'=a"]
    lists = tl.Lists(written[["user", "item"]].assign(rank=1))
    assert tl.evaluate(lists, fold, "mrr").table().iat[0, 0] == 1


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([("ann", "b", 1), ("ann", "c", 1)], "the rank 1 twice"),
        ([("ann", "b", 1), ("ann", "b", 2)], "the item 'b' twice"),
        ([("ann", "z", 1)], r"1 item\(s\).*'z'"),
        ([("zed", "b", 1)], r"1 user\(s\).*'zed'"),
        ([("ann", "b", np.nan)], "have no rank"),
        ([("ann", "b", "first")], "finite numbers"),
        ([("cy", "b", 1)], "No list is for a user"),
        ([], "needs a DataFrame"),
    ],
)
def test_lists_that_cannot_be_right_are_refused(rows, problem, small_fold):
    with pytest.raises(ValueError, match=problem):
        tl.evaluate(lists_of(rows), small_fold, "mrr")


def test_several_folds_need_a_column_that_names_them(small_fold):
    folds = [small_fold, small_fold]
    frame = pd.DataFrame({"user": "ann", "item": ["c", "b"], "rank": 1})
    with pytest.raises(ValueError, match="need a column 'fold'"):
        tl.evaluate(tl.Lists(frame), folds, "mrr")
    with pytest.raises(ValueError, match="Unknown fold"):
        tl.evaluate(tl.Lists(frame.assign(fold=[0, 1])), folds, "mrr")
    with pytest.raises(ValueError, match="no lists for the fold"):
        tl.evaluate(tl.Lists(frame.head(1).assign(fold=1)), folds, "mrr")
    results = tl.evaluate(tl.Lists(frame.assign(fold=[1, 2])), folds, "mrr")
    assert results.per_fold()["mrr"].tolist() == [1 / 2, 0]


def test_an_export_replaces_nothing(small_fold, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ValueError, match="already there"):
        tl.export(small_fold, tmp_path)


@pytest.mark.parametrize(
    "columns",
    [
        {"rank": np.array([0, 1], "uint32")},
        {"Rank": ["9", "10"], "Fold": "1"},
        {"score:float": [0.9, 0.1], "fold": 1.0},
    ],
)
def test_lists_are_read_as_other_tools_write_them(columns, small_fold):
    frame = pd.DataFrame({"user_id:token": "ann", "item_id": ["c", "b"], **columns})
    assert tl.evaluate(tl.Lists(frame), small_fold, "mrr").per_user["value"].tolist() == [1, 0]
