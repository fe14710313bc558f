"""The T-CTR paper's vocabulary, chosen from the training items alone."""

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import NotApplicable
from tarslib.models.text.tokens import Tokens, regroup

N_WORDS = 10_000
_MIN_DOCUMENTS = 3
_MAX_SHARE = 0.9


def choose_vocabulary(tokens: Tokens, training: np.ndarray, n_words: int = N_WORDS) -> pd.Series:
    """The commonest spelling of each term that the items at the positions `training` give, in text order.

    Keywords and ready-made words are all kept. So are the `n_words` stems in most documents, of those in
    at least 3 (1 under 50 documents, 2 under 100) and at most 90% of them (any share under 10 documents).
    """
    counts = tokens.counts[training]
    n_documents = int(np.count_nonzero(np.diff(counts.indptr)))
    if not n_documents:
        raise NotApplicable(
            f"This model needs text, and none of the {len(training):,} training items has a title, text, "
            "words or keywords (but for stop words, numbers and words under three letters)."
        )
    table = tokens.table.assign(uses=counts.sum(axis=0)).query("uses > 0")
    by_term = table.sort_values(["uses", "spelling"], ascending=[False, True]).groupby("term")
    spellings, kept = by_term["spelling"].first(), by_term["is_ready"].any().to_numpy(copy=True)
    by_document = regroup(counts, spellings.index.get_indexer(tokens.table["term"]), len(spellings))
    frequency = np.bincount(by_document.indices, minlength=len(spellings))

    fewest = min(_MIN_DOCUMENTS, 1 + n_documents // 50)
    most = int(_MAX_SHARE * n_documents) if n_documents >= 10 else n_documents
    eligible = np.flatnonzero(~kept & (frequency >= fewest) & (frequency <= most))
    kept[eligible[np.argsort(-frequency[eligible], kind="stable")[:n_words]]] = True
    if not kept.any():
        raise NotApplicable(
            f"The text is too thin to learn from: no word is in {fewest} to {most:,} of the "
            f"{n_documents:,} training items that have text."
        )
    return spellings[kept]


def count_terms(tokens: Tokens, rows: np.ndarray | slice, vocabulary: pd.Series) -> sparse.csr_array:
    """The items at `rows`, by the terms of a vocabulary."""
    counts = regroup(tokens.counts[rows], vocabulary.index.get_indexer(tokens.table["term"]), len(vocabulary))
    counts.sort_indices()  # so that sums over an item's terms do not depend on the other items
    return counts
