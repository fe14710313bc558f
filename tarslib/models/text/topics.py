"""Topics: LDA on the text of the training items."""

from collections.abc import Callable, Collection, Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from tarslib.core.cache import remember
from tarslib.core.checks import NotApplicable, check_memory, check_number
from tarslib.core.ids import locate
from tarslib.core.progress import progress
from tarslib.data.dataset import TEXT_COLUMNS, Dataset, check_dataset
from tarslib.models.history import History, lookup
from tarslib.models.text.memo import TEXT_CODE, blocks, memoised, text_key
from tarslib.models.text.terms import (
    N_WORDS,
    Tokens,
    as_language,
    choose_vocabulary,
    count_terms,
    read_tokens,
)

if TYPE_CHECKING:
    from tarslib.models.text.lda import CompiledLda

_MAX_DEFAULT_TOPICS = 150


class _Fit(NamedTuple):
    """All that a fit learns, as plain data. Reading it from the cache does not wait for gensim's import."""

    vocabulary: pd.Series
    settings: dict[str, Any]
    expected_counts: np.ndarray


class Topics(BaseEstimator):
    """Latent Dirichlet allocation (Blei, Ng and Jordan, 2003) on the text of the training items.

    A topic is a distribution over words, and an item's theta holds each topic's share of its text.
    Titles and texts are stemmed; keywords and ready-made words count as they are.

    n_topics: None takes 1.5 sqrt(documents), but at most 150, and beyond 5 at most one for every ten terms.
    language: whose stemmer and stop words to use, such as "german". None uses neither.
    stop_words: a list that replaces the language's own.
    n_words: the most stems to keep.
    n_iter: passes over the documents. None takes 2 to 30, the more the fewer documents there are.

    Fitted: `n_topics_`, `vocabulary_` (each term's commonest spelling) and `lda_` (a gensim model).
    An item with no known word gets the same share of every topic.
    Fits are remembered by training text and parameters, so models with equal `topics` share one.

    >>> import tarslib as tl
    >>> data = tl.load("synthetic-library")
    >>> topics = Topics(n_topics=12).fit(data.before("2018-01-01"))
    >>> topics.transform(data).shape
    (2500, 12)
    >>> topic = topics.transform(["Orbiting planets"]).loc[0].idxmax()
    >>> "planets" in topics.top_words().loc[topic].tolist(), bool(topics.coherence()[topic] > 0)
    (True, True)
    """

    def __init__(
        self,
        n_topics: int | None = None,
        seed: int = 0,
        language: str | None = "english",
        stop_words: Collection[str] | None = None,
        n_words: int = N_WORDS,
        n_iter: int | None = None,
    ) -> None:
        self.n_topics = n_topics
        self.seed = seed
        self.language = language
        self.stop_words = stop_words
        self.n_words = n_words
        self.n_iter = n_iter

    def fit(self, train: Dataset) -> Self:
        """Learn the vocabulary and the topics from the items that have a row in `train`."""
        self.__dict__.pop("_fit", None)  # a failed refit must not answer with the old topics
        check_dataset(train, "fit")
        self._check_parameters()
        self._language = as_language(self.language, self.stop_words)
        if find_spec("gensim") is None:
            raise NotApplicable(
                "Topic models need gensim, which is not installed. "
                "To get an environment that has it, run: python -m tarslib.install"
            )
        self._items = train.items
        self._training = np.sort(train.items.index.get_indexer(train.interactions["item"].unique()))
        text = [text_key(train.items.iloc[self._training[block]]) for block in blocks(len(self._training))]
        self._key = f"topics {self.n_topics} {self.seed} {self.n_words} {self.n_iter} {self._language} {text}"
        self._fit = _computed_once(self._key, self._learn)
        self.vocabulary_ = self._fit.vocabulary.copy()
        self.n_topics_ = len(self._fit.expected_counts)
        return self

    def transform(self, items: Dataset | pd.DataFrame | Iterable[str]) -> pd.DataFrame:
        """Theta for a Dataset's items, an item table or plain texts. Each row follows from its own text."""
        table = _text_table(items)
        n_topics = len(self._fitted.expected_counts)
        check_memory(8 * len(table) * n_topics, f"Theta for {len(table):,} items", "Lower n_topics.")
        key = f"theta {text_key(table)} {self._key}"
        theta = _computed_once(key, lambda: self._infer(table), len(table))
        # NumPy's copy keeps each item's shares together, which pandas' copy would not.
        return pd.DataFrame(theta.copy(), table.index, pd.RangeIndex(n_topics, name="topic"), copy=False)

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """A row for each topic, with its `n` likeliest words as they are most often spelt."""
        check_number("n", n, 1, whole=True)
        top = np.argsort(-self._fitted.expected_counts, axis=1, kind="stable")[:, :n]
        ranks = range(1, top.shape[1] + 1)
        words = pd.DataFrame(self.vocabulary_.to_numpy()[top], columns=ranks)
        return words.rename_axis(index="topic", columns="rank")

    def labels(self, n: int = 3) -> pd.Series:
        """A name for each topic: its top `n` words."""
        return self.top_words(n).agg(", ".join, axis=1).rename("label")

    def coherence(self, n: int = 10) -> pd.Series:
        """How well each topic's top `n` words go together in the training items (Lau et al., 2014).

        It is their mean normalised pointwise mutual information: 1 if they only occur together, 0 if they
        are independent, and near -1 if they never meet.
        """
        check_number("n", n, 2, whole=True)
        if len(self._fitted.vocabulary) < 2:
            raise NotApplicable("Coherence is about pairs of words, and the vocabulary has only one.")
        counts = self._documents(read_tokens(self._items, self._language), self.vocabulary_)
        return pd.Series(self.lda_.coherence(counts, n), name="coherence").rename_axis("topic")

    @property
    def lda_(self) -> CompiledLda:
        """The fit as a gensim `LdaModel`, made anew each time. Its word ids are places in `vocabulary_`."""
        lda = _new_lda(self._fitted.vocabulary, self._fitted.settings, seed=0)
        lda.state.sstats = self._fitted.expected_counts.copy(order="F")
        lda.state.numdocs = len(self._training)
        lda.num_updates = len(self._training)
        lda.sync_state()
        return lda

    @property
    def _fitted(self) -> _Fit:
        if "_fit" not in vars(self):
            raise NotFittedError("Topics is not fitted: call fit(train) first.")
        return self._fit

    def _check_parameters(self) -> None:
        check_number("seed", self.seed, 0, 2**32 - 1, whole=True)
        check_number("n_words", self.n_words, 1, whole=True)
        if self.n_topics is not None:
            check_number("n_topics", self.n_topics, 1, whole=True)
        if self.n_iter is not None:
            check_number("n_iter", self.n_iter, 1, whole=True)

    def _learn(self) -> _Fit:
        from tarslib.models.text.lda import seed_topics, settings_for

        tokens = read_tokens(self._items, self._language)
        vocabulary = choose_vocabulary(tokens, self._training, self.n_words)
        counts = self._documents(tokens, vocabulary)
        n_documents, n_terms = counts.shape
        n_topics = self.n_topics or _default_n_topics(n_documents, n_terms)
        if n_topics > n_documents:
            raise NotApplicable(
                f"{n_topics:,} topics need at least as many training items with text, and there are "
                f"{n_documents:,}. Lower n_topics."
            )
        check_memory(32 * n_topics * n_terms, f"{n_topics:,} topics of {n_terms:,} terms", "Lower n_topics.")
        settings = settings_for(counts, n_topics)
        if self.n_iter is not None:
            settings["passes"] = self.n_iter
        lda = _new_lda(vocabulary, settings, self.seed)
        seed_topics(lda, counts)
        lda.learn(counts)
        return _Fit(vocabulary, settings, lda.state.sstats)

    def _documents(self, tokens: Tokens, vocabulary: pd.Series) -> sparse.csr_array:
        """The training items that have a term of the vocabulary, by those terms."""
        counts = count_terms(tokens, self._training, vocabulary)
        return counts[np.diff(counts.indptr) > 0]

    def _infer(self, items: pd.DataFrame) -> np.ndarray:
        lda = self.lda_
        tokens = read_tokens(items, self._language)
        theta = np.empty((len(items), self.n_topics_), np.float32)
        for block in progress(blocks(len(items)), "Inferring topics"):
            gamma, _ = lda.inference(count_terms(tokens, block, self._fitted.vocabulary))
            theta[block] = gamma / gamma.sum(axis=1, keepdims=True)
        return theta


