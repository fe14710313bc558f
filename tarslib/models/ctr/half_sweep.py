"""Equations 5 and 6 of the T-CTR paper: the exact vectors of one side, given those of the other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from tarslib.core.kernels import in_threads
from tarslib.models.ctr._als_kernels import step_from_prior

_BLOCKS, _MIN_BLOCK_ROWS, _MAX_BLOCK_ROWS = 16, 256, 2048


@dataclass(frozen=True)
class Vectors:
    """The rows of `coordinates @ basis`, a product that is put off so that it can merge with the next one.

    `gram` is X'X for these rows X, and `overlap` is X' times the prior that they were pulled towards.
    """

    coordinates: np.ndarray
    basis: np.ndarray
    gram: np.ndarray
    overlap: np.ndarray | float = 0.0

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        """From plain float32 rows."""
        grams = in_blocks(lambda block: rows[block].T @ rows[block], len(rows))
        return cls(rows, np.eye(rows.shape[1]), np.sum(grams, axis=0, dtype=float))

    def rows(self, transform: np.ndarray | None = None) -> np.ndarray:
        """The plain float32 rows, times `transform`."""
        matrix = (self.basis if transform is None else self.basis @ transform).astype(np.float32)
        rows = np.empty_like(self.coordinates)
        in_blocks(lambda block: np.matmul(self.coordinates[block], matrix, out=rows[block]), len(rows))
        return rows


def solve_rows(
    fixed: Vectors, confidence: sparse.csr_array, b: float, penalty: float, prior: np.ndarray | None = None
) -> tuple[Vectors, float]:
    """For each row of `confidence`, the x that minimises sum c (r - x . f)^2 + penalty |x - prior|^2.

    The sum is over the rows f of `fixed`. A stored entry has r = 1 and c >= b; any other has r = 0 and
    c = b. Also returns the sum of the minima. Call it under `one_blas_thread`.

    All rows share the matrix b F'F + penalty I. Whitening by it leaves each row a system no larger than its
    number of entries, and so well conditioned that float32 suffices.
    """
    values, axes = np.linalg.eigh(fixed.gram)
    values = b * values.clip(0)
    whiten = axes / np.sqrt(values + penalty)
    n, k = confidence.shape[0], len(values)
    whitened, solved = fixed.rows(whiten), np.zeros((n, k), np.float32)
    from_prior, curvature = (penalty * whiten).astype(np.float32), (values / penalty).astype(np.float32)

    def solve_block(block: slice) -> tuple[float, np.ndarray, np.ndarray | float]:
        part, indptr = solved[block], confidence.indptr[block.start : block.stop + 1]
        if prior is not None:
            np.matmul(prior[block], from_prior, out=part)
        longest = np.diff(indptr).max()
        scratch = [np.empty(shape, np.float32) for shape in [(longest, k), (k, k), longest + 2 * k]]
        scratch += [np.empty(6, np.int32), np.empty(2, np.float32)]
        entries = (indptr, confidence.indices, confidence.data)
        loss = step_from_prior(*entries, float(b), whitened, curvature, part, *scratch)
        return loss, part.T @ part, 0.0 if prior is None else part.T @ prior[block]

    loss, gram, overlap = (np.sum(parts, 0, float) for parts in zip(*in_blocks(solve_block, n), strict=True))
    if not np.isfinite(loss):
        raise ValueError("The fit overflowed. Use penalties nearer to 1, or a larger b.")
    return Vectors(solved, whiten.T, whiten @ gram @ whiten.T, np.dot(whiten, overlap)), float(loss)


def in_blocks(work: Callable[[slice], Any], n: int) -> list[Any]:
    """`work` on slices that depend on `n` alone, so that no sum changes with the number of threads."""
    size = min(max(n // _BLOCKS, _MIN_BLOCK_ROWS), _MAX_BLOCK_ROWS)
    blocks = [slice(start, start + size) for start in range(0, n, size)]
    done = in_threads(lambda first, last: [work(block) for block in blocks[first:last]], len(blocks))
    return [result for results in done for result in results]
