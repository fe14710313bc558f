"""What is particular to GroupLens's files: no header, genres as flags, and the year in the title."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from tarslib.data.columns import Wanted
from tarslib.data.table import Table

# The log and the item table of ML-100K; of ML-1M and ML-10M; of the later sets.
LAYOUTS = {"u.data": "u.item", "ratings.dat": "movies.dat", "ratings.csv": "movies.csv"}
HEADERLESS = {"u.data": "\t", "u.item": "|", "ratings.dat": None, "movies.dat": None}

# In u.item, each genre has a column of 0s and 1s from here on.
_FIRST_FLAG = 6
_GENRES = (
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
)


def name_columns(table: Table, wanted: Wanted) -> Table:
    """Gives a table without a header the columns that MovieLens has in those places."""
    cells = table.frame
    names = ["user", "item", "rating", "time"] if wanted.is_log else ["item", "title", "categories"]
    genres = _GENRES.split()
    if not wanted.is_log and cells.shape[1] == _FIRST_FLAG + len(genres):
        flags = np.column_stack([table.column(place).text == "1" for place in cells.columns[_FIRST_FLAG:]])
        cells = cells.iloc[:, :2].assign(genres=["|".join(compress(genres, row)) for row in flags])
    if cells.shape[1] != len(names):
        raise ValueError(
            f"{table.source} has no header, and {cells.shape[1]} columns where MovieLens has {names}. "
            f"Number its columns from 0, as in columns={dict(zip(names, range(3), strict=False))}."
        )
    return replace(table, frame=cells.set_axis(names, axis="columns"))


def with_years_from_titles(items: pd.DataFrame, min_share: float) -> pd.DataFrame:
    """Adds `released`, as 1 January, if over this share of the titles end in a year as "Heat (1995)" does."""
    if "released" in items or "title" not in items:
        return items
    titles = items["title"]
    years = titles.str.extract(r"\(((?:18|19|20)[0-9]{2})\)$")[0]
    if years.count() <= min_share * (titles != "").sum():
        return items
    return items.assign(released=pd.to_datetime(years, format="%Y", utc=True).dt.as_unit("ns"))
