"""Turns a user's frames into the two tables of a Dataset."""

from collections.abc import Mapping

import pandas as pd


def tidy(
    frame: pd.DataFrame, items: pd.DataFrame | None, columns: Mapping[str, str] | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Interactions (user, item, time, rating) and item descriptions indexed by item."""
    frame = frame.rename(columns={theirs: ours for ours, theirs in (columns or {}).items()})
    rows = frame[["user", "item"]].assign(time=pd.to_datetime(frame["time"], utc=True).dt.as_unit("ns"))
    if "rating" in frame:
        rows["rating"] = frame["rating"].astype(float)
    if items is None:
        return rows, pd.DataFrame(index=pd.Index(rows["item"].iloc[:0]))
    items = items.set_index("item") if "item" in items else items
    if "released" in items:
        items = items.assign(released=pd.to_datetime(items["released"], utc=True))
    return rows, items
