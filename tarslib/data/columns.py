"""Which of a user's columns is which."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from tarslib.core.checks import check_choice

ColumnNames = Mapping[str, str | int | Sequence[str | int] | None]

_THINGS = "item movie paper product article book doc document song track video film game business news"
# From the surest names to the loosest: a table's surest wins, and two equally sure ones are an error.
USUAL_NAMES = {
    "user": ["user", "userid uid", "customerid readerid memberid reviewerid visitorid", "username customer"],
    "item": [
        "item",
        "itemid iid",
        " ".join(f"{t}id" for t in _THINGS.split()),
        f"{_THINGS} asin isbn doi sku",
    ],
    "time": ["time", "timestamp", "datetime ts unixtime unixreviewtime eventtime", "date createdat ratedat"],
    "rating": ["rating", "ratings stars bookrating userrating", "score overall"],
    "title": ["title", "movietitle booktitle papertitle itemtitle itemname productname", "name"],
    "text": ["text", "abstract", "description", "summary overview plot synopsis content body"],
    "categories": ["categories", "genres", "category genre", "class subjects"],
    "keywords": ["keywords", "tags keyword"],
    "words": ["words"],
    "released": ["released", "releasedate published publicationdate", "releaseyear publicationyear", "year"],
}
DESCRIPTIONS = ("title", "text", "words", "categories", "keywords", "released")


@dataclass
class Wanted:
    """The columns that one kind of table must have and may have, and what the user calls them."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    given: ColumnNames

    @classmethod
    def of_both_tables(cls, columns: ColumnNames | None) -> tuple[Self, Self]:
        """For the log, and for the item table."""
        given = {} if columns is None else columns
        if not isinstance(given, Mapping):
            raise ValueError(f"columns must be a mapping such as {{'user': 'reader'}}; got {columns!r}.")
        for role, theirs in given.items():
            if role not in USUAL_NAMES and isinstance(theirs, str) and theirs in USUAL_NAMES:
                raise ValueError(f"columns goes from our name to yours: write {{{theirs!r}: {role!r}}}.")
            check_choice("key of columns", role, USUAL_NAMES)
        return cls(("user", "item", "time"), ("rating",), given), cls(("item",), DESCRIPTIONS, given)

    @property
    def by_position(self) -> bool:
        """Whether the user numbered this table's columns, which says that its file has no header."""
        own = (role for role in (*self.required, *self.optional) if role != "item")
        return any(isinstance(name, int) for role in own for name in self._given(role))

    def header_row(self, rows: Iterable[Sequence[Any]]) -> int:
        """The first row that names enough of these columns, or else the likeliest one."""
        scores: list[tuple[int, int]] = []
        for row in rows:
            if (n_named := self.n_named(row)) >= self.enough:
                return len(scores)
            scores.append((n_named, min(sum(map(bool, row)), 3)))
        return scores.index(max(scores))

    @property
    def enough(self) -> int:
        return max(len(self.required), 2)

    def n_named(self, header: Sequence[Any]) -> int:
        return sum(bool(self.matches(role, header)) for role in (*self.required, *self.optional))

    def find(self, header: Sequence[Any], source: str) -> dict[str, int]:
        """The place of each column that the header has."""
        found = {}
        for role in (*self.required, *self.optional):
            places = self.matches(role, header)
            if len(places) > 1:
                names = [header[place] for place in places]
                raise ValueError(
                    f"{source}: each of the columns {names} could be the {role}. "
                    f"Choose with columns={{{role!r}: {names[0]!r}}}."
                )
            if places:
                found[role] = places[0]
            elif self._given(role):
                raise ValueError(f"{source} has no column {self.given[role]!r}; it has {list(header)}.")
            elif role in self.required:
                raise ValueError(
                    f"{source} has no {role} column; it has {list(header)}. Name it with "
                    f"columns={{{role!r}: NAME}}, or number the columns from 0 if there is no header."
                )
        return found

    def matches(self, role: str, header: Sequence[Any]) -> list[int]:
        """The places of the columns with the best claim to this role."""
        keys = [plain_name(name) for name in header]
        is_item_table = "user" not in self.required
        for name in self._given(role)[:: -1 if is_item_table else 1]:
            if isinstance(name, int) and name not in header and 0 <= name < len(header) and self.by_position:
                return [name]
            exact = [place for place, theirs in enumerate(header) if theirs == name]
            if places := exact or [place for place, key in enumerate(keys) if key == plain_name(name)]:
                return places
        # One name for the item column serves both tables, though the item table may have a usual one.
        if role in self.given and not (role == "item" and is_item_table):
            return []
        taken = {plain_name(name) for other in self.given for name in self._given(other)}
        *sure, loose = USUAL_NAMES[role]
        for names in [*sure, "id" if role == "item" and is_item_table else "", loose]:
            if places := [place for place, key in enumerate(keys) if key in set(names.split()) - taken]:
                return places
        return []

    def _given(self, role: str) -> list[Any]:
        names = self.given.get(role)
        return [] if names is None else list(names) if isinstance(names, list | tuple) else [names]


def plain_name(name: Any) -> str:
    """Without case, punctuation or RecBole's type: "User_ID:token" is "userid"."""
    return re.sub(r":(token|float)(_seq)?\W*$|[\W_]", "", str(name).casefold())