def topic_matrix(topics: Topics | pd.DataFrame | None, history: History) -> np.ndarray:
    """Theta as float32, with a row for each of `history.items`. None stands for the default Topics.

    A Topics is only a recipe here: a copy is fitted on the training items, whatever it was fitted on before.
    A DataFrame is indexed by item, has a column for each topic, and is used as it is. Items that it lacks
    count as items without text: every topic gets the same share.
    """
    if isinstance(topics, pd.DataFrame):
        return _given_theta(topics, history)
    if not isinstance(topics, Topics | None):
        raise ValueError(
            "topics must be a Topics, such as tl.Topics(n_topics=50), a DataFrame of theta indexed by item, "
            f"or None; got {type(topics).__name__}."
        )
    fitted = clone(topics or Topics()).fit(history.train)
    theta = fitted.transform(history.train)
    return theta.to_numpy()[theta.index.get_indexer(history.items)]


def _given_theta(theta: pd.DataFrame, history: History) -> np.ndarray:
    _check_theta(theta)
    locate(theta.index, history.items, "item")  # refuses misspelt ids
    rows = theta.index.get_indexer(history.items)
    if (rows[: history.n_seen] < 0).all():
        raise ValueError(
            f"topics must be indexed by item, but it has none of the {history.n_seen:,} training items. Its "
            f"index starts with {theta.index[:3].tolist()}, and the items with {history.items[:3].tolist()}."
        )
    return lookup(theta.to_numpy(np.float32), rows, default=1 / theta.shape[1])


