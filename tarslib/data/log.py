"""A user's log: which of its rows count, and their users, times, ratings and extra columns."""

import operator
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.data.columns import Wanted, as_list, places_named
from tarslib.data.dates import Notation
from tarslib.data.table import EXACT_BELOW, NUMBER, Column, Table, read_ids, read_numbers
from tarslib.data.unused_columns import check_for_events, check_for_other_times, check_for_ratings

type Conditions = Mapping[str | int, Any]
type ExtraNames = str | Sequence[str | int]

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_NOBODY = (
    r"[(\[<]?(guest|anon|anonymous|unknown|undefined|unregistered|missing|deleted|nil|blank|not.?set|gast)"
    r"(.?(user|customer|visitor|checkout))?[)\]>]?|-+|0{8}(-0+)+"
)
_PLAIN_NUMBER = r"[+-]?[0-9]+([.,\x{a0}\x{202f}][0-9]{3})*([.,][0-9]+)?([eE][+-][0-9]+)?"
_FIRST_NAMES = ("Na", "Nan", "Nil")


class Log:
    """The rows of a table that count, after `where` and `anonymous`. `Dataset` explains the options.

    columns: the column of each role.
    dropped: how many rows were left out, by reason.
    """

    def __init__(
        self,
        table: Table,
        wanted: Wanted,
        notation: Notation,
        *,
        keep_columns: ExtraNames | None = None,
        where: Conditions | None = None,
        anonymous: str | None = None,
    ) -> None:
        check_choice("value of anonymous", anonymous, ["drop", "keep", None])
        if where is not None and not isinstance(where, Mapping):
            raise ValueError(f"where must be a mapping such as {{'event': 'purchase'}}; got {where!r}.")
        self._wanted = wanted
        self._notation = notation
        self._places = wanted.find(table)
        self._use(table)
        self._kept = [self._place_of(name, "keep_columns") for name in as_list(keep_columns)]
        self._chosen: list[int] = []
        self.dropped: dict[str, int] = {}
        for name, condition in (where or {}).items():
            self._choose(self._place_of(name, "where"), condition)
        self._settle_anonymous(anonymous)

    def read_rows(self, items: pd.Index, times: pd.DatetimeIndex) -> pd.DataFrame:
        """User, item, time, any rating and the extra columns, in the table's order of rows."""
        [users] = read_ids(self.columns["user"])
        rows = pd.DataFrame({"user": users, "item": items, "time": times}, copy=False)
        decimal = self._notation.decimal
        if "rating" in self.columns:
            ratings = self.columns["rating"]
            advice = " Mend the row, or leave ratings out with columns={'rating': None}."
            rows["rating"] = read_numbers(ratings, decimal, advice)
            if self._kept and decimal is None and ratings.distinct[1].text.str.contains(",").any():
                decimal = ","  # beside a rating of 4,5, a quantity of 1.200 is over a thousand
        for place in sorted(set(self._kept)):
            column = self.table.column(place)
            name = str(column.name)
            if name in self._wanted.roles:
                raise ValueError(
                    f"keep_columns cannot keep a column called {name!r}, as that is one of our own names. "
                    "Take it out of keep_columns, or rename it."
                )
            rows[name] = _read_extra(column, decimal)
        return rows

    def check_unused_columns(self, times: pd.DatetimeIndex, descriptions: list[Any]) -> None:
        """Stop at a column that changes what the rows mean, unless an option has settled it."""
        if self._wanted.by_position:
            return  # whoever numbers the columns has looked at each
        used = [*self._places.values(), *self._chosen]
        places = [place for place, name in enumerate(self.table.header) if name not in descriptions]
        unchosen = [self.table.column(place) for place in places if place not in used]
        unused = [self.table.column(place) for place in places if place not in used + self._kept]
        if "rating" not in self._wanted.given:
            check_for_ratings(unused, self.columns.get("rating"))
        time = self.columns["time"]
        if "time" not in self._wanted.given and time.name != "time":
            check_for_other_times(unused, time, times, self._notation)
        check_for_events(unchosen)

    def _use(self, table: Table) -> None:
        self.table = table
        self.columns = {role: table.column(place) for role, place in self._places.items()}

    def _place_of(self, name: Any, option: str) -> int:
        """The column that an option names, by the user's name for it or by ours."""
        header = self.table.header
        places = places_named(name, header)
        if name in self._places:
            places = [self._places[name]]
        if len(places) != 1:
            source = self.table.source
            raise ValueError(f"{option} needs one column called {name!r}, but {source} has {header}.")
        return places[0]

    def _choose(self, place: int, condition: Any) -> None:
        self._chosen.append(place)
        if condition is not None:
            column = self.table.column(place)
            codes, values = column.distinct
            meets = _meets(values, condition, self._notation.decimal)[codes]
            self._drop(~meets, f"where {column.name} is not {condition!r}")

    def _settle_anonymous(self, anonymous: str | None) -> None:
        codes, users = self.columns["user"].distinct
        drop = "Leave out the rows that have no user with anonymous='drop'"
        if anonymous == "drop":
            self._drop(_is_nobody(users)[codes], "without a user")
            return
        users.refuse(users.is_empty, f"is no id. {drop}.")
        if anonymous is None:
            users.refuse(
                _is_nobody(users),
                f"seems to mean that there is no user, and all such rows would become one person. {drop}, "
                "or say anonymous='keep' if it is a real user's id.",
            )

    def _drop(self, is_dropped: np.ndarray, reason: str) -> None:
        if is_dropped.all():
            raise ValueError(f"No row of {self.table.source} is left after dropping the rows {reason}.")
        self.dropped[reason] = int(is_dropped.sum())
        if is_dropped.any():
            self._use(self.table.rows(~is_dropped))


