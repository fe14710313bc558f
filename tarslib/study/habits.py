"""Two questions that are answered by counting events: do people repeat, and does order matter?

docs/methods.md gives the reasons for the controls.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from tarslib.core.checks import NotApplicable
from tarslib.core.display import show_share
from tarslib.core.ids import among, encode
from tarslib.data import Dataset
from tarslib.models import Markov
from tarslib.splits import Fold, Folds
from tarslib.study.answers import SMALLEST_EFFECT, Answer, Drop, answer_from
from tarslib.study.event_samples import MOST_EVENTS, Events, even_sample

# How much each of a user's last 16 events says about their present taste.
_TASTE_WEIGHTS = 0.5 ** (np.arange(16) / 4)
_N_TASTE_FACTORS = 24
_MOST_LOOK_ALIKES = 6_000
_EVENTS_PER_BLOCK = 500
_STEPS_BACK = [1, 2, 3]


def ask_about_repeats(data: Dataset, seed: int = 0) -> Answer:
    """Do people take their own earlier items again, more often than chance would make them?

    Chance is what a look-alike took: the other user whose last events were most like this user's.
    The evidence has, for each user, the share of repeats in their own events and in their look-alikes'.

    >>> import tarslib as tl
    >>> ask_about_repeats(tl.load("movielens-sample"))
    Do people repeat? No. Nobody comes back to an item that they have had.
    """
    question = "Do people repeat?"
    rows = data.interactions[["user", "item", "time"]].drop_duplicates()
    if not rows.duplicated(["user", "item"]).any():
        reason = "Nobody comes back to an item that they have had."
        return Answer(question, "no", reason, 0.0, 0.0, 0.0, rows["user"].nunique())
    events = Events(rows, encode(rows["item"])[1])
    with_a_past = events.table[events.table["n_earlier"] > 0]
    if with_a_past["user"].nunique() < 2:
        return Answer(question, "cannot be asked", "Only one user has more than one event.")

    asked = even_sample(with_a_past, MOST_EVENTS, seed)
    others = even_sample(with_a_past, _MOST_LOOK_ALIKES, seed)
    look_alikes = _look_alikes(events, asked, others, seed)
    shares = pd.DataFrame(index=asked["user"])
    shares["repeats"] = _share_had_before(events, asked, events.matrix[asked.index])
    shares["by chance"] = _share_had_before(events, asked, events.matrix[look_alikes])
    by_user = shares.groupby("user", sort=False).mean()

    real, chance = by_user.mean()
    facts = (
        f"For the average user, {show_share(real)} of the items in an event are ones that they have had "
        f"before. Chance and taste alone would give {show_share(chance)}."
    )
    drop = Drop.of_users(1 - by_user["by chance"], 1 - by_user["repeats"])
    # A look-alike's taste is never quite the user's. That matters most where chance gives many repeats.
    smallest = max(SMALLEST_EFFECT, chance / 3)
    subject = "Compared with that, the share of first-time items"
    return answer_from(question, drop, facts, subject, by_user, smallest)


def _look_alikes(events: Events, asked: pd.DataFrame, others: pd.DataFrame, seed: int) -> np.ndarray:
    """For each asked event, the event of another user that came after the most similar items."""
    other_items = normalize(events.recent_items(others, _TASTE_WEIGHTS))
    # A few factors match users by the kind of item, even where they have no item in common.
    _, _, factors = randomized_svd(other_items, _N_TASTE_FACTORS, random_state=seed)
    other_tastes = normalize(other_items @ factors.T)
    tastes = events.recent_items(asked, _TASTE_WEIGHTS) @ factors.T
    user, _ = pd.factorize(events.table["user"])
    nearest = []
    for start in range(0, len(asked), _EVENTS_PER_BLOCK):
        block = slice(start, start + _EVENTS_PER_BLOCK)
        similarity = tastes[block] @ other_tastes.T
        is_same_user = user[asked.index[block], None] == user[others.index]
        similarity[is_same_user] = -np.inf
        nearest.append(similarity.argmax(axis=1))
    return others.index.to_numpy()[np.concatenate(nearest)]


def _share_had_before(events: Events, asked: pd.DataFrame, taken: sparse.csr_array) -> np.ndarray:
    """For each asked event, the share of its row of `taken` that its user had in an earlier event."""
    user, _ = pd.factorize(events.table["user"])
    event, item = events.matrix.tocoo().coords
    first_event = pd.Series(event).groupby([user[event], item]).min()
    entries = taken.tocoo()
    asked_event = asked.index.to_numpy()[entries.row]
    pairs = pd.MultiIndex.from_arrays([user[asked_event], entries.col])
    had_before = first_event.reindex(pairs).to_numpy() < asked_event
    return np.bincount(entries.row, entries.data * had_before, len(asked))


def ask_about_order(folds: Folds, seed: int = 0) -> Answer:
    """Does a user's very last event say more about the next than a slowly changing taste would explain?

    A Markov chain predicts each event from the one 1, 2 or 3 steps back. The evidence has the probability
    that it gives to what the user took, and to what a stranger took at the same time. The control is the
    stranger's value for step 1, plus the user's lead over the stranger, extended from steps 3 and 2.

    >>> import tarslib as tl
    >>> ask_about_order(tl.study.event_folds(tl.load("movielens-pooled"))).verdict
    'yes'
    """
    question = "Does order matter?"
    try:
        parts = [_probabilities(fold, seed) for fold in folds]
    except NotApplicable as refusal:
        return Answer(question, "cannot be asked", str(refusal))
    by_user = pd.concat(parts).groupby("user", sort=False).mean()
    if by_user.empty:
        reason = "It takes users with four or more events at different times, and the test rows have too few."
        return Answer(question, "cannot be asked", reason)

    lead = by_user["the user"] - by_user["a stranger"]
    control = by_user["a stranger", 1] + 2 * lead[2] - lead[3]
    drop = Drop.of_users(by_user["the user", 1], control)
    facts = (
        f"From a user's last event, a Markov chain gives their next item a probability of {drop.before:.2%} "
        f"on average. Taste and the moment alone would give {max(drop.after, 0):.2%}."
    )
    evidence = by_user.mean().unstack(level=0).rename_axis("steps back")
    return answer_from(question, drop, facts, "Without order, the probability", evidence)


def _probabilities(fold: Fold, seed: int) -> pd.DataFrame:
    """A row for each sampled test event, and a column for whose items were predicted from how far back."""
    chain, events = _chain_and_events(fold)
    tested = events.table[events.table["time"] >= fold.now]
    strangers = _strangers(tested)
    can_be_asked = (tested["n_earlier"] >= max(_STEPS_BACK)) & (strangers["user"] != tested["user"])
    asked = even_sample(tested[can_be_asked], MOST_EVENTS, seed)
    stranger_events = strangers.loc[asked.index, "event"].to_numpy()
    taken = {"the user": events.matrix[asked.index], "a stranger": events.matrix[stranger_events]}

    # To take the same item again is a repeat, which has its own question.
    is_recent = events.recent_items(asked, np.ones(max(_STEPS_BACK))) > 0
    columns = {}
    for steps in _STEPS_BACK:
        predicted = events.matrix[asked.index - steps] @ chain.transitions_
        for who, items in taken.items():
            other_items = items - items.multiply(is_recent)
            columns[who, steps] = predicted.multiply(other_items).sum(axis=1)
    return pd.DataFrame(columns, index=asked["user"])


def _strangers(tested: pd.DataFrame) -> pd.DataFrame:
    """For each event, the next one in time that is by another user. At the end, the last such one."""
    in_time = tested.sort_values("time", kind="stable")
    events = pd.DataFrame({"user": in_time["user"], "event": in_time.index})
    run = (in_time["user"] != in_time["user"].shift()).cumsum().to_numpy()
    next_other = run.searchsorted(run, side="right")
    last_other = run.searchsorted(run, side="left") - 1
    place = np.where(next_other < len(run), next_other, last_other)
    return events.take(place).set_axis(in_time.index).sort_index()


def explained_by_order(fold: Fold) -> np.ndarray:
    """Which targets are likelier after their user's last event, by a Markov chain, than they are overall."""
    chain, events = _chain_and_events(fold)
    targets = fold.targets
    event = targets[["user", "time"]].merge(events.table.reset_index(), how="left")["index"]
    position, distinct_events = pd.factorize(event)
    last_items = events.recent_items(events.table.loc[distinct_events], np.ones(1))
    predicted = last_items @ chain.transitions_
    item = chain.history_.item_codes(targets["item"])
    is_seen = chain.history_.is_seen(item)
    is_explained = np.zeros(len(targets), bool)
    if is_seen.any():
        is_explained[is_seen] = predicted[position[is_seen], item[is_seen]] > chain.popularity_[item[is_seen]]
    return is_explained


def _chain_and_events(fold: Fold) -> tuple[Markov, Events]:
    """A Markov chain on the training rows, and all the events of the test users, with the chain's columns."""
    chain = Markov().fit(fold.train, fold.now)
    train = fold.train.interactions
    test = fold.test.interactions
    rows = pd.concat([train[among(train["user"], test["user"])], test])
    return chain, Events(rows, chain.history_.items[: chain.history_.n_seen])
