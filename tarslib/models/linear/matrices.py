"""Matrix operations that SciPy lacks, or could do only with a far larger matrix in between."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models.linear import _matrix_kernels as kernels


def dense_product(left: sparse.sparray, right: sparse.sparray) -> np.ndarray:
    """`left @ right` as a dense array."""
    out = np.zeros((left.shape[0], right.shape[1]))
    kernels.add_product(0, len(out), _arrays(left), _arrays(right), out)
    return out


def times_dense(left: sparse.sparray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in float32. Unlike with BLAS, a column's rounding never depends on the other columns."""
    out = np.zeros((left.shape[0], right.shape[1]), np.float32)
    kernels.add_dense_product(_arrays(left), np.ascontiguousarray(right, np.float32), out)
    return out


def column_sizes(values: np.ndarray) -> np.ndarray:
    """Each column's root mean square, or 1 where that is 0."""
    squares = np.zeros(values.shape[1])
    kernels.add_squares(values, squares)
    return np.where(squares > 1e-60, np.sqrt(squares / len(values)), 1).astype(np.float32)


def largest_products(vectors: sparse.sparray, k: int, keys: np.ndarray) -> sparse.csr_array:
    """Each row's `k` largest inner products with other rows. `keys` settle ties."""
    n = vectors.shape[0]
    top, values = np.empty((n, k), np.int32), np.empty((n, k))
    in_threads(kernels.largest_products, n, _arrays(vectors), _arrays(vectors.T), keys, top, values)
    # Wider row starts than needed would make SciPy widen, and so copy, all of `top`.
    starts = (np.arange(n + 1) * k).astype(sparse.get_index_dtype(maxval=n * k))
    products = sparse.csr_array((values.ravel(), top.ravel(), starts), shape=(n, n))
    products.eliminate_zeros()
    return products


def ridge_inverse(vectors: sparse.sparray, penalty: float) -> np.ndarray:
    """The inverse of `vectors @ vectors.T + penalty I`, made in the space of that one matrix."""
    gram = np.zeros((vectors.shape[0],) * 2)
    in_threads(kernels.add_product, len(gram), _arrays(vectors), _arrays(vectors.T), gram)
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
