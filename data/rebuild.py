"""Rebuilds a bundled data set from its publishers' files. README.md, beside this file, says which they are.

python data/rebuild.py movielens-pooled EDITION_OF_2015 EDITION_OF_2018
python data/rebuild.py hep-th [FOLDER]
python data/rebuild.py groceries FOLDER
"""

import argparse
from pathlib import Path

import pandas as pd

import tarslib as tl
from tarslib.data.download import fetch

DATA = Path(__file__).parent
AFTER_THE_FIRST_EDITION = "2015-03-31"  # the edition of 2015 has no later rating

type Tables = tuple[pd.DataFrame, pd.DataFrame]


def movielens_pooled(folder_2015: Path, folder_2018: Path) -> Tables:
    """Three samples of MovieLens users, up to the day on which the oldest sample ends."""
    no_header = {"user": 0, "item": [1, 0], "rating": 2, "time": 3, "title": 1, "categories": 2}
    editions = {
        2018: tl.load(folder_2018),
        2016: tl.load("movielens-sample"),
        2015: tl.load(folder_2015, columns=no_header),
    }
    logs = []
    for year, edition in editions.items():
        log = edition.before(AFTER_THE_FIRST_EDITION).interactions
        log = log.assign(user=year * 1000 + log["user"])
        if logs:
            repeated_users = users_already_in(pd.concat(logs), log)
            log = log[~log["user"].isin(repeated_users)]
        logs.append(log)
    pooled = pd.concat(logs)

    # Each film gets its newest title that is not empty.
    films = pd.concat(edition.items for edition in editions.values())
    films = films.sort_values("title", key=lambda titles: titles == "", kind="stable")
    films = films[~films.index.duplicated()]
    # An edition lists only the films that its users rated at some time, so its list is no catalogue.
    return pooled, films.loc[pooled["item"].unique()].assign(only_in_log=True)


def users_already_in(kept: pd.DataFrame, log: pd.DataFrame) -> pd.Index:
    """The users of `log` who share most of their (film, time) pairs with one user of `kept`."""
    matches = log.merge(kept, on=["item", "time"], suffixes=("", "_kept"))
    n_shared = matches.groupby(["user", "user_kept"]).size().groupby("user").max()
    n_ratings = log.groupby("user").size()
    return n_shared.index[n_shared > n_ratings[n_shared.index] / 2]


def hep_th(folder: Path | None = None) -> Tables:
    """All of it, as tarslib's reader parses the publisher's two files. With no folder, it downloads them."""
    data = tl.load(folder or fetch("hep-th"))
    return data.interactions, data.items


def groceries(folder: Path) -> Tables:
    """The purchases of one household in eight, and the publisher's whole list of products."""
    sales = pd.read_parquet(folder / "transactions.parquet")
    sales = sales[(sales["household_id"] % 8 == 0) & (sales["quantity"] > 0)]
    log = pd.DataFrame(
        {
            "user": sales["household_id"],
            "item": sales["product_id"],
            "time": sales["transaction_timestamp"].dt.tz_localize("UTC"),
        }
    )

    products = pd.read_parquet(folder / "products.parquet").set_index("product_id").rename_axis("item")
    kind = products["product_type"].fillna(products["department"]).str.capitalize()
    size = (", " + products["package_size"].str.lower()).fillna("")
    category = (" (" + products["product_category"].str.lower() + ")").fillna("")
    departments = [(department.capitalize(),) for department in products["department"]]
    return log, pd.DataFrame({"title": kind + size + category, "categories": departments})


def save(name: str, log: pd.DataFrame, items: pd.DataFrame) -> None:
    """Write both tables. In order of user and time, a log packs into the least space."""
    folder = DATA / name
    folder.mkdir(exist_ok=True)
    packing = {"index": False, "compression": "zstd", "compression_level": 19}
    log.sort_values(["user", "time", "item"]).to_parquet(folder / "interactions.parquet", **packing)
    items.sort_index().reset_index().to_parquet(folder / "items.parquet", **packing)


if __name__ == "__main__":
    builders = {"movielens-pooled": movielens_pooled, "hep-th": hep_th, "groceries": groceries}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=builders)
    parser.add_argument("folders", nargs="*", type=Path, help="where the publishers' files are")
    arguments = parser.parse_args()
    save(arguments.name, *builders[arguments.name](*arguments.folders))
    print(tl.load(arguments.name))
