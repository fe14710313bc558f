"""Versions of a Dataset with the same rows before a cutoff, and different ones from then on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tarslib.core.ids import among
from tarslib.core.times import DAY
from tarslib.data.dataset import Dataset, item_table

DROP_ROWS = "drop later rows"
_TEXTS = ["title", "text", "words"]
_LABELS = ["categories", "keywords"]
_STRANGE_WORDS = ("zeppelin", "quokka", "marzipan")
_N_NEW_IDS = 10
_N_FAVOURITES = 20
_MIN_ADDED_ROWS = 200
_MOST_CHOSEN_USERS = 100
# The shares of the returning users who keep their later rows, so that a split still has something to test.
_SPARED_SHARES = (1 / 3, 1 / 2, 2 / 3, 5 / 6)


class ChangedFutures:
    """The changes that apply to this data. They are drastic, so that even a choice among a few values tips.

    A change that takes rows away may empty a pipeline's test window. So each change offers versions from
    the most drastic to the gentlest, and the check uses the first on which the pipeline runs.
    """

    def __init__(self, data: Dataset, cutoff: pd.Timestamp, seed: int) -> None:
        self._data = data
        self._cutoff = cutoff
        self._rng = np.random.default_rng(seed)
        rows = data.interactions
        self._past = rows[rows["time"] < cutoff]
        self._late = rows[rows["time"] >= cutoff]
        known_items = self._past["item"].drop_duplicates()
        self._favourites = known_items.sample(frac=1, random_state=self._rng).head(_N_FAVOURITES)

    def versions(self) -> dict[str, Iterator[Dataset]]:
        """For each change's name, its versions. A change that does not apply to this data has none."""
        return {
            "change later ratings": self._other_ratings(),
            "change later items and times": self._other_items_and_times(),
            DROP_ROWS: self._fewer_rows(),
            "add later rows, users and items": self._more_rows(),
            "change the text of unseen items": self._other_text(),
        }

    def _other_ratings(self) -> Iterator[Dataset]:
        if not self._data.has_ratings:
            return
        low, high = self._data.interactions["rating"].agg(["min", "max"])
        upside_down = low + high - self._late["rating"]
        step_off_scale = (high - low) / 4 or 1.0
        ratings = upside_down + step_off_scale * self._rng.integers(2, size=len(self._late))
        yield self._with([self._late.assign(rating=ratings)])
        # Low ratings may have left a window without a target.
        yield self._with([self._late.assign(rating=high + step_off_scale)])

    def _other_items_and_times(self) -> Iterator[Dataset]:
        for is_spared in self._spared_rows():
            others = self._late[~is_spared]
            items = self._draw(self._favourites, len(others))
            times = self._draw(self._late["time"], len(others))
            yield self._with([self._late[is_spared], others.assign(item=items, time=times)])
        yield self._with([self._late.assign(item=self._draw(self._favourites, len(self._late)))])

    def _fewer_rows(self) -> Iterator[Dataset]:
        for is_spared in self._spared_rows():
            yield self._with([self._late[is_spared]])

    def _spared_rows(self) -> Iterator[np.ndarray]:
        """Ever larger choices of later rows to leave as they are. None of them is all the rows."""
        users = self._late["user"]
        is_returning = among(users, self._past["user"])
        returning = users[is_returning].drop_duplicates()
        choices = []
        for share in _SPARED_SHARES:
            spared = returning.sample(int(np.ceil(share * len(returning))), random_state=self._rng)
            choices.append(among(users, spared))
        # With a row of each returning user's every visit, no window loses a user that it can test.
        is_first_of_visit = ~self._late.duplicated(["user", "time"]).to_numpy()
        choices += [is_returning & is_first_of_visit, is_first_of_visit]
        return (is_spared for is_spared in choices if not is_spared.all())

    def _more_rows(self) -> Iterator[Dataset]:
        data = self._data
        n_rows = max(len(self._late), _MIN_ADDED_ROWS)
        new_items = _new_ids(data.items.index)
        half_of_users = pd.Series(data.users).sample(frac=0.5, random_state=self._rng)
        reach = 2 * max(data.end - self._cutoff, DAY)
        delays = pd.to_timedelta(reach.total_seconds() * self._rng.random(n_rows), "s").floor("s")
        added = pd.DataFrame(
            {
                "user": self._draw(pd.concat([half_of_users, _new_ids(data.users)]), n_rows),
                "item": self._draw(pd.concat([self._favourites, new_items]), n_rows),
                "time": self._cutoff.ceil("s") + delays,
            }
        )
        if data.has_ratings:
            added["rating"] = data.interactions["rating"].max()
        items = item_table(data.items, pd.Index(new_items))
        yield self._with([self._late, added], _rewritten(items, items.index.isin(new_items)))

    def _other_text(self) -> Iterator[Dataset]:
        items = self._data.items
        is_unseen = ~among(items.index, self._past["item"])
        if is_unseen.any() and len(items.columns.intersection(_TEXTS + _LABELS)):
            yield self._data.subset(slice(None), items=_rewritten(items, is_unseen))

    def _with(self, later_rows: list[pd.DataFrame], items: pd.DataFrame | None = None) -> Dataset:
        """The data with these rows after the cutoff, in a Dataset's order, and with all their columns."""
        rows = pd.concat([self._past, *later_rows], ignore_index=True)
        return self._data.subset(slice(0), items=items).with_rows(rows)

    def _draw(self, values: pd.Series, n: int) -> pd.api.extensions.ExtensionArray:
        return values.array[self._rng.integers(len(values), size=n)]


