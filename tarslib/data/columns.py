"""Which of a user's columns is which."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.data.table import Table

type ColumnNames = Mapping[str, str | int | Sequence[str | int] | None]

DESCRIPTIONS = ("title", "text", "words", "categories", "keywords", "released")
_THINGS = "item movie paper product article book doc document song track video film game business news"


def of_things(*endings: str) -> str:
    """Names such as "movieid" and "bookid", between spaces."""
    return " ".join(thing + ending for thing in _THINGS.split() for ending in endings)


# From the surest names to the loosest: a table's surest wins, and two equally sure ones are an error.
USUAL_NAMES = {
    "user": ["user", "userid uid", "customerid readerid memberid reviewerid visitorid", "username customer"],
    "item": ["item", "itemid iid", of_things("id"), f"{_THINGS} asin isbn doi sku"],
    "time": ["time", "timestamp", "datetime ts unixtime unixreviewtime eventtime", "date createdat ratedat"],
    "rating": [
        "rating",
        "ratings stars bookrating userrating",
        "starrating myrating yourrating reviewrating overallrating ratingvalue reviewscore reviewstars",
        "score overall",
    ],
    "title": [
        "title",
        "movietitle booktitle papertitle itemtitle itemname productname",
        of_things("title", "name"),
        "name",
    ],
    "text": ["text", "abstract", "description", "summary overview plot synopsis content body"],
    "categories": ["categories", "genres", "category genre", "class subjects", of_things("category")],
    "keywords": ["keywords", "tags keyword"],
    "words": ["words"],
    "released": ["released", "releasedate published publicationdate", "releaseyear publicationyear", "year"],
}


@dataclass
class Wanted:
    """The columns that one kind of table must have and may have, and what the user calls them.

    Our name for a column, such as "user" or "title", is its role.
    """

    required: tuple[str, ...]
    optional: tuple[str, ...]
    given: ColumnNames

    @classmethod
    def of_both_tables(cls, columns: ColumnNames | None) -> tuple[Self, Self]:
        """For the log, and for the item table."""
        given = {} if columns is None else columns
        if not isinstance(given, Mapping):
            raise ValueError(f"columns must be a mapping such as {{'user': 'reader'}}; got {columns!r}.")
        for role, name in given.items():
            if role not in USUAL_NAMES and isinstance(name, str) and name in USUAL_NAMES:
                raise ValueError(f"columns goes from our name to yours: write {{{name!r}: {role!r}}}.")
            check_choice("key of columns", role, USUAL_NAMES)
        return cls(("user", "item", "time"), ("rating",), given), cls(("item",), DESCRIPTIONS, given)

    @property
    def roles(self) -> tuple[str, ...]:
        return self.required + self.optional

    @property
    def is_log(self) -> bool:
        return "user" in self.required

    @property
    def by_position(self) -> bool:
        """Whether the user numbered this table's columns, which says that its file has no header."""
        # Both tables have an item column, so its number does not tell which file is meant.
        roles = [role for role in self.roles if role != "item"]
        return any(isinstance(name, int) for role in roles for name in self._given_names(role))

    def n_named(self, header: Sequence[Any]) -> int:
        """How many of the roles have a column in this header."""
        return sum(bool(self.matches(role, header)) for role in self.roles)

    def is_header(self, row: Sequence[Any]) -> bool:
        return self.n_named(row) >= max(len(self.required), 2)

    def header_row(self, rows: Iterable[Sequence[Any]]) -> int:
        """The first row that names enough of these columns, or else the likeliest one."""
        likeness = []
        for place, row in enumerate(rows):
            if self.is_header(row):
                return place
            n_filled = sum(map(bool, row))
            likeness.append((self.n_named(row), min(n_filled, 3)))
        return likeness.index(max(likeness))

    def as_table(self, frame: pd.DataFrame | Table, source: str) -> Table:
        """A DataFrame as a Table, in which an index with a usual name is a column like the others."""
        if isinstance(frame, Table):
            return frame
        if not isinstance(frame, pd.DataFrame):
            kind = type(frame).__name__
            raise ValueError(f"{source} must be a DataFrame; got {kind}. tl.load reads files.")
        levels = [name for name in frame.index.names if name not in frame.columns and self.n_named([name])]
        return Table(frame.reset_index(levels) if levels else frame, source)

    def find(self, table: Table) -> dict[str, int]:
        """The place of each role that the table has."""
        header = table.header
        found = {}
        for role in self.roles:
            places = self.matches(role, header)
            if len(places) > 1:
                names = [header[place] for place in places]
                raise ValueError(
                    f"{table.source}: each of the columns {names} could be the {role}. "
                    f"Choose with columns={{{role!r}: {names[0]!r}}}."
                )
            if places:
                found[role] = places[0]
            elif self._given_names(role):
                raise ValueError(f"{table.source} has no column {self.given[role]!r}; it has {header}.")
            elif role in self.required:
                raise ValueError(
                    f"{table.source} has no {role} column; it has {header}. Name it with "
                    f"columns={{{role!r}: NAME}}, or number the columns from 0 if there is no header."
                )
        if table.frame.empty:
            raise ValueError(f"{table.source} has no rows.")
        return found

    def matches(self, role: str, header: Sequence[Any]) -> list[int]:
        """The places of the columns with the best claim to this role."""
        given_names = self._given_names(role)
        if not self.is_log:
            given_names.reverse()  # of two names, the second is the item table's
        for name in given_names:
            if isinstance(name, int) and name not in header and 0 <= name < len(header) and self.by_position:
                return [name]
            if places := places_named(name, header):
                return places
        # One name for the item column serves both tables, though the item table may have a usual one.
        is_id_of_item_table = role == "item" and not self.is_log
        if role in self.given and not is_id_of_item_table:
            return []
        ranks = list(USUAL_NAMES[role])
        if is_id_of_item_table:
            ranks.insert(-1, "id")
        taken = {plain_name(name) for other in self.given for name in self._given_names(other)}
        plain_header = [plain_name(name) for name in header]
        for rank in ranks:
            names = set(rank.split()) - taken
            if places := [place for place, name in enumerate(plain_header) if name in names]:
                return places
        return []

    def _given_names(self, role: str) -> list[Any]:
        return as_list(self.given.get(role))


def as_list(option: Any) -> list[Any]:
    """An option that may be None, one value or several."""
    if option is None:
        return []
    return list(option) if pd.api.types.is_list_like(option) else [option]


def places_named(name: Any, header: Sequence[Any]) -> list[int]:
    """The columns with exactly this name, or else those that differ from it only in case or punctuation."""
    exact = [place for place, other in enumerate(header) if other == name]
    return exact or [place for place, other in enumerate(header) if plain_name(other) == plain_name(name)]


def plain_name(name: Any) -> str:
    """Without case, punctuation or RecBole's type: "User_ID:token" is "userid"."""
    return re.sub(r":(token|float)(_seq)?\W*$|[\W_]", "", str(name).casefold())


def words_in(name: Any) -> set[str]:
    """The words of a column's name: "myRating (1-5)" has "my" and "rating"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))
