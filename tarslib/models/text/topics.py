"""Topics: LDA on the text of the training items."""

from collections.abc import Collection, Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tarslib.core.cache import remember
from tarslib.core.checks import NotApplicable, check_memory, check_number
from tarslib.core.progress import progress
from tarslib.data.dataset import Dataset, check_dataset
from tarslib.models.text.recall import blocks, recall, text_key
from tarslib.models.text.tokens import Tokens, as_language, read_tokens, text_table
from tarslib.models.text.vocabulary import N_WORDS, choose_vocabulary, count_terms

if TYPE_CHECKING:
    from tarslib.models.text.lda import CompiledLda


class _Fit(NamedTuple):
    """All that a fit learns, as plain data: reading it back needs no gensim."""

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
        check_number("seed", self.seed, 0, 2**32 - 1, whole=True)
        check_number("n_words", self.n_words, 1, whole=True)
        for name, value in {"n_topics": self.n_topics, "n_iter": self.n_iter}.items():
            if value is not None:
                check_number(name, value, 1, whole=True)
        self._language = as_language(self.language, self.stop_words)
        if find_spec("gensim") is None:
            raise NotApplicable(
                "Topic models need gensim, which is not installed. "
                "To get an environment that has it, run: python -m tarslib.install"
            )
        self._items = train.items
        self._training = np.sort(train.items.index.get_indexer(train.interactions["item"].unique()))
        numbers = " ".join(map(str, (self.n_topics, self.seed, self.n_words, self.n_iter)))
        key = self._key = f"topics {numbers} {self._language} {text_key(train.items, self._training)}"
        self._fit = recall(key, lambda: remember(key, self._learn), lambda fit: fit.expected_counts.nbytes)
        self.vocabulary_, self.n_topics_ = self._fit.vocabulary.copy(), len(self._fit.expected_counts)
        return self

    def transform(self, items: Dataset | pd.DataFrame | Iterable[str]) -> pd.DataFrame:
        """Theta for a Dataset's items, an item table or plain texts. Each row follows from its own text."""
        table = text_table(items)
        return pd.DataFrame(self._theta(table), table.index, copy=True).rename_axis(columns="topic")

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """A row for each topic, with its `n` likeliest words as they are most often spelt."""
        check_number("n", n, 1, whole=True)
        top = np.argsort(-self._fitted.expected_counts, axis=1, kind="stable")[:, :n]
        words = pd.DataFrame(self.vocabulary_.to_numpy()[top], columns=range(1, top.shape[1] + 1))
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
        lda = self._new_lda(self._fitted.vocabulary, self._fit.settings)
        lda.state.sstats = self._fit.expected_counts.copy(order="F")
        lda.state.numdocs = lda.num_updates = len(self._training)
        lda.sync_state()
        return lda

    @property
    def _fitted(self) -> _Fit:
        if "_fit" not in vars(self):
            raise NotFittedError("Topics is not fitted: call fit(train) first.")
        return self._fit

    def _learn(self) -> _Fit:
        from tarslib.models.text.lda import seed_topics, settings_for

        tokens = read_tokens(self._items, self._language)
        vocabulary = choose_vocabulary(tokens, self._training, self.n_words)
        counts = self._documents(tokens, vocabulary)
        n_documents, n_terms = counts.shape
        suited = min(150, n_documents, n_terms, round(1.5 * n_documents**0.5), max(5, n_terms // 10))
        n_topics = self.n_topics or suited
        if n_topics > n_documents:
            raise NotApplicable(
                f"{n_topics:,} topics need at least as many training items with text, and there are "
                f"{n_documents:,}. Lower n_topics."
            )
        check_memory(32 * n_topics * n_terms, f"{n_topics:,} topics of {n_terms:,} terms", "Lower n_topics.")
        settings = settings_for(counts, n_topics) | ({"passes": self.n_iter} if self.n_iter else {})
        lda = self._new_lda(vocabulary, settings | {"random_state": self.seed})
        seed_topics(lda, counts)
        lda.learn(counts)
        return _Fit(vocabulary, settings, lda.state.sstats)

    def _documents(self, tokens: Tokens, vocabulary: pd.Series) -> sparse.csr_array:
        counts = count_terms(tokens, self._training, vocabulary)
        return counts[np.diff(counts.indptr) > 0]

    @staticmethod
    def _new_lda(vocabulary: pd.Series, settings: dict[str, Any]) -> CompiledLda:
        from tarslib.models.text.lda import CompiledLda

        return CompiledLda(id2word=dict(enumerate(vocabulary)), **{"random_state": 0} | settings)

    def _theta(self, items: pd.DataFrame) -> np.ndarray:
        """Shared between callers, who copy it."""
        n_topics = len(self._fitted.expected_counts)
        check_memory(8 * len(items) * n_topics, f"Theta for {len(items):,} items", "Lower n_topics.")

        def infer() -> np.ndarray:
            lda, tokens = self.lda_, read_tokens(items, self._language)
            theta = np.empty((len(items), n_topics), np.float32)
            for block in progress(blocks(len(items)), "Inferring topics"):
                gamma = lda.inference(count_terms(tokens, block, self.vocabulary_))[0]
                theta[block] = gamma / gamma.sum(axis=1, keepdims=True)
            return theta

        key = f"theta {text_key(items)} {self._key}"
        return recall(key, lambda: remember(key, infer), lambda theta: theta.nbytes)
