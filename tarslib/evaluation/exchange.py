"""A way in for other tools: folds go out as plain files, and their lists come back as a model."""

import json
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import check_choice
from tarslib.core.ids import among, as_ids
from tarslib.core.times import show_time
from tarslib.data import save
from tarslib.data.columns import plain_name
from tarslib.data.dataset import ONLY_IN_LOG, as_queries
from tarslib.evaluation.outcome import PreparedFold
from tarslib.evaluation.results import numbered
from tarslib.models.base import Recommender
from tarslib.models.history import History
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer
from tarslib.splits import Fold, Folds

_OWN_COLUMNS = ("fold", "rank", "score")


def export(folds: Fold | Iterable[Fold], folder: str | Path, file_type: str = "csv") -> Path:
    """Write the folds into a new folder, with a sub-folder for each, for a tool that is not tarslib.

    train: the rows to fit on.
    queries: who needs a list, and at what time.
    candidates: the items that may be listed, each from the time `offered_from` on, with their descriptions.
    test: the answers. Under `next_event`, a list may also follow its own user's earlier rows in this file.
    protocol.json: the fold's name and rules.

    file_type: "csv" or "parquet".

    >>> import tempfile, tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> with tempfile.TemporaryDirectory() as scratch:
    ...     sorted(path.name for path in export(folds, f"{scratch}/folds").glob("fold-1/*"))
    ['candidates.csv', 'protocol.json', 'queries.csv', 'test.csv', 'train.csv']
    """
    check_choice("file_type", file_type, ["csv", "parquet"])
    folds = Folds(folds)
    folder = Path(folder).expanduser().absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} is already there. Give a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    names = numbered(fold.name for fold in folds)
    # In a draft first, so that a failure leaves no half of a split for a tool to read.
    with TemporaryDirectory(dir=folder, prefix=".saving-") as draft:
        for number, (fold, name) in enumerate(zip(folds, names, strict=True), 1):
            _write_fold(fold, name, Path(draft) / f"fold-{number}", file_type)
        for written in list(Path(draft).iterdir()):
            written.rename(folder / written.name)
    return folder


def _write_fold(fold: Fold, name: str, folder: Path, file_type: str) -> None:
    queries = PreparedFold(fold).queries
    descriptions = fold.train.items.drop(columns=ONLY_IN_LOG, errors="ignore")
    tables = {
        "train": fold.train.interactions,
        "test": fold.test.interactions,
        "queries": pd.DataFrame({"fold": name, "user": queries.users, "time": queries.times}),
        "candidates": fold.candidate_from.to_frame().join(descriptions),
    }
    for table_name, table in tables.items():
        save(table, folder / f"{table_name}.{file_type}")
    protocol = {
        "fold": name,
        "now": fold.now.isoformat(),
        "end": None if fold.end is None else fold.end.isoformat(),
        "next_event": fold.by_event,
        **fold.options,
        "description": fold.describe(),
    }
    (folder / "protocol.json").write_text(json.dumps(protocol, indent=1) + "\n", encoding="utf-8")


class Lists(Recommender):
    """Lists that were made elsewhere, as a model for `evaluate`.

    frame: rows of `user`, `item`, and `rank` (lowest first) or `score` (highest first). With several folds
        it needs `fold`, a fold's name or its number from 1. With `time`, a list is for that moment alone:
        the event's time, or else the fold's `now`.

    Ids are matched as text. An unknown id, and an item or a rank that comes twice in a list, are refused.
    A target that a list does not hold is a miss. The results' caption counts the missing lists, and the
    listed items that the protocol does not offer; those are taken out.

    >>> import tarslib as tl
    >>> [fold] = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> made_elsewhere = tl.models.Popularity().fit(fold.train, fold.now).recommend(fold.test.users)
    >>> results = tl.evaluate([Lists(made_elsewhere), tl.models.Popularity()], fold, "ndcg@10")
    >>> results.table()["ndcg@10"].nunique()
    1
    """

    predicts_ratings = False
    notes: tuple[str, ...] = ()

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame

    def for_fold(self, prepared: PreparedFold, fold_names: list[str], position: int) -> Lists:
        """The lists for one of the folds, with its own ids, and with `notes` on what does not fit it."""
        fold = prepared.fold
        rows = _rows_of_fold(_read_lists(self.frame), fold, fold_names, position)
        users = fold.train.users.append(fold.test.users).append(fold.left_out.users).unique()
        rows["user"] = _matched(rows["user"], users, "user", fold)
        rows["item"] = _matched(rows["item"], fold.test.items.index, "item", fold)
        lists = Lists(rows)
        lists.notes = _notes_on(rows, prepared, fold_names[position])
        return lists

    def _fit(self, history: History) -> None:
        self._rows = _read_lists(self.frame)
        if "fold" in self._rows and self._rows["fold"].nunique() > 1:
            raise ValueError("These lists are for several folds, so only `evaluate` can use them.")
        keys = [key for key in ("user", "time") if key in self._rows]
        _refuse_twice(self._rows, keys, "item")
        if "rank" in self._rows:
            _refuse_twice(self._rows, keys, "rank")
        self._list_of_row, self._lists = pd.MultiIndex.from_frame(self._rows[keys]).factorize()

    def scorer(self, items: pd.Index) -> Scorer:
        """Minus the rank, or the score. An item that is not in the list gets minus infinity."""
        rows = self._rows
        values = (-rows["rank"] if "rank" in rows else rows["score"]).to_numpy()
        item = items.get_indexer(rows["item"])
        kept = np.flatnonzero(item >= 0)
        # The last row is empty, for the queries that have no list.
        shape = (len(self._lists) + 1, len(items))
        row_numbers = sparse.csr_array((kept, (self._list_of_row[kept], item[kept])), shape=shape)

        def score(queries: Queries) -> np.ndarray:
            entries = row_numbers[self._list_for(queries.users, queries.times)].tocoo()
            scores = np.full((len(queries), len(items)), -np.inf)
            scores[entries.coords] = values[entries.data]
            return scores

        return score

    def _falls_back(self, rows: pd.DataFrame) -> np.ndarray:
        return ~among(rows["user"], self._rows["user"])

    def _list_for(self, users: pd.Index, times: pd.DatetimeIndex) -> np.ndarray:
        keys = [users, times] if "time" in self._rows else [users]
        return self._lists.get_indexer(pd.MultiIndex.from_arrays(keys))


