"""GroupLens's three layouts."""

import io
import zipfile
from pathlib import Path

import pandas as pd

from tarslib.data.dataset import Dataset

GENRES_100K = "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western".split()  # noqa


def read_movielens(path: Path, name: str) -> Dataset:
    root = zipfile.Path(path) if path.is_file() else path
    names = ["user", "item", "rating", "time"]
    if (root / "u.data").exists():
        rows = pd.read_csv(io.BytesIO((root / "u.data").read_bytes()), sep="\t", names=names)
        films = pd.read_csv(
            io.BytesIO((root / "u.item").read_bytes()), sep="|", header=None, encoding="latin-1"
        )
        genres = [
            "|".join(g for g, on in zip(GENRES_100K, row, strict=True) if on)
            for row in films.iloc[:, 5:].to_numpy()
        ]
        items = pd.DataFrame({"item": films[0], "title": films[1], "categories": genres})
    elif (root / "ratings.dat").exists():
        rows = pd.read_csv(io.BytesIO((root / "ratings.dat").read_bytes().replace(b"::", b",")), names=names)
        lines = (root / "movies.dat").read_bytes().replace(b"::", b"\t")
        items = pd.read_csv(
            io.BytesIO(lines), sep="\t", names=["item", "title", "categories"], encoding="latin-1"
        )
    else:
        rows = pd.read_csv(io.BytesIO((root / "ratings.csv").read_bytes()), header=0, names=names)
        items = pd.read_csv(
            io.BytesIO((root / "movies.csv").read_bytes()), header=0, names=["item", "title", "categories"]
        )
    none = ("unknown", "(no genres listed)")
    items["categories"] = [tuple(g for g in s.split("|") if g not in none) for s in items["categories"]]
    items["released"] = pd.to_datetime(
        items["title"].str.extract(r"\((\d{4})\)\s*$")[0], format="%Y"
    ).dt.as_unit("ns")
    return Dataset(rows.assign(time=pd.to_datetime(rows["time"], unit="s")), items, name=name)
