"""Other futures for a Dataset: the same rows before a cutoff, and different ones from then on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tarslib.core.ids import among
from tarslib.core.times import DAY
from tarslib.data.dataset import Dataset, item_table

_TEXTS, _LABELS = ["title", "text", "words"], ["categories", "keywords"]
_STRANGE_WORDS = ("zeppelin", "quokka", "marzipan")
_N_NEW, _N_FAVOURITES, _MIN_ADDED = 10, 20, 200


def other_futures(
    data: Dataset, cutoff: pd.Timestamp, rng: np.random.Generator
) -> Iterator[tuple[str, Dataset]]:
    """Each change that applies to this data, with its name.

    The changes are drastic, so that even a choice among a few tuned values is likely to tip.
    """
    rows = data.interactions
    is_late = rows["time"] >= cutoff
    past, late = rows[~is_late], rows[is_late]
    # A third of the returning users keep their rows, so that a split still has something to test.
    returning = late.loc[among(late["user"], past["user"]), "user"].unique()
    is_spared = late["user"].isin(returning[rng.permutation(len(returning))[::3]])
    spared, others = pd.concat([past, late[is_spared]]), late[~is_spared]
    favourites = past["item"].drop_duplicates().sample(frac=1, random_state=rng).head(_N_FAVOURITES)
    unseen = ~among(data.items.index, past["item"])

    if data.has_ratings:
        low, high = rows["rating"].min(), rows["rating"].max()
        # Upside down, and partly off the scale.
        ratings = low + high - late["rating"] + rng.integers(2, size=len(late)) * ((high - low) / 4 or 1.0)
        yield "change later ratings", _with(data, [past, late.assign(rating=ratings)])
    if len(others):
        moved = others.assign(
            item=_draw(favourites, len(others), rng), time=_draw(late["time"], len(others), rng)
        )
        yield "change later items and times", _with(data, [spared, moved])
        yield "drop later rows", _with(data, [spared])
    yield (
        "add later rows, users and items",
        _with_more_rows(data, cutoff, favourites, max(len(late), _MIN_ADDED), rng),
    )
    if unseen.any() and len(data.items.columns.intersection(_TEXTS + _LABELS)):
        yield (
            "change the text of unseen items",
            data.subset(slice(None), items=_rewritten(data.items, unseen)),
        )


def _with_more_rows(
    data: Dataset, cutoff: pd.Timestamp, favourites: pd.Series, n: int, rng: np.random.Generator
) -> Dataset:
    rows, new_items = data.interactions, _new_ids(data.items.index)
    users = pd.concat([pd.Series(data.users).sample(frac=0.5, random_state=rng), _new_ids(data.users)])
    reach = 2 * max(data.end - cutoff, DAY)
    added = pd.DataFrame(
        {
            "user": _draw(users, n, rng),
            "item": _draw(pd.concat([favourites, new_items]), n, rng),
            "time": (
                cutoff.ceil("s") + pd.to_timedelta(reach.total_seconds() * rng.random(n), "s").floor("s")
            ),
        }
    )
    if data.has_ratings:
        added["rating"] = rows["rating"].max()
    items = item_table(data.items, pd.Index(new_items))
    return _with(data, [rows, added], _rewritten(items, items.index.isin(new_items)))


def _rewritten(items: pd.DataFrame, which: np.ndarray) -> pd.DataFrame:
    """These items described by words that nothing else has, and by those of one other item."""
    items, other = items.copy(), items[~which].iloc[0]
    for column in items.columns.intersection(_TEXTS):
        items.loc[which, column] = " ".join([*_STRANGE_WORDS, other[column]])
    for column in items.columns.intersection(_LABELS):
        items[column] = [
            _STRANGE_WORDS if new else old for old, new in zip(items[column], which, strict=True)
        ]
    return items


def _with(data: Dataset, parts: list[pd.DataFrame], items: pd.DataFrame | None = None) -> Dataset:
    changed = data.subset(slice(0), items=items)
    changed.interactions = Dataset(pd.concat(parts, ignore_index=True)).interactions
    return changed


def _new_ids(ids: pd.Index) -> pd.Series:
    if pd.api.types.is_numeric_dtype(ids):
        return pd.Series([ids.max() + 1 + step for step in range(_N_NEW)], dtype=ids.dtype)
    return pd.Series([f"from the future {step}" for step in range(_N_NEW)], dtype=ids.dtype)


def _draw(values: pd.Series, n: int, rng: np.random.Generator) -> pd.api.extensions.ExtensionArray:
    return values.array[rng.integers(len(values), size=n)]
