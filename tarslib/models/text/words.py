"""From running text to word counts. Each distinct spelling is cleaned once, however often it occurs."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

# \"o, \"{o}, {\"o} and \c{c} stand inside words, so the letter stays. Any other command is markup.
_ACCENT = r"""\\(?:["'`^~=.]\{?|[cvuHk]\{)\\?(\pL)"""
_TEX = [
    (rf"\{{{_ACCENT}\}}\}}?", r"\1"),
    (rf"{_ACCENT}\}}?", r"\1"),
    (r"\\-|\p{Cf}", ""),
    (r"\\[a-zA-Z]+", " "),
]
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = rf"([{_UNSPACED_SCRIPTS}]+)"
_NOT_A_LETTER = r"[^\pL\pM]+"
_CHARACTER_PAIRS = re.compile(r"(?=(..))")


def count_words(texts: pa.Array) -> tuple[sparse.csr_array, list[str]]:
    """Texts by lower-case words, and those words.

    A word is a run of letters and combining marks. Scripts that put no space between words give each pair
    of neighbouring characters instead, as search engines do.
    """
    counts, spellings = count_labels(pc.utf8_split_whitespace(texts))
    cleaned = pa.array([unicodedata.normalize("NFKC", spelling) for spelling in spellings], pa.string())
    for pattern, replacement in [*_TEX, (_NOT_A_LETTER, " "), (_UNSPACED_RUN, r" \1 ")]:
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    runs_of_spelling, runs = count_labels(pc.ascii_split_whitespace(pc.utf8_lower(cleaned)))
    unspaced = pc.match_substring_regex(pa.array(runs, pa.string()), _UNSPACED_RUN).to_pylist()
    parts = [
        (is_unspaced and _CHARACTER_PAIRS.findall(run)) or [run]
        for run, is_unspaced in zip(runs, unspaced, strict=True)
    ]
    words_of_run, words = count_labels(pa.array(parts, pa.list_(pa.string())))
    return counts @ (runs_of_spelling @ words_of_run), words


def count_labels(lists: pa.Array) -> tuple[sparse.csr_array, list[str]]:
    """Lists by distinct labels, and those labels."""
    coded = pc.dictionary_encode(lists.flatten())
    columns, starts = (np.array(part, np.int32) for part in (coded.indices, lists.offsets))
    shape = (len(lists), len(coded.dictionary))
    counts = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=shape)
    return counts, coded.dictionary.to_pylist()