class ChangedEvents(ChangedFutures):
    """For `next_event`: changes that must not move the list of one chosen event of each of some users.

    events: the chosen users and times. The other users are those whose rows change.
    """

    def __init__(self, data: Dataset, cutoff: pd.Timestamp, seed: int) -> None:
        super().__init__(data, cutoff, seed)
        late = self._late
        users = late["user"].drop_duplicates()
        chosen = users.sample(min(_MOST_CHOSEN_USERS, (len(users) + 1) // 2), random_state=self._rng)
        events = late.loc[among(late["user"], chosen), ["user", "time"]].drop_duplicates()
        self.events = events.groupby("user").sample(1, random_state=self._rng)
        event_time = self.events.set_index("user")["time"].reindex(late["user"]).array
        self._is_event = late["time"].array == event_time
        self._is_after = late["time"].array > event_time
        self._is_of_others = pd.isna(event_time)

    def versions(self) -> dict[str, Iterator[Dataset]]:
        """For each change's name, its versions. A change that does not apply to this data has none."""
        return {
            "change the event itself": self._changing(self._is_event),
            "change the user's rows after the event": self._changing(self._is_after),
            "drop the user's rows after the event": self._dropping(self._is_after),
            "change other users' rows after the cutoff": self._changing(self._is_of_others),
            "drop other users' rows after the cutoff": self._dropping(self._is_of_others),
        }

    def _changing(self, is_changed: np.ndarray) -> Iterator[Dataset]:
        if not is_changed.any():
            return
        changed = self._late[is_changed].assign(item=self._draw(self._favourites, is_changed.sum()))
        if self._data.has_ratings:
            # The top rating keeps each event relevant, so that a pipeline still makes its list.
            changed["rating"] = self._data.interactions["rating"].max()
        yield self._with([self._late[~is_changed], changed])

    def _dropping(self, is_dropped: np.ndarray) -> Iterator[Dataset]:
        if is_dropped.any():
            yield self._with([self._late[~is_dropped]])


def _rewritten(items: pd.DataFrame, is_changed: np.ndarray) -> pd.DataFrame:
    """These items described by words that nothing else has, and by those of one other item."""
    other_item = items[~is_changed].iloc[0]
    items = items.copy()
    for column in items.columns.intersection(_TEXTS):
        items.loc[is_changed, column] = " ".join([*_STRANGE_WORDS, other_item[column]])
    for column in items.columns.intersection(_LABELS):
        pairs = zip(items[column], is_changed, strict=True)
        items[column] = [_STRANGE_WORDS if changed else labels for labels, changed in pairs]
    return items


def _new_ids(ids: pd.Index) -> pd.Series:
    if pd.api.types.is_numeric_dtype(ids):
        return pd.Series([ids.max() + 1 + step for step in range(_N_NEW_IDS)], dtype=ids.dtype)
    return pd.Series([f"from the future {step}" for step in range(_N_NEW_IDS)], dtype=ids.dtype)
