"""Topics: LDA on the text of the training items."""

from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tarslib.core.cache import remember
from tarslib.core.checks import NotApplicable, check_memory, check_number
from tarslib.data.dataset import Dataset
from tarslib.models.text.recall import recall, text_key
from tarslib.models.text.vocabulary import Preprocessing, Vocabulary, learn_vocabulary, preprocessing


class _Fit(NamedTuple):
    vocabulary: Vocabulary
    counts: sparse.csr_array
    word_counts: np.ndarray


class Topics(BaseEstimator):
    """LDA."""

    def __init__(
        self,
        n_topics: int | None = None,
        seed: int = 0,
        language: str | None = "english",
        stop_words: Collection[str] | None = None,
        n_words: int = 10_000,
        n_iter: int = 10,
    ) -> None:
        self.n_topics = n_topics
        self.seed = seed
        self.language = language
        self.stop_words = stop_words
        self.n_words = n_words
        self.n_iter = n_iter

    def fit(self, train: Dataset) -> Self:
        """Learn the vocabulary and the topics from the items that have a row in `train`."""
        return self._fit_items(train.items[train.items.index.isin(train.interactions["item"].unique())])

    def transform(self, items: Dataset | pd.DataFrame) -> pd.DataFrame:
        """Theta."""
        items = items.items if isinstance(items, Dataset) else items
        return pd.DataFrame(self._theta(items), items.index).rename_axis(columns="topic")

    def _fit_items(self, items: pd.DataFrame) -> Self:
        settings = preprocessing(self.language, self.stop_words, self.n_words)
        self._key = key = ("topics", text_key(items), settings, self.n_topics, self.seed, self.n_iter)
        self._fit = recall(
            key, lambda: remember(key, lambda: self._learn(items, settings)), lambda f: f.word_counts.nbytes
        )
        return self

    def _learn(self, items: pd.DataFrame, settings: Preprocessing) -> _Fit:
        vocabulary, counts = learn_vocabulary(items, settings)
        counts = counts[np.diff(counts.indptr) > 0]
        n_topics = self.n_topics or min(150, max(2, round(1.5 * counts.shape[0] ** 0.5)))
        lda = self._lda(vocabulary, n_topics)
        lda.learn(counts)
        return _Fit(vocabulary, counts, lda.state.sstats)

    def _lda(self, vocabulary: Vocabulary, n_topics: int) -> Any:
        from tarslib.models.text.lda import CompiledLda

        return CompiledLda(
            num_topics=n_topics,
            id2word=dict(enumerate(vocabulary.spellings)),
            passes=self.n_iter,
            random_state=self.seed,
        )

    def _theta(self, items: pd.DataFrame) -> np.ndarray:
        def compute() -> np.ndarray:
            lda = self._lda(self._fit.vocabulary, len(self._fit.word_counts))
            lda.state.sstats = self._fit.word_counts
            lda.sync_state()
            gamma = lda.inference(self._fit.vocabulary.count(items))[0]
            return gamma / gamma.sum(axis=1, keepdims=True)

        key = (self._key, text_key(items))
        return recall(key, lambda: remember(key, compute), lambda theta: theta.nbytes).copy()
