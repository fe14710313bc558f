"""A made-up library whose readers change their interests at known rates."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tarslib.core.checks import check_memory, check_number
from tarslib.core.times import DAYS_IN
from tarslib.data.dataset import SYNTHETIC, Dataset
from tarslib.data.synthetic_words import COMMON_WORDS, LINKS, THEMES

_START = pd.Timestamp("2015-01-01", tz="UTC")
_MONTHS = 1_826 / DAYS_IN["month"]
_INTERESTS = 2
_SLOWEST = 0.01
_FASTEST = 1.0
_STRAY_SHARE = 0.1
_TIED_SHARE = 0.2
_FRESH_MONTHS = 18
_REDRAWS = 30


class SyntheticLibrary(Dataset):
    """What `synthetic_library` returns: a Dataset that also knows the truth.

    true_drift: by user, how often each of their interests is replaced, per month.

    >>> bool(synthetic_library(20, 100, 400).true_drift.between(0.01, 1).all())
    True
    """

    true_drift: pd.Series


def synthetic_library(
    n_users: int = 400, n_items: int = 2_500, n_rows: int = 25_000, seed: int = 0, *, n_words: int = 40
) -> SyntheticLibrary:
    """Five years of bookmarks in a library of twelve themes. It can test a method, never confirm a claim.

    A user has two interests, each a theme. Each is replaced by a random theme at the user's own rate,
    `true_drift`, from once in eight years to once a month. A bookmark follows one of the two, or one time in
    ten strays. Some bookmarks bring a new item into the library. The others pick among the theme's items,
    by an appeal that has a long tail and fades with age. A fifth share their time with the one before.

    Each item has a title, `released`, its theme in `categories`, and `n_words` words of text. With
    `n_words=0` it has no text but the title, which keeps millions of items small.

    >>> data = synthetic_library(n_users=50, n_items=300, n_rows=2_000, seed=1)
    >>> len(data.users), len(data.items), len(data)
    (50, 300, 2000)
    """
    check_number("n_users", n_users, 1, whole=True)
    check_number("n_items", n_items, 2 * len(THEMES), whole=True)
    check_number("n_rows", n_rows, max(n_users, 2 * len(THEMES)), whole=True)
    check_number("n_words", n_words, 0, whole=True)
    check_number("seed", seed, 0, whole=True)
    size = 200 * n_rows + n_items * (300 + 60 * n_words)
    check_memory(size, "This synthetic library", "Ask for fewer rows or items, or for n_words=0.")
    rng = np.random.default_rng(seed)

    drift = np.exp(rng.uniform(np.log(_SLOWEST), np.log(_FASTEST), n_users))
    user, month = _visits(rng, n_users, n_rows)
    theme = _themes_of_rows(rng, user, month, drift)
    item, item_theme, released = _new_items(rng, theme, month, n_items)
    _pick_items(rng, item, user, theme, month, item_theme, released)

    # Ids are dealt at random, so that they tell nothing of an item's theme or age.
    ids = pd.Index(rng.permutation(n_items) + 1, name="item")
    items = _descriptions(rng, item_theme, n_words).assign(released=_as_times(released)).set_axis(ids)
    rows = pd.DataFrame({"user": user + 1, "item": ids[item], "time": _as_times(month)})
    rows.attrs[SYNTHETIC] = True
    data = SyntheticLibrary(rows, items, name="synthetic-library")
    data.true_drift = pd.Series(drift[data.users - 1], index=data.users, name="true_drift")
    return data


def _visits(rng: np.random.Generator, n_users: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's user and month, in that order. Users join at different times and differ in activity."""
    joined = np.maximum(rng.uniform(-0.5, 0.7, n_users), 0) * _MONTHS
    activity = rng.lognormal(0, 0.7, n_users) * (_MONTHS - joined)
    min_rows = min(10, n_rows // n_users)
    counts = min_rows + rng.multinomial(n_rows - min_rows * n_users, activity / activity.sum())
    user = np.repeat(np.arange(n_users), counts)
    month = rng.uniform(joined[user], _MONTHS)
    month = month[np.lexsort((month, user))]
    opens_visit = (rng.random(n_rows) >= _TIED_SHARE) | (np.diff(user, prepend=-1) != 0)
    return user, month[opens_visit][np.cumsum(opens_visit) - 1]


def _themes_of_rows(
    rng: np.random.Generator, user: np.ndarray, month: np.ndarray, drift: np.ndarray
) -> np.ndarray:
    interest = user * _INTERESTS + rng.integers(_INTERESTS, size=len(user))
    order = np.argsort(interest, kind="stable")
    # Replacements are a Poisson process: only whether one fell since the interest's last row matters.
    waits = rng.exponential(1 / drift[user[order]])
    is_new = (waits < np.diff(month[order], prepend=0)) | (np.diff(interest[order], prepend=-1) != 0)
    theme = np.empty_like(user)
    theme[order] = rng.integers(len(THEMES), size=is_new.sum())[np.cumsum(is_new) - 1]
    strays = rng.random(len(user)) < _STRAY_SHARE
    return np.where(strays, rng.integers(len(THEMES), size=len(user)), theme)


def _new_items(
    rng: np.random.Generator, theme: np.ndarray, month: np.ndarray, n_items: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The new item that each row brings (or -1), and each item's theme and month of release."""
    n_brought = int(min(0.98 * n_items, 0.8 * len(theme)))
    priority = rng.random(len(theme))
    priority[pd.Series(month).groupby(theme).idxmin()] = -1  # a theme's first row has nothing to pick from
    bringing_rows = np.argsort(priority, kind="stable")[:n_brought]
    item = np.full(len(theme), -1)
    item[bringing_rows] = np.arange(n_brought)
    # An item that no row brings takes its theme and its date from a random row.
    source_rows = np.concatenate([bringing_rows, rng.integers(len(theme), size=n_items - n_brought)])
    is_old_work = rng.random(n_items) < 0.2
    age = rng.exponential(np.where(is_old_work, 24.0, 1.0)).clip(max=240)
    return item, theme[source_rows], month[source_rows] - 0.01 - age


def _pick_items(
    rng: np.random.Generator,
    item: np.ndarray,
    user: np.ndarray,
    theme: np.ndarray,
    month: np.ndarray,
    item_theme: np.ndarray,
    released: np.ndarray,
) -> None:
    """Fill in `item` where it is -1, from the items of the row's theme that are out by then."""
    # exp(-age) is exp(released) times a factor that all items share, so one running sum serves every row.
    weight = rng.lognormal(0, 1.2, len(released)) * np.exp(released / _FRESH_MONTHS)
    for number in range(len(THEMES)):
        rows = np.flatnonzero(theme == number)
        stock = np.flatnonzero(item_theme == number)
        stock = stock[np.argsort(released[stock], kind="stable")]
        running_weight = np.cumsum(weight[stock])
        # Rows that bring an item come first, so that of a repeated pair the other row is drawn again.
        rows = rows[np.argsort(item[rows] < 0, kind="stable")]
        open_rows = rows[item[rows] < 0]
        for _ in range(_REDRAWS):
            if not len(open_rows):
                break
            n_released = np.searchsorted(released[stock], month[open_rows])
            draws = rng.uniform(0, running_weight[n_released - 1])
            item[open_rows] = stock[np.searchsorted(running_weight, draws)]
            pairs = pd.Index(user[rows] * len(released) + item[rows])
            open_rows = rows[pairs.duplicated()]


def _descriptions(rng: np.random.Generator, theme: np.ndarray, n_words: int) -> pd.DataFrame:
    """Titles from the item's own theme; text from that, a second theme and words common to all."""
    theme_words = []
    for adjectives, nouns in THEMES.values():
        theme_words += nouns.split() + adjectives.split()
    n_adjectives = len(adjectives.split())  # the same in every theme
    n_nouns = len(nouns.split())
    links = LINKS.split()
    common = COMMON_WORDS.split()
    vocabulary = pa.array([*theme_words, *common, *links])
    per_theme = n_nouns + n_adjectives
    n = len(theme)

    def ranks(n_choices: int, *shape: int) -> np.ndarray:
        """Word numbers for each item. As in real text, the first words are the commonest."""
        chance = 1 / np.arange(3, n_choices + 3)
        return rng.choice(n_choices, (n, *shape), p=chance / chance.sum())

    def phrases(words: np.ndarray) -> pa.Array:
        lists = pa.LargeListArray.from_arrays(
            np.arange(n + 1) * words.shape[1], vocabulary.take(words.ravel())
        )
        return pc.utf8_capitalize(pc.binary_join(lists, " "))

    def two_different(n_choices: int) -> np.ndarray:
        first = ranks(n_choices)
        second = (first + 1 + ranks(n_choices - 1)) % n_choices
        return theme * per_theme + np.array([first, second])

    adjective = n_nouns + two_different(n_adjectives)
    noun = two_different(n_nouns)
    link = len(theme_words) + len(common) + ranks(len(links))
    title = phrases(np.column_stack([adjective[0], noun[0], link, adjective[1], noun[1]]))
    table = pd.DataFrame({"title": title.to_pandas()})
    if n_words:
        is_on_theme = rng.random((n, n_words)) < rng.uniform(0.6, 1, (n, 1))
        source = np.where(is_on_theme, theme[:, None], rng.integers(len(THEMES), size=(n, 1)))
        topical = source * per_theme + ranks(per_theme, n_words)
        general = len(theme_words) + ranks(len(common), n_words)
        is_general = rng.random((n, n_words)) < 0.15
        table["text"] = phrases(np.where(is_general, general, topical)).to_pandas()
    return table.assign(categories=pd.Series([(name,) for name in THEMES]).to_numpy()[theme])


def _as_times(months: np.ndarray) -> pd.DatetimeIndex:
    seconds = (months * DAYS_IN["month"] / DAYS_IN["second"]).astype(np.int64)
    return (_START + pd.to_timedelta(seconds, unit="s")).as_unit("ns")