def _check_theta(theta: pd.DataFrame) -> None:
    if theta.empty:
        raise ValueError(f"topics needs a row for each item and a column for each topic; got {theta.shape}.")
    repeated = theta.index[theta.index.duplicated()].tolist()
    if repeated:
        raise ValueError(f"topics has item {repeated[0]!r} twice.")
    for column, dtype in theta.dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            raise ValueError(f"Column {column!r} of topics is not numeric. The item ids belong in the index.")
    values = theta.to_numpy(np.float32, na_value=np.nan)
    is_valid = np.isfinite(values) & (values >= 0)
    if not is_valid.all():
        row, column = np.argwhere(~is_valid)[0]
        raise ValueError(
            f"topics must hold finite shares of 0 or more; item {theta.index.tolist()[row]!r} has "
            f"{theta.iat[row, column]} in column {theta.columns.tolist()[column]!r}."
        )


def _text_table(items: Dataset | pd.DataFrame | Iterable[str]) -> pd.DataFrame:
    """The text columns of a Dataset or an item table, or plain texts as such a table."""
    if isinstance(items, Dataset):
        table = items.items
    elif isinstance(items, pd.DataFrame):
        table = items
        if not all(map(pd.api.types.is_list_like, table.get("keywords", []))):
            raise ValueError("Each item's keywords must be a list of strings, which may be empty.")
    else:
        table = pd.Series(items).to_frame("text")
    table = table.filter(TEXT_COLUMNS)
    if table.columns.empty:
        raise NotApplicable(f"The items have no text: none of their columns is in {TEXT_COLUMNS}.")
    return table


def _default_n_topics(n_documents: int, n_terms: int) -> int:
    for_documents = min(n_documents, round(1.5 * n_documents**0.5))
    for_terms = min(n_terms, max(5, n_terms // 10))
    return min(for_documents, for_terms, _MAX_DEFAULT_TOPICS)


def _new_lda(vocabulary: pd.Series, settings: dict[str, Any], seed: int) -> CompiledLda:
    from tarslib.models.text.lda import CompiledLda

    return CompiledLda(id2word=dict(enumerate(vocabulary)), random_state=seed, **settings)


def _computed_once[T](key: str, compute: Callable[[], T], n_items: int = 0) -> T:
    """The memo serves this process, also with the cache off. The disk cache serves workers and later runs."""
    return memoised(key, lambda: remember(key, compute, TEXT_CODE), n_items)
