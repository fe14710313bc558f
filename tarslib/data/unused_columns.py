"""Stops where a column that would be left out changes what the log means.

Such a column holds ratings, another time, or kinds of event. Each error names the option that settles it.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from tarslib.data.columns import plain_name, words_in
from tarslib.data.dates import Notation, read_times
from tarslib.data.table import NUMBER, Column, Table

_SAMPLE_SIZE = 500


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_RATING = _words(
    "rating ratings stars bewertung sterne étoiles calificación calificacion valoración valoracion "
    "puntuación puntuacion estrellas avaliação avaliacao valutazione ocena оценка рейтинг "
    "评分 評分 評価 평점 별점"
)
_RATING_IF_NUMBERS = _words(
    "rate rated star score scores grade mark points vote voted voto nota note wertung like liked dislike "
    "disliked thumb thumbs label feedback preference relevance satisfaction recommended review overall"
)
_NOT_THE_USERS_RATING = _words(
    "avg average mean count total helpful imdb critic content age mpaa date time at id length tax exchange "
    "discount"
)
_OTHER_SMALL_NUMBERS = _words(
    "quantity qty units amount price day weekday dow week month hour rank position order number no type "
    "category genre class group cluster segment fold store region device session season level size plays "
    "playcount clicks views items n num channel"
)
_VERDICT = (
    r"true|false|yes|no|(dis)?liked?|(thumbs?.?)?(up|down)|positive|negative|[★☆⭐]+|[0-9.,]+ ?(/|out|star).*"
)

_TIME = _words("ts at on when day datum fecha")
_NOT_THE_EVENTS_TIME = _words(
    "release released published publication premiere launch birth birthday birthdate dob born signup joined "
    "join registered registration since account expiry expires ship shipped shipping delivery delivered "
    "updated modified week month quarter"
)
_DATE = r"[0-9]{1,4}[-/. ]([0-9]{1,2}|[A-Za-z]{3,9})[-/. ][0-9]{1,4}.*|[A-Za-z]{3,9} [0-9]{1,2},? [0-9]{4}.*"
# A local date and a UTC time of one moment differ by up to a day plus the largest offset.
_SAME_MOMENT = pd.Timedelta(hours=24 + 14)

_EVENT = _words("event action behavior behaviour interaction activity transaction")
_EVENT_COLUMNS = {word + ending for word in _EVENT for ending in ("type", "name", "kind")}
_EVENT_COLUMNS |= _EVENT - {"transaction"}
_EVENT_FLAGS = _words("return returned refund refunded cancelled canceled click clicked purchased bought")
_EVENT_VALUES = _words(
    "view viewed pageview pv impression click clicked cart addtocart removefromcart wishlist fav purchase "
    "purchased buy bought order sale transaction return returned refund refunded cancel cancelled canceled "
    "skip skipped like dislike"
)
_MOST_KINDS = 30
_QUANTITY = _words("quantity qty units count amount price total revenue sales menge anzahl cantidad quantité")
_NEGATIVE_IN_A_PURCHASE = _words("discount coupon change difference profit margin")


def check_for_ratings(unused: list[Column], rating: Column | None) -> None:
    """Without its ratings, a one-star row would count as a good one."""
    if rating is not None and _is_named_rating(rating):
        return
    for column in unused:
        if words_in(column.name) & _NOT_THE_USERS_RATING:
            continue
        values = _sample(column).text.str.lower()
        if values.empty:
            continue
        if _is_named_rating(column) or (rating is None and _look_like_ratings(values, column)):
            instead = None if rating is None else rating.name
            raise ValueError(
                f"{column.table.source}: the column {column.name!r} seems to hold ratings, such as "
                f"{values.iloc[0][:30]!r}. Use it with columns={{'rating': {column.name!r}}}, or go on "
                f"without it with columns={{'rating': {instead!r}}}."
            )


def _is_named_rating(column: Column) -> bool:
    return bool(words_in(column.name) & _RATING)


def _look_like_ratings(values: pd.Series, column: Column) -> bool:
    words = words_in(column.name)
    if words & _RATING_IF_NUMBERS or "rating" in plain_name(column.name):
        return values.str.fullmatch(f"{NUMBER}|{_VERDICT}").mean() > 0.5
    if words & _OTHER_SMALL_NUMBERS or not values.str.fullmatch(r"[0-5]([.,][05])?").all():
        return False
    # Under any other name: a scale that ends at 5, whose values repeat as row numbers would not.
    scale = set(values.str.replace(",", ".").astype(float))
    return max(scale) == 5 and 3 <= len(scale) < len(values)


def check_for_other_times(
    unused: list[Column], time: Column, times: pd.DatetimeIndex, notation: Notation
) -> None:
    """Two columns that tell different times could each be the time of the event."""
    rivals = [column.name for column in unused if _tells_other_times(column, times, notation)]
    if rivals:
        raise ValueError(
            f"{time.table.source}: the columns {[time.name, *rivals]} hold different times, and each could "
            f"be the time of the event. Choose one, as in columns={{'time': {rivals[0]!r}}}."
        )


def _tells_other_times(column: Column, times: pd.DatetimeIndex, notation: Notation) -> bool:
    words = words_in(column.name)
    if words & _NOT_THE_EVENTS_TIME:
        return False
    rows = _sample_rows(column)
    sample = Table(column.cells.iloc[rows].to_frame(), column.table.source).column(0)
    is_named_time = words & _TIME or any(word in plain_name(column.name) for word in ("date", "time"))
    if not len(rows) or not (is_named_time or sample.text.str.fullmatch(_DATE).all()):
        return False
    readings = []
    for time_format in {notation.time_format, "dayfirst", "monthfirst"}:
        with suppress(ValueError):  # not a column of times, or not in this format
            readings.append(read_times(sample, replace(notation, time_format=time_format)))
    # A duration, such as the seconds watched, reads as a time near 1970.
    readings = [reading for reading in readings if reading.max().year > 1972]
    return bool(readings) and not any(_are_same_moments(reading, times[rows]) for reading in readings)


def _are_same_moments(first: pd.DatetimeIndex, second: pd.DatetimeIndex) -> bool:
    if first.is_normalized and second.is_normalized:
        return first.equals(second)
    return bool((abs(first.as_unit("s") - second.as_unit("s")) <= _SAME_MOMENT).all())


def check_for_events(unchosen: list[Column]) -> None:
    """Without a choice, a view or a return would count as a purchase."""
    for column in unchosen:
        name = column.name
        count_all = f"or let every row count with where={{{name!r}: None}}."
        words = words_in(name)
        if words & _QUANTITY and not words & _NEGATIVE_IN_A_PURCHASE:
            column.refuse(
                _is_negative(column),
                f"is negative, so this row may be a return. Leave such rows out with "
                f"where={{{name!r}: '> 0'}}, {count_all}",
            )
        elif kinds := _kinds_of_event(column):
            raise ValueError(
                f"{column.table.source}: the column {name!r} has several kinds of event: {kinds}. Choose "
                f"those that count, as in where={{{name!r}: [{kinds[0]!r}]}}, {count_all}"
            )


def _is_negative(column: Column) -> np.ndarray:
    if column.cells.dtype.kind in "iuf":
        return column.cells.to_numpy(float, na_value=np.nan) < 0
    # Accountants also write -2 as (2) or as 2-.
    negative = "[$€£]? ?[-\N{MINUS SIGN}(] ?[$€£]?[0-9.,]*[1-9].*|[0-9.,]+-"
    return column.text.str.fullmatch(negative).to_numpy()


def _kinds_of_event(column: Column) -> list[str]:
    """The column's values, if they are several kinds of event."""
    name = plain_name(column.name)
    is_named_event = name in _EVENT_COLUMNS or name.removeprefix("is") in _EVENT_FLAGS
    is_named_kind = name.endswith(("type", "status", "kind"))
    if not is_named_event and not is_named_kind:
        sampled = set(_sample(column).text)
        if len(sampled) > _MOST_KINDS or not _event_words(sampled):
            return []
    values = column.distinct[1]
    if len(values.cells) > _MOST_KINDS:
        return []
    kinds = set(values.text.str.lower())
    n_events = len(_event_words(kinds))
    is_event = is_named_event or (is_named_kind and n_events > 0) or n_events > len(kinds) / 2
    return sorted(kinds) if is_event and len(kinds) > 1 else []


def _event_words(values: set[str]) -> set[str]:
    return {value for value in values if plain_name(value[:30]).removesuffix("s") in _EVENT_VALUES}


def _sample(column: Column) -> Column:
    return column.rows(_sample_rows(column))


def _sample_rows(column: Column) -> np.ndarray:
    """Rows with a value, from all over the column. Reading every unused column whole would be slow."""
    rows = _spread(np.arange(len(column.cells)))
    rows = rows[~column.rows(rows).is_missing]
    return rows if len(rows) else _spread(np.flatnonzero(~column.is_missing))


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _SAMPLE_SIZE + 1]
