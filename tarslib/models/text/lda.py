"""gensim's LdaModel with a compiled E-step. Importing this module imports gensim, which takes a second."""

import math
from typing import Any

import numpy as np
from gensim.matutils import Sparse2Corpus, corpus2csc
from gensim.models.ldamodel import LdaModel, LdaState
from gensim.topic_coherence import direct_confirmation_measure, probability_estimation, segmentation
from scipy import sparse, special
from sklearn.cluster import kmeans_plusplus
from sklearn.feature_extraction.text import TfidfTransformer

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.core.progress import progress
from tarslib.models.text._lda_kernels import infer, word_affinities

_DOCUMENTS_TO_VISIT = 120_000
_MIN_PASSES = 2
_MAX_PASSES = 30
_MAX_TOPIC_PRIOR = 0.1
_WORD_PRIOR = 0.02
_SEED_WEIGHT = 3
_SAMPLE_PER_TOPIC = 20


def settings_for(counts: sparse.csr_array, n_topics: int) -> dict[str, Any]:
    """LdaModel's parameters for these documents. The priors were chosen on held-out hep-th abstracts."""
    n_documents = counts.shape[0]
    mean_length = float(counts.data.sum(dtype=float)) / n_documents
    passes = round(_DOCUMENTS_TO_VISIT / n_documents)
    return {
        "num_topics": n_topics,
        # The prior weighs at most a quarter of a mean document, or it would drown the words of a title.
        "alpha": min(_MAX_TOPIC_PRIOR, mean_length / 4 / n_topics),
        "eta": _WORD_PRIOR,
        "passes": min(max(passes, _MIN_PASSES), _MAX_PASSES),
    }


def seed_topics(model: LdaModel, counts: sparse.csr_array) -> None:
    """Start the topics from documents that are unlike each other (k-means++), which keeps them all in use."""
    shuffled = model.random_state.permutation(counts.shape[0])
    sample = shuffled[: _SAMPLE_PER_TOPIC * model.num_topics]
    vectors = TfidfTransformer().fit_transform(counts[sample])
    with one_blas_thread():
        _, chosen = kmeans_plusplus(vectors, model.num_topics, random_state=model.random_state)
    seeds = counts[sample[chosen]].toarray()
    # In Fortran order, a word's values lie together, as the kernels read them.
    model.state.sstats = np.asfortranarray(model.state.sstats + _SEED_WEIGHT * seeds)
    model.sync_state()


class CompiledLda(LdaModel):
    """Online variational LDA (Hoffman, Blei and Bach, 2010). gensim's own methods all work on it."""

    def learn(self, counts: sparse.csr_array) -> None:
        """gensim's `update` for a documents-by-words matrix, in shuffled chunks of equal size."""
        n_documents = counts.shape[0]
        self.state.numdocs = n_documents
        self.num_updates = n_documents
        n_chunks = math.ceil(n_documents / self.chunksize)
        chunks = np.array_split(self.random_state.permutation(n_documents), n_chunks)
        for pass_number in progress(range(self.passes), "Fitting topics"):
            for chunk_number, rows in enumerate(chunks):
                found = LdaState(self.eta, (0, 0), self.dtype)
                _, found.sstats = self.inference(counts[rows], collect_sstats=True)
                found.numdocs = len(rows)
                # gensim's schedule: the step size falls with each chunk at first, and then with each pass.
                n_steps = chunk_number if pass_number == 0 else n_chunks + pass_number
                step_size = (self.offset + n_steps) ** -self.decay
                self.state.blend(step_size, found)
                self.sync_state()

    def inference(self, chunk: Any, collect_sstats: bool = False) -> tuple[np.ndarray, Any]:
        """gensim's E-step, but with no random start: a document's gamma depends on its words alone."""
        if not sparse.issparse(chunk):
            chunk = corpus2csc(list(chunk), self.num_terms, np.float32).T
        gamma = np.empty((chunk.shape[0], self.num_topics), np.float32)
        weights = np.empty_like(gamma)
        ratios = np.empty(chunk.nnz, np.float32)
        documents = (chunk.indptr.astype(np.int64), chunk.indices.astype(np.uint32), chunk.data)
        model = (self.affinity, self.alpha, self.iterations, self.gamma_threshold)
        in_threads(infer, len(gamma), *documents, *model, gamma, weights, ratios)
        if not collect_sstats:
            return gamma, None
        ratio_matrix = sparse.csr_array((ratios, chunk.indices, chunk.indptr), shape=chunk.shape)
        expected_counts = ratio_matrix.T @ weights
        expected_counts *= self.affinity
        return gamma, expected_counts.T

    def sync_state(self, current_Elogbeta: np.ndarray | None = None) -> None:
        """Bring exp(E log beta) up to date, with a row for each word as the E-step reads it."""
        lambdas = np.ascontiguousarray(self.state.get_lambda().T)
        scale = np.exp(-special.digamma(lambdas.sum(axis=0, dtype=float)))
        exact = np.empty_like(lambdas)
        self.affinity = np.empty_like(lambdas)
        in_threads(word_affinities, len(lambdas), lambdas, scale, exact, self.affinity)
        self.expElogbeta = exact.T

    def coherence(self, counts: sparse.csr_array, n: int) -> np.ndarray:
        """Each topic's mean NPMI over pairs of its top `n` words, by gensim's measure, on whole documents."""
        top_words = np.argsort(-self.get_topics(), axis=1, kind="stable")[:, :n]
        # gensim reads the documents in Python, so it gets only the words that matter.
        needed_words, renumbered = np.unique(top_words, return_inverse=True)
        documents = Sparse2Corpus(counts[:, needed_words].T)
        pairs = segmentation.s_one_pre(renumbered)
        occurrences = probability_estimation.p_boolean_document(documents, pairs)
        return np.array(direct_confirmation_measure.log_ratio_measure(pairs, occurrences, normalize=True))
