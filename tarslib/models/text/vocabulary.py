"""The T-CTR paper's preprocessing: which terms count, and how often each item has them."""

import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tarslib.core.checks import NotApplicable, check_choice, check_number
from tarslib.models.text.tokens import count_labels, count_words

_MIN_DOCUMENTS = 3
_MAX_SHARE = 0.9
_ITEMS_PER_BLOCK = 30_000
# scikit-learn lists these as stop words, but they name subjects.
_CONTENT_WORDS = {
    "bill",
    "bottom",
    "cry",
    "fire",
    "front",
    "interest",
    "mill",
    "system",
    "thick",
    "thin",
    "top",
}


class Preprocessing(NamedTuple):
    """Checked settings, in a form that can be part of a cache key."""

    language: str | None
    stop_words: tuple[str, ...]
    n_words: int


class Vocabulary(NamedTuple):
    """The terms of the training items, in text order, with the commonest spelling of each."""

    terms: pd.Index
    spellings: pd.Index
    settings: Preprocessing

    def count(self, items: pd.DataFrame) -> sparse.csr_array:
        """Items by terms. An item's row depends on its own text alone."""
        blocks = [_by_term(*block, self.terms) for block in _read(items, self.settings)]
        return sparse.vstack(blocks, format="csr")


def preprocessing(
    language: str | None, stop_words: Collection[str] | None, n_words: int = 10_000
) -> Preprocessing:
    """Check the settings, and fill in the language's stop words."""
    import snowballstemmer

    check_choice("language", language, [*snowballstemmer.algorithms(), None])
    check_number("n_words", n_words, 1, whole=True)
    if stop_words is None:
        stop_words = _stop_words_of(language)
    if not pd.api.types.is_list_like(stop_words) or not all(isinstance(word, str) for word in stop_words):
        raise ValueError(f"stop_words must be a list of words, or None; got {stop_words!r}.")
    # They are read as text is, so that their case, accents and apostrophes match.
    words = count_words(pa.array(list(stop_words), pa.string()))[1]
    return Preprocessing(language, tuple(sorted(words)), int(n_words))


def learn_vocabulary(items: pd.DataFrame, settings: Preprocessing) -> tuple[Vocabulary, sparse.csr_array]:
    """The vocabulary of the training items, and their counts.

    Keywords and ready-made words are all kept. Of the stems, the `n_words` in most documents are kept, if
    they are in at least 3 (1 under 50 documents, 2 under 100) and at most 90% of them (from 10 documents up).
    """
    blocks = list(_read(items, settings))
    tokens = pd.concat([tokens.assign(uses=counts.sum(axis=0)) for counts, tokens in blocks])
    terms = pd.Index(tokens["term"].dropna().unique(), dtype=str, name="term").sort_values()
    counts = sparse.vstack([_by_term(*block, terms) for block in blocks], format="csr")
    del blocks

    n_documents = np.count_nonzero(np.diff(counts.indptr))
    if not n_documents:
        raise NotApplicable(
            f"This model needs text, and none of the {len(items):,} training items has a title, text, words "
            "or keywords (but for stop words, numbers and words under three letters)."
        )
    frequency = np.bincount(counts.indices, minlength=len(terms))
    fewest = min(_MIN_DOCUMENTS, 1 + n_documents // 50)
    most = int(_MAX_SHARE * n_documents) if n_documents >= 10 else n_documents
    kept = terms.isin(tokens.loc[tokens["is_ready"], "term"])
    eligible = np.flatnonzero(~kept & (frequency >= fewest) & (frequency <= most))
    kept[eligible[np.argsort(-frequency[eligible], kind="stable")[: settings.n_words]]] = True
    if not kept.any():
        raise NotApplicable(
            f"The text is too thin to learn from: no word is in {fewest} to {most:,} of the "
            f"{n_documents:,} training items that have text."
        )
    uses = tokens.groupby(["term", "spelling"], as_index=False)["uses"].sum()
    commonest = uses.sort_values("uses", ascending=False, kind="stable").groupby("term")["spelling"].first()
    return Vocabulary(terms[kept], pd.Index(commonest[terms[kept]], name="word"), settings), counts[:, kept]


def _read(items: pd.DataFrame, settings: Preprocessing) -> Iterator[tuple[sparse.csr_array, pd.DataFrame]]:
    """For each block of items, items by tokens and a table of those tokens."""
    stop_words = frozenset(settings.stop_words)
    for start in range(0, max(len(items), 1), _ITEMS_PER_BLOCK):
        block = items.iloc[start : start + _ITEMS_PER_BLOCK]
        prose = pc.binary_join_element_wise(*(_strings(block, c) for c in ("title", "text")), _SPACE)
        word_counts, words = count_words(prose)
        ready_counts, ready = count_labels(pc.utf8_split_whitespace(_strings(block, "words")))
        labels = pa.array(block.get("keywords", [()] * len(block)), pa.list_(pa.string()))
        keyword_counts, keywords = count_labels(labels)
        ready += [unicodedata.normalize("NFKC", keyword).lower().strip() for keyword in keywords]

        stems = [_stem(w, settings.language) if _is_long(w) and w not in stop_words else "" for w in words]
        tokens = pd.DataFrame({"spelling": words + ready, "term": stems + ready}, dtype=str)
        tokens = tokens.assign(term=tokens["term"].replace("", None), is_ready=tokens.index >= len(words))
        yield sparse.hstack([word_counts, ready_counts, keyword_counts], format="csr"), tokens


_SPACE = pa.scalar(" ", pa.large_string())


def _strings(items: pd.DataFrame, column: str) -> pa.Array:
    values = items[column] if column in items else pd.Series("", items.index)
    return pa.chunked_array([pa.array(values, pa.large_string())]).combine_chunks()


def _by_term(counts: sparse.csr_array, tokens: pd.DataFrame, terms: pd.Index) -> sparse.csr_array:
    term = terms.get_indexer(tokens["term"]).astype(np.int32)
    token = np.flatnonzero(term >= 0).astype(np.int32)
    shape = (len(tokens), len(terms))
    merged = counts @ sparse.csr_array((np.ones(len(token), np.float32), (token, term[token])), shape=shape)
    merged.sort_indices()  # so that sums over an item's terms do not depend on the other items
    return merged


def _is_long(word: str) -> bool:
    # In scripts without capitals (Arabic, Chinese, Hindi...), many full words have only one or two signs.
    return len(word) > 2 or (word != "" and unicodedata.category(word[0]) == "Lo")


@lru_cache(maxsize=200_000)
def _stem(word: str, language: str | None) -> str:
    import snowballstemmer

    # A stemmer holds state, so threads cannot share one.
    return word if language is None else snowballstemmer.stemmer(language).stemWord(word)


def _stop_words_of(language: str | None) -> Collection[str]:
    if language in ("english", "porter"):
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return ENGLISH_STOP_WORDS - _CONTENT_WORDS
    from stop_words import AVAILABLE_LANGUAGES, get_stop_words

    return get_stop_words(language) if language in AVAILABLE_LANGUAGES else ()
