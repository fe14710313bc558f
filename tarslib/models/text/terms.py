"""From item text to counts of terms, as the T-CTR paper prepares them.

A token is a word as it is spelt, or a ready-made word or keyword. Its term is what the models count: the stem
of a word, or the ready-made token itself. The vocabulary is the terms that the training items support.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tarslib.core.checks import NotApplicable, check_choice
from tarslib.core.progress import progress
from tarslib.models.text.memo import arrow_strings, blocks, memoised, text_key

N_WORDS = 10_000
_MIN_DOCUMENTS = 3
_MAX_SHARE = 0.9

# scikit-learn's English stop words include some subjects, and lack the halves of contractions.
_SUBJECTS = {"bill", "bottom", "cry", "fire", "front", "interest", "mill", "system", "thick", "thin", "top"}
_HALVES = {"aren", "couldn", "didn", "does", "doesn", "don", "hasn", "isn", "shouldn", "wasn", "wouldn"}

_TEX_ACCENT = r"""\\(?:["'`^~=.]\{?|[cvuHk]\{)\\?(\pL)"""
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = rf"([{_UNSPACED_SCRIPTS}]+)"
_CHARACTER_PAIRS = re.compile(r"(?=(..))")
# Patterns and their replacements, in order.
_CLEANING = [
    (rf"\{{{_TEX_ACCENT}\}}\}}?", r"\1"),  # {\"o} leaves its letter
    (rf"{_TEX_ACCENT}\}}?", r"\1"),  # and so do \"o, \"{o} and \c{c}
    (r"\\-|\p{Cf}", ""),  # soft hyphens and other invisible signs
    (r"\\[a-zA-Z]+", " "),  # any other TeX command
    (r"[^\pL\pM]+", " "),  # all but letters and combining marks
    (_UNSPACED_RUN, r" \1 "),
]


class Language(NamedTuple):
    """The name of a Snowball stemmer, or None, and the words to leave out."""

    stemmer: str | None
    stop_words: tuple[str, ...]


class Tokens(NamedTuple):
    """Counts as items by tokens, and a table with each token's `spelling`, `term` and `is_ready_made`."""

    counts: sparse.csr_array
    table: pd.DataFrame


def as_language(language: str | None, stop_words: Collection[str] | None) -> Language:
    """Check the two parameters, and fill in the language's own stop words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    from snowballstemmer import algorithms
    from stop_words import AVAILABLE_LANGUAGES, get_stop_words

    languages = sorted({*algorithms(), *AVAILABLE_LANGUAGES})
    check_choice("language", language, [*languages, None])
    if stop_words is None and language in ("english", "porter"):
        stop_words = (ENGLISH_STOP_WORDS - _SUBJECTS) | _HALVES
    elif stop_words is None:
        stop_words = get_stop_words(language) if language in AVAILABLE_LANGUAGES else ()
    if not pd.api.types.is_list_like(stop_words) or not all(isinstance(word, str) for word in stop_words):
        raise ValueError(f"stop_words must be a list of words, or None; got {stop_words!r}.")
    # They are read as text is, so that their case, accents and apostrophes match.
    _, words = _count_words(pa.array(list(stop_words), pa.string()))
    stemmer = language if language in algorithms() else None
    return Language(stemmer, tuple(sorted(words)))


def read_tokens(items: pd.DataFrame, language: Language) -> Tokens:
    """The tokens of an item table. Nothing here looks across items, so every split of them can share it."""
    key = f"tokens {text_key(items)} {language}"
    return memoised(key, lambda: _read_tokens(items, language), len(items))


def choose_vocabulary(tokens: Tokens, training: np.ndarray, n_words: int = N_WORDS) -> pd.Series:
    """The terms of the items at the positions `training`, sorted, each with its commonest spelling.

    Keywords and ready-made words are all kept. So are the `n_words` stems in most documents, of those in
    at least 3 (1 under 50 documents, 2 under 100) and at most 90% of them (any share under 10 documents).
    """
    counts = tokens.counts[training]
    n_documents = int(np.count_nonzero(np.diff(counts.indptr)))
    if not n_documents:
        raise NotApplicable(
            f"This model needs text, and none of the {len(training):,} training items has a title, text, "
            "words or keywords. Stop words, numbers and words under three letters do not count."
        )
    used = tokens.table.assign(uses=counts.sum(axis=0)).query("uses > 0")
    by_term = used.sort_values(["uses", "spelling"], ascending=[False, True]).groupby("term")
    spellings = by_term["spelling"].first()
    term_counts = _merge_columns(counts, spellings.index.get_indexer(tokens.table["term"]), len(spellings))
    frequency = np.bincount(term_counts.indices, minlength=len(spellings))

    min_frequency = min(_MIN_DOCUMENTS, 1 + n_documents // 50)
    max_frequency = int(_MAX_SHARE * n_documents) if n_documents >= 10 else n_documents
    is_kept = by_term["is_ready_made"].any().to_numpy(copy=True)
    stems = np.flatnonzero(~is_kept & (frequency >= min_frequency) & (frequency <= max_frequency))
    commonest_first = stems[np.argsort(-frequency[stems], kind="stable")]
    is_kept[commonest_first[:n_words]] = True
    if not is_kept.any():
        raise NotApplicable(
            f"The text is too thin to learn from: no word is in {min_frequency} to {max_frequency:,} of the "
            f"{n_documents:,} training items that have text."
        )
    return spellings[is_kept]


def count_terms(tokens: Tokens, rows: np.ndarray | slice, vocabulary: pd.Series) -> sparse.csr_array:
    """The items at `rows`, by the terms of a vocabulary."""
    term_of_token = vocabulary.index.get_indexer(tokens.table["term"])
    counts = _merge_columns(tokens.counts[rows], term_of_token, len(vocabulary))
    counts.sort_indices()  # so that sums over an item's terms do not depend on the other items
    return counts


def count_labels(lists: pa.Array) -> tuple[sparse.csr_array, list[str]]:
    """Counts as lists by distinct labels, and those labels."""
    coded = pc.dictionary_encode(lists.flatten())
    columns = np.array(coded.indices, np.int32)
    starts = np.array(lists.offsets, np.int32)
    ones = np.ones(len(columns), np.float32)
    counts = sparse.csr_array((ones, columns, starts), shape=(len(lists), len(coded.dictionary)))
    return counts, coded.dictionary.to_pylist()


def _read_tokens(items: pd.DataFrame, language: Language) -> Tokens:
    stop_words = frozenset(language.stop_words)
    columns: dict[tuple[str, bool], int] = {}

    def column_of(spelling: str, is_ready_made: bool) -> int:
        """A token's column, which is new at its first use, or -1 to leave it out."""
        if not spelling:
            return -1
        if not is_ready_made and (spelling in stop_words or _is_too_short(spelling)):
            return -1
        return columns.setdefault((spelling, is_ready_made), len(columns))

    parts = []
    for block in progress(blocks(len(items)), "Reading text"):
        counts, words, ready_made = _count_spellings(items.iloc[block])
        targets = [column_of(word, is_ready_made=False) for word in words]
        targets += [column_of(word, is_ready_made=True) for word in ready_made]
        parts.append(_merge_columns(counts, np.array(targets, int), len(columns)))
    for part in parts:
        part.resize(part.shape[0], len(columns))

    rows = []
    for spelling, is_ready_made in columns:
        term = spelling if is_ready_made else _stem(spelling, language.stemmer)
        rows.append((spelling, term, is_ready_made))
    table = pd.DataFrame(rows, columns=["spelling", "term", "is_ready_made"])
    return Tokens(sparse.vstack(parts, format="csr"), table)


def _count_spellings(items: pd.DataFrame) -> tuple[sparse.csr_array, list[str], list[str]]:
    """Counts, words and ready-made tokens. The counts have a column for each word, then for each token."""
    blank = pd.Series("", items.index)
    title = arrow_strings(items.get("title", blank))
    text = arrow_strings(items.get("text", blank))
    space = pa.scalar(" ", title.type)
    word_counts, words = _count_words(pc.binary_join_element_wise(title, text, space))

    ready_text = arrow_strings(items.get("words", blank))
    ready_counts, ready_words = count_labels(pc.utf8_split_whitespace(ready_text))

    keyword_lists = items.get("keywords", [()] * len(items))
    keyword_counts, keywords = count_labels(pa.array(keyword_lists, pa.list_(pa.string())))
    keywords = [unicodedata.normalize("NFKC", keyword).lower().strip() for keyword in keywords]

    counts = sparse.hstack([word_counts, ready_counts, keyword_counts], format="csr")
    return counts, words, ready_words + keywords


def _count_words(texts: pa.Array) -> tuple[sparse.csr_array, list[str]]:
    """Counts as texts by lower-case words, and those words.

    A word is a run of letters and combining marks. Scripts that put no space between words give each pair
    of neighbouring characters instead, as search engines do.
    """
    # Each distinct piece of text between spaces is cleaned once, however often it occurs.
    pieces_of_text, pieces = count_labels(pc.utf8_split_whitespace(texts))
    cleaned = pa.array([unicodedata.normalize("NFKC", piece) for piece in pieces], pa.string())
    for pattern, replacement in _CLEANING:
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    runs_of_piece, runs = count_labels(pc.ascii_split_whitespace(pc.utf8_lower(cleaned)))

    are_unspaced = pc.match_substring_regex(pa.array(runs, pa.string()), _UNSPACED_RUN).to_pylist()
    word_lists = [
        _CHARACTER_PAIRS.findall(run) if is_unspaced and len(run) > 1 else [run]
        for run, is_unspaced in zip(runs, are_unspaced, strict=True)
    ]
    words_of_run, words = count_labels(pa.array(word_lists, pa.list_(pa.string())))
    return pieces_of_text @ (runs_of_piece @ words_of_run), words


def _merge_columns(counts: sparse.csr_array, targets: np.ndarray, n_targets: int) -> sparse.csr_array:
    """Add each column of `counts` into the column that `targets` names, or leave it out at -1."""
    sources = np.flatnonzero(targets >= 0)
    pairs = (sources.astype(np.int32), targets[sources].astype(np.int32))
    ones = np.ones(len(sources), np.float32)
    return counts @ sparse.csr_array((ones, pairs), shape=(len(targets), n_targets))


def _is_too_short(word: str) -> bool:
    # In scripts without capitals (Arabic, Chinese, Hindi...), many full words have only one or two signs.
    return len(word) <= 2 and unicodedata.category(word[0]) not in ("Lo", "Lm")


@lru_cache(maxsize=200_000)
def _stem(word: str, stemmer: str | None) -> str:
    import snowballstemmer

    if stemmer is None:
        return word
    # A stemmer holds state, so threads could not share one.
    return snowballstemmer.stemmer(stemmer).stemWord(word)
