"""gensim's LdaModel with a compiled E-step. Importing this module imports gensim, which takes a second."""

from typing import Any

import numpy as np
from gensim.matutils import corpus2csc
from gensim.models.ldamodel import LdaModel, LdaState
from scipy import sparse, special

from tarslib.core.kernels import in_threads
from tarslib.core.progress import progress
from tarslib.models.text._lda_kernels import infer, word_affinities


class CompiledLda(LdaModel):
    """Online variational LDA (Hoffman, Blei and Bach, 2010). All of gensim's methods work on it."""

    def learn(self, counts: sparse.csr_array) -> None:
        """`update` for a documents-by-words matrix, without a Python object for each document."""
        n_documents = counts.shape[0]
        chunks = np.array_split(self.random_state.permutation(n_documents), -(-n_documents // self.chunksize))
        chunks = [counts[rows] for rows in chunks]
        self.state.numdocs = n_documents
        self.state.sstats = np.asfortranarray(self.state.sstats)
        self.sync_state()
        for sweep in progress(range(self.passes), "Topics"):
            for number, chunk in enumerate(chunks):
                found = LdaState(self.eta, (0, 0), self.dtype)
                found.sstats, found.numdocs = self.inference(chunk, collect_sstats=True)[1], chunk.shape[0]
                self.state.blend(
                    (self.offset + sweep + (len(chunks) if sweep else number)) ** -self.decay, found
                )
                self.sync_state()
        self.num_updates = n_documents

    def inference(self, chunk: Any, collect_sstats: bool = False) -> tuple[np.ndarray, Any]:
        """gensim's E-step, but with no random start: a document's gamma depends on its words alone."""
        if not sparse.issparse(chunk):
            chunk = corpus2csc(list(chunk), self.num_terms, np.float32).T
        gamma = np.empty((chunk.shape[0], self.num_topics), np.float32)
        weights, ratios = np.empty_like(gamma), np.empty(chunk.nnz, np.float32)
        documents = (chunk.indptr.astype(np.int64), chunk.indices.astype(np.uint32), chunk.data)
        model = (self.affinity, self.alpha, self.iterations, self.gamma_threshold)
        in_threads(infer, len(gamma), *documents, *model, gamma, weights, ratios)
        if not collect_sstats:
            return gamma, None
        expected = sparse.csr_array((ratios, chunk.indices, chunk.indptr), shape=chunk.shape).T @ weights
        expected *= self.affinity
        return gamma, expected.T

    def sync_state(self, current_Elogbeta: np.ndarray | None = None) -> None:
        """Bring exp(E log beta) up to date, with a row for each word as the E-step reads it."""
        lambdas = np.ascontiguousarray(self.state.get_lambda().T)
        scale = np.exp(-special.digamma(lambdas.sum(axis=0, dtype=float)))
        exact, self.affinity = np.empty_like(lambdas), np.empty_like(lambdas)
        in_threads(word_affinities, len(lambdas), lambdas, scale, exact, self.affinity)
        self.expElogbeta = exact.T
