"""Items as counts of tokens: stemmed words of the title and text, ready-made words, and keywords."""

import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tarslib.core.checks import NotApplicable, check_choice
from tarslib.core.progress import progress
from tarslib.data.dataset import TEXT_COLUMNS, Dataset
from tarslib.models.text.recall import arrow_strings, blocks, recall, text_key
from tarslib.models.text.words import count_labels, count_words

# Changes to scikit-learn's English stop words: it drops some subjects, and keeps halves of contractions.
_KEPT = {"bill", "bottom", "cry", "fire", "front", "interest", "mill", "system", "thick", "thin", "top"}
_ADDED = {"aren", "couldn", "didn", "does", "doesn", "don", "hasn", "isn", "shouldn", "wasn", "wouldn"}


class Language(NamedTuple):
    """The name of a Snowball stemmer, or None, and the words to leave out."""

    stemmer: str | None
    stop_words: tuple[str, ...]


class Tokens(NamedTuple):
    """Items by tokens, and a row for each token: its spelling, its term (the stem), and `is_ready`."""

    counts: sparse.csr_array
    table: pd.DataFrame


def as_language(language: str | None, stop_words: Collection[str] | None) -> Language:
    """Check the two parameters, and fill in the language's own stop words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    from snowballstemmer import algorithms
    from stop_words import AVAILABLE_LANGUAGES, get_stop_words

    check_choice("language", language, [*sorted({*algorithms(), *AVAILABLE_LANGUAGES}), None])
    if stop_words is None and language in ("english", "porter"):
        stop_words = ENGLISH_STOP_WORDS - _KEPT | _ADDED
    elif stop_words is None:
        stop_words = get_stop_words(language) if language in AVAILABLE_LANGUAGES else ()
    if not pd.api.types.is_list_like(stop_words) or not all(isinstance(word, str) for word in stop_words):
        raise ValueError(f"stop_words must be a list of words, or None; got {stop_words!r}.")
    # They are read as text is, so that their case, accents and apostrophes match.
    words = count_words(pa.array(list(stop_words), pa.string()))[1]
    return Language(language if language in algorithms() else None, tuple(sorted(words)))


def text_table(items: Dataset | pd.DataFrame | Iterable[str]) -> pd.DataFrame:
    """The text columns of a Dataset or an item table, or plain texts as such a table."""
    if isinstance(items, Dataset):
        items = items.items
    elif not isinstance(items, pd.DataFrame):
        items = pd.Series(items).to_frame("text")
    table = items.filter(TEXT_COLUMNS)
    if table.columns.empty:
        raise NotApplicable(f"The items have no text: none of their columns is in {TEXT_COLUMNS}.")
    if "keywords" in table and not all(pd.api.types.is_list_like(own) for own in table["keywords"]):
        raise ValueError("Each item's keywords must be a list of strings, which may be empty.")
    return table


def read_tokens(items: pd.DataFrame, language: Language) -> Tokens:
    """The tokens of an item table. Nothing here looks across items, so every split of them can share it."""
    key = ("tokens", text_key(items), language)
    return recall(key, lambda: _read(items, language), lambda tokens: 8 * tokens.counts.nnz)


def regroup(counts: sparse.csr_array, groups: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Add each column of `counts` into the column that `groups` names, or leave it out at -1."""
    kept = np.flatnonzero(groups >= 0)
    pairs = (kept.astype(np.int32), groups[kept].astype(np.int32))
    return counts @ sparse.csr_array((np.ones(len(kept), np.float32), pairs), shape=(len(groups), n_groups))


def _read(items: pd.DataFrame, language: Language) -> Tokens:
    stop_words = frozenset(language.stop_words)
    columns: dict[tuple[str, bool], int] = {}
    parts = []
    for block in progress(blocks(len(items)), "Reading text"):
        counts, words, ready = _count(items.iloc[block])
        tokens = [(w, False) if _is_long(w) and w not in stop_words else None for w in words]
        tokens += [(word, True) if word else None for word in ready]
        groups = [columns.setdefault(token, len(columns)) if token else -1 for token in tokens]
        parts.append(regroup(counts, np.array(groups, int), len(columns)))
    for part in parts:
        part.resize(part.shape[0], len(columns))
    rows = [(word, word if ready else _stem(word, language.stemmer), ready) for word, ready in columns]
    table = pd.DataFrame(rows, columns=["spelling", "term", "is_ready"])
    return Tokens(sparse.vstack(parts, format="csr"), table)


def _count(items: pd.DataFrame) -> tuple[sparse.csr_array, list[str], list[str]]:
    """Counts, with a column for each word of the first list and then for each ready token of the second."""
    title, text, ready_text = (
        arrow_strings(items.get(column, pd.Series("", items.index))) for column in ("title", "text", "words")
    )
    word_counts, words = count_words(pc.binary_join_element_wise(title, text, pa.scalar(" ", title.type)))
    ready_counts, ready = count_labels(pc.utf8_split_whitespace(ready_text))
    lists = pa.array(items.get("keywords", [()] * len(items)), pa.list_(pa.string()))
    keyword_counts, keywords = count_labels(lists)
    ready += [unicodedata.normalize("NFKC", keyword).lower().strip() for keyword in keywords]
    return sparse.hstack([word_counts, ready_counts, keyword_counts], format="csr"), words, ready


def _is_long(word: str) -> bool:
    # In scripts without capitals (Arabic, Chinese, Hindi...), many full words have only one or two signs.
    return len(word) > 2 or (word != "" and unicodedata.category(word[0]) in ("Lo", "Lm"))


@lru_cache(maxsize=200_000)
def _stem(word: str, stemmer: str | None) -> str:
    import snowballstemmer

    # A stemmer holds state, so threads could not share one.
    return word if stemmer is None else snowballstemmer.stemmer(stemmer).stemWord(word)
