"""Item text as the matrices that models read: a row for each of `history.items`."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from tarslib.core.ids import locate
from tarslib.models.history import History, lookup
from tarslib.models.text.tokens import as_language, read_tokens
from tarslib.models.text.topics import Topics
from tarslib.models.text.vocabulary import choose_vocabulary, count_terms


def topic_matrix(topics: Topics | pd.DataFrame | None, history: History) -> np.ndarray:
    """Theta as float32, from a Topics, from None (the default Topics) or from your own DataFrame.

    A Topics is only a recipe here: a copy is fitted on the training items, whatever it was fitted on before.
    A DataFrame is indexed by item, has a column for each topic, and is used as it is. Items that it lacks
    count as items without text: every topic gets the same share.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> topic_matrix(Topics(n_topics=5), History(data, data.end)).shape == (len(data.items), 5)
    True
    """
    if isinstance(topics, pd.DataFrame):
        return _own_theta(topics, history)
    if not isinstance(topics, Topics | None):
        raise ValueError(
            "topics must be a Topics, such as tl.Topics(n_topics=50), a DataFrame of theta indexed by item, "
            f"or None; got {type(topics).__name__}."
        )
    fitted = clone(topics or Topics()).fit(history.train)
    return fitted._theta(history.train.items)[_positions(history)]


def tfidf_matrix(
    history: History, language: str | None = "english", stop_words: Collection[str] | None = None
) -> sparse.csr_array:
    """Float32 rows of (1 + log count) (1 + log((1 + n) / (1 + n with the term))), scaled to length 1.

    The terms are those of `Topics`, and only the n training items with text count for the second factor.
    An item with none of the terms has an empty row.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> round(float(tfidf_matrix(History(data, data.end)).max()), 3)
    1.0
    """
    from sklearn.feature_extraction.text import TfidfTransformer

    tokens, rows = read_tokens(history.train.items, as_language(language, stop_words)), _positions(history)
    counts = count_terms(tokens, rows, choose_vocabulary(tokens, rows[: history.n_seen]))
    documents = np.flatnonzero(np.diff(counts.indptr)[: history.n_seen])
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts[documents])
    return sparse.csr_array(weighting.transform(counts, copy=False))


def _positions(history: History) -> np.ndarray:
    return history.train.items.index.get_indexer(history.items)


def _own_theta(theta: pd.DataFrame, history: History) -> np.ndarray:
    if theta.empty:
        raise ValueError(f"topics needs a row for each item and a column for each topic; got {theta.shape}.")
    if theta.index.has_duplicates:
        raise ValueError(f"topics has item {theta.index[theta.index.duplicated()].tolist()[0]!r} twice.")
    for column, dtype in theta.dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            raise ValueError(f"Column {column!r} of topics is not numeric. The item ids belong in the index.")
    values = theta.to_numpy(np.float32, na_value=np.nan)
    if len(bad := np.argwhere(~np.isfinite(values) | (values < 0))):
        row, column = bad[0]
        raise ValueError(
            f"topics must hold finite shares of 0 or more; item {theta.index.tolist()[row]!r} has "
            f"{theta.iat[row, column]} in column {theta.columns.tolist()[column]!r}."
        )
    locate(theta.index, history.items, "item")
    rows = theta.index.get_indexer(history.items)
    if (rows[: history.n_seen] < 0).all():
        raise ValueError(
            f"topics must be indexed by item, but has none of the {history.n_seen:,} training items: its "
            f"index starts with {theta.index[:3].tolist()}, and they with {history.items[:3].tolist()}."
        )
    return lookup(values, rows, 1 / values.shape[1])
