"""All of `TimeRanker`'s signals at one moment. Training and scoring both go through here."""

from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from tarslib.models.history import History
from tarslib.models.ranker.item_signals import Past, Signals, item_signals, user_signals
from tarslib.models.ranker.pair_signals import PairSignals

# The blend before it has learned anything. Its other signals, all those of items, start at 0.
FIRST_GUESS = {"text": 0.7, "ridge": 0.5, "neighbours": 0.5, "popularity 0.5": 0.5, "youth": 1.0}
_SCORES_PER_BLOCK = 2**23


class Pairs(NamedTuple):
    """The blend's items-by-users scores, the positions of the chosen pairs, and their signals."""

    blend: np.ndarray
    item: np.ndarray
    user: np.ndarray
    signals: pd.DataFrame


class Snapshot:
    """Signals from one History, so from before its `now`. Each is squashed by arcsinh, a signed logarithm.

    unseen: the codes of the unseen items to describe, after all the seen ones.
    """

    def __init__(
        self,
        history: History,
        unseen: np.ndarray,
        horizon: float,
        without: Collection[str],
        language: str | None,
    ) -> None:
        past = Past(history, np.append(np.arange(history.n_seen), unseen), horizon, without)
        self.pair_signals = PairSignals(past, language)
        self.item_signals = _squashed(item_signals(past, self.pair_signals.words), len(past.items))
        self.user_signals = _squashed(user_signals(past), history.n_users)
        self.first_seen = past.first_seen
        # One number sorts the rows by user, and then by age.
        self.stride = past.age.max() + 1
        self.row_keys = np.sort(past.user * self.stride + past.age)
        self.n_blended = 0
        if "text" not in without:
            self.n_blended += 1
        if "neighbours" not in without:
            self.n_blended += 2
        users_that_fit = _SCORES_PER_BLOCK // len(past.items)
        self.users_per_block = int(np.clip(users_that_fit // 16 * 16, 16, 64))

    @property
    def blended(self) -> list[str]:
        """The names of the signals that are cheap enough to work out for every pair."""
        first = islice(self.pair_signals.of(np.array([-1])), self.n_blended)
        return [*(name for name, _ in first), *self.item_signals]

    def pairs(
        self, users: np.ndarray, weights: Mapping[str, float], choose: Callable[[np.ndarray], np.ndarray]
    ) -> Pairs:
        """Blend with these weights, and get every signal of the pairs that `choose(blend)` marks."""
        signals = self.pair_signals.of(users)
        cheap = {name: np.arcsinh(values) for name, values in islice(signals, self.n_blended)}
        of_items = np.zeros(len(self.item_signals), np.float32)
        for name, values in self.item_signals.items():
            of_items += np.float32(weights.get(name, 0)) * values.to_numpy()
        blend = np.tile(of_items[:, None], len(users))
        for name, values in cheap.items():
            blend += np.float32(weights[name]) * values

        chosen = np.flatnonzero(choose(blend))
        item, user = np.divmod(chosen, len(users))
        columns = {name: values.take(chosen) for name, values in cheap.items()}
        if len(chosen):
            columns |= {name: np.arcsinh(values.take(chosen)) for name, values in signals}
            columns |= {name: values.to_numpy()[item] for name, values in self.item_signals.items()}
            columns |= {name: values.to_numpy()[users[user]] for name, values in self.user_signals.items()}
            columns |= self._age_signals(columns, users[user], item)
        return Pairs(blend, item, user, pd.DataFrame(columns))

    def _age_signals(self, known: Signals, user: np.ndarray, item: np.ndarray) -> Signals:
        """An item that the user has long passed over differs from one that came after their last row."""
        if "age" not in known:
            return {}
        signals = {"unusual age": np.abs(known["age"] - known["usual age"])}
        if "idle" in known:
            newest_row = np.searchsorted(self.row_keys, user * self.stride)
            row_before_item = np.searchsorted(self.row_keys, user * self.stride + self.first_seen[item])
            signals["rows since item"] = np.arcsinh(row_before_item - newest_row, dtype=np.float32)
            lead = np.sinh(known["age"]) - np.sinh(known["idle"])
            signals["out before last row"] = np.arcsinh(4 * lead)
        return signals


def _squashed(signals: Signals, n_rows: int) -> pd.DataFrame:
    squashed = {name: np.arcsinh(values) for name, values in signals.items()}
    return pd.DataFrame(squashed, range(n_rows), dtype=np.float32)