def _read_lists(frame: Any) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise ValueError("Lists needs a DataFrame with rows of user, item, and rank or score.")
    rows = as_queries(frame)
    rows = rows.rename(columns={name: plain_name(name) for name in rows if plain_name(name) in _OWN_COLUMNS})
    if rows.columns.has_duplicates:
        raise ValueError(f"Two columns of the lists have the same name: {list(rows)}.")
    order = "rank" if "rank" in rows else "score"
    if order not in rows:
        raise ValueError(f"The lists need a column called 'rank' or 'score'; they have {list(rows)}.")
    rows = rows[[name for name in ("fold", "user", "time", "item", order) if name in rows]]
    for name, values in rows.items():
        if values.isna().any():
            raise ValueError(f"{values.isna().sum():,} rows of the lists have no {name}.")
    rows[order] = pd.to_numeric(rows[order], errors="coerce").astype(float)
    if not np.isfinite(rows[order]).all():
        raise ValueError(f"The column {order!r} of the lists must hold finite numbers.")
    return rows.reset_index(drop=True)


def _refuse_twice(rows: pd.DataFrame, keys: list[str], column: str) -> None:
    twice = rows[rows.duplicated([*keys, column])]
    if len(twice):
        user = twice["user"].tolist()[0]
        value = as_ids(twice[column]).tolist()[0]
        raise ValueError(
            f"The list of user {user!r} has the {column} {value!r} twice ({len(twice):,} "
            "such rows in all). If these are several lists, tell them apart with a column 'fold' or 'time'."
        )


def _rows_of_fold(rows: pd.DataFrame, fold: Fold, fold_names: list[str], position: int) -> pd.DataFrame:
    if "fold" in rows:
        positions = {str(number + 1): number for number in range(len(fold_names))}
        positions |= {f"fold-{number}": place for number, place in positions.items()}
        positions |= {name: number for number, name in enumerate(fold_names)}
        given = as_ids(rows["fold"]).astype(str)
        for name in given.unique():
            check_choice("fold in the lists", name, positions)
        rows = rows[given.map(positions) == position].drop(columns="fold")
    elif "time" in rows and len(fold_names) > 1:
        times = fold.test.interactions["time"] if fold.by_event else [fold.now]
        rows = rows[rows["time"].isin(times)]
    elif len(fold_names) > 1:
        raise ValueError(f"There are {len(fold_names)} folds, so the lists need a column 'fold'.")
    if rows.empty:
        raise ValueError(f"There are no lists for the fold {fold_names[position]}.")
    return rows.reset_index(drop=True)


def _matched(ids: pd.Series, known: pd.Index, kind: str, fold: Fold) -> pd.Index:
    """The known ids with the same text. A CSV file has an apostrophe before one that looks like a formula."""
    codes, distinct = pd.factorize(as_ids(ids))
    text = distinct.astype(str)
    known_text = known.astype(str)
    positions = known_text.get_indexer(text)
    positions = np.where(positions < 0, known_text.get_indexer(text.str.removeprefix("'")), positions)
    unknown = distinct[positions < 0].tolist()
    if unknown:
        raise ValueError(
            f"The lists have {len(unknown):,} {kind}(s) that the fold {fold.name} does not know, such as "
            f"{unknown[0]!r}. Use the ids of the exported files, and not a tool's own row numbers. "
            "Read ids such as '007' as text, or they lose their zeros."
        )
    return known[positions[codes]]


def _notes_on(rows: pd.DataFrame, prepared: PreparedFold, fold_name: str) -> tuple[str, ...]:
    """What is missing from the lists, and what the protocol takes out of them."""
    queries = prepared.queries
    asked = pd.DataFrame({"user": queries.users, "time": queries.times}).reset_index(names="query")
    listed = asked.merge(rows, on=[key for key in ("user", "time") if key in rows])
    if listed.empty:
        raise ValueError(
            f"No list is for a user and time that the fold {fold_name} asks about, such as user "
            f"{queries.users.tolist()[0]!r} at {show_time(queries.times[0])}."
        )
    item = prepared.candidates.get_indexer(listed["item"])
    n_not_offered = (~prepared.offer.holds(listed["query"].to_numpy(), item)).sum()
    n_missing = len(queries) - listed["query"].nunique()
    notes = ["made elsewhere, so not checked for leaks"]
    if n_missing:
        notes.append(f"{n_missing:,} of the {len(queries):,} lists in {fold_name} are missing, and score 0")
    if n_not_offered:
        notes.append(f"{n_not_offered:,} listed items in {fold_name} are not offered, and were taken out")
    return tuple(notes)
