"""Matrix operations that SciPy lacks, or could do only with a far larger matrix in between."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models.beyond import _matrix_kernels as kernels


def dense_product(left: sparse.sparray, right: sparse.sparray) -> np.ndarray:
    """`left @ right` as a dense array."""
    out = np.zeros((left.shape[0], right.shape[1]))
    in_threads(kernels.add_product, len(out), _arrays(left), _arrays(right), out)
    return out


def largest_products(vectors: sparse.sparray, k: int, keys: np.ndarray) -> sparse.csr_array:
    """Each row's `k` largest inner products with other rows. `keys` settle ties."""
    n = vectors.shape[0]
    top, values = np.empty((n, k), np.int32), np.empty((n, k))
    in_threads(kernels.largest_products, n, _arrays(vectors), _arrays(vectors.T), keys, top, values)
    products = sparse.csr_array((values.ravel(), top.ravel(), np.arange(n + 1) * k), shape=(n, n))
    products.eliminate_zeros()
    return products


def ridge_inverse(vectors: sparse.sparray, penalty: float) -> np.ndarray:
    """The inverse of `vectors @ vectors.T + penalty I`, made in the space of that one matrix."""
    gram = dense_product(vectors, vectors.T)
    gram[np.diag_indices_from(gram)] += penalty
    with one_blas_thread():  # LAPACK's rounding varies with its thread count
        factor, failed = lapack.dpotrf(gram.T, overwrite_a=True, clean=False)
        if failed:
            raise ValueError(f"penalty={penalty:g} is too small for this data: the system is singular.")
        inverse = lapack.dpotri(factor, overwrite_c=True)[0].T
    kernels.mirror_lower_triangle(inverse)
    return inverse


def quadratic_forms(vectors: sparse.sparray, symmetric: np.ndarray) -> np.ndarray:
    """The diagonal of `vectors @ symmetric @ vectors.T`."""
    out = np.empty(vectors.shape[0])
    in_threads(kernels.quadratic_forms, len(out), _arrays(vectors), symmetric, out)
    return out


def _arrays(matrix: sparse.sparray) -> kernels.Csr:
    """Always of the same types, so that each kernel is compiled once."""
    rows = matrix.tocsr()
    return (
        rows.indptr.astype(np.int64),
        rows.indices.astype(np.int32, copy=False),
        np.asarray(rows.data, float),
    )