def _is_nobody(users: Column) -> np.ndarray:
    """Which of these distinct ids stand for "no user"."""
    # Nearly every real id is a number, or has a digit that no placeholder has. That saves the slower tests.
    is_nobody = ~users.text.str.contains("[2-8]|^[0-9]+$").to_numpy()
    if not is_nobody.any():
        return is_nobody
    suspects = users.rows(is_nobody)
    text = suspects.text
    is_placeholder = suspects.is_missing | text.str.lower().str.fullmatch(_NOBODY).to_numpy()
    is_minus_one = text.str.fullmatch(r"-(1|999+)(\.0)?").to_numpy()
    if is_minus_one.any() and users.text.str.match("-[0-9]").sum() == 1:
        is_placeholder |= is_minus_one
    is_nobody[is_nobody] = is_placeholder & ~text.isin(_FIRST_NAMES).to_numpy()
    return is_nobody


def _meets(values: Column, condition: Any, decimal: str | None) -> np.ndarray:
    """Which values meet a condition of `where`: a value, a list of values, or comparisons such as "> 0"."""
    if not isinstance(condition, str) or not re.match(r"\s*([<>]|!=)", condition):
        return _is_one_of(values, as_list(condition))
    meets = np.ones(len(values.cells), dtype=bool)
    for comparison in re.split(r"\s+and\s+(?=[<>]|!=)", condition.strip()):
        if comparison.startswith("!="):
            meets &= ~_is_one_of(values, [comparison.removeprefix("!=").strip()])
            continue
        match = re.fullmatch(r"([<>]=?)\s*(-?[0-9]*\.?[0-9]+)", comparison)
        if not match:
            raise ValueError(f"where compares with a number, as in '> 0' or '<= 2.5'; got {condition!r}.")
        meets &= _COMPARISONS[match[1]](_numbers_or_nan(values, decimal), float(match[2]))
    return meets


def _is_one_of(values: Column, choices: list[Any]) -> np.ndarray:
    text = _comparable(values.text)
    chosen = _comparable(pd.Series([str(choice).strip() for choice in choices], dtype=str))
    # A word that no row has is probably misspelt, and would silently choose the wrong rows.
    is_absent = ~chosen.isin(text) & ~chosen.str.fullmatch(NUMBER)
    if is_absent.any():
        raise ValueError(
            f"where names {choices[is_absent.argmax()]!r}, but the column {values.name!r} of "
            f"{values.table.source} has no such value. It has {sorted(set(values.text))[:20]}. Give a value, "
            "a list of values, or a comparison such as '> 0'."
        )
    return text.isin(chosen).to_numpy()


def _comparable(text: pd.Series) -> pd.Series:
    """In lower case, and with 1.0 as 1."""
    return text.str.lower().str.replace(r"^(-?[0-9]+)[.,]00?$", r"\1", regex=True)


def _numbers_or_nan(column: Column, decimal: str | None) -> np.ndarray:
    numbers = np.full(len(column.cells), np.nan)
    has_value = ~column.is_missing
    numbers[has_value] = read_numbers(column.rows(has_value), decimal)
    return numbers


def _read_extra(column: Column, decimal: str | None) -> Any:
    """Numbers where every value is one and no digit would be lost, and otherwise text."""
    if column.cells.dtype.kind != "O":
        return column.cells.array
    codes, values = column.distinct
    filled = values.rows(~values.is_missing)
    may_be_numbers = not column.table.typed or all(isinstance(cell, Real) for cell in filled.cells)
    is_number = filled.text.str.fullmatch(_PLAIN_NUMBER)
    is_id = filled.text.str.fullmatch(r"0[0-9]+|[0-9]{16,}")
    if not may_be_numbers or filled.cells.empty or not is_number.all() or is_id.any():
        return values.text.array.take(codes)
    numbers = _numbers_or_nan(values, decimal)
    if ((numbers % 1 == 0) & (np.abs(numbers) < EXACT_BELOW)).all():
        numbers = numbers.astype(np.int64)
    return numbers[codes]
