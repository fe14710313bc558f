"""Matrix operations that SciPy lacks, or does more slowly or with a far larger matrix in between."""

import numpy as np
from scipy import linalg, sparse

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models import _algebra_kernels as kernels


def dense_product(left: sparse.sparray, right: sparse.sparray) -> np.ndarray:
    """`left @ right` as a dense array."""
    product = np.zeros((left.shape[0], right.shape[1]))
    kernels.add_product(0, len(product), _arrays(left), _arrays(right), product)
    return product


def times_dense(left: sparse.sparray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in float32. Unlike with BLAS, a column's rounding never depends on the other columns."""
    product = np.zeros((left.shape[0], right.shape[1]), np.float32)
    kernels.add_dense_product(_arrays(left), np.ascontiguousarray(right, np.float32), product)
    return product


def column_sizes(values: np.ndarray) -> np.ndarray:
    """Each column's root mean square, or 1 where that is 0."""
    squares = np.zeros(values.shape[1])
    kernels.add_squares(values, squares)
    return np.where(squares > 1e-60, np.sqrt(squares / len(values)), 1).astype(np.float32)


def largest_products(
    left: sparse.sparray, right: sparse.sparray, k: int, keys: np.ndarray, *, with_diagonal: bool
) -> sparse.csr_array:
    """The `k` largest entries in each row of the square `left @ right`. `keys` settle ties."""
    n = left.shape[0]
    columns = np.empty((n, k), np.int32)
    values = np.empty((n, k))
    factors = (_arrays(left), _arrays(right))
    in_threads(kernels.largest_products, n, *factors, keys, with_diagonal, columns, values)
    # Wider row starts than needed would make SciPy widen, and so copy, all of `columns`.
    starts = (np.arange(n + 1) * k).astype(sparse.get_index_dtype(maxval=n * k))
    products = sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(n, n))
    products.eliminate_zeros()
    return products


def gram_matrix(vectors: sparse.sparray) -> np.ndarray:
    """`vectors @ vectors.T` as a dense array."""
    gram = np.zeros((vectors.shape[0], vectors.shape[0]))
    in_threads(kernels.add_product, len(gram), _arrays(vectors), _arrays(vectors.T), gram)
    return gram


def ridge_inverse(gram: np.ndarray, penalty: float) -> np.ndarray:
    """The inverse of `gram + penalty I`, which takes the place of `gram` in memory."""
    gram[np.diag_indices_from(gram)] += penalty
    try:
        with one_blas_thread():  # LAPACK's rounding varies with its thread count
            return linalg.inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    except linalg.LinAlgError:
        raise ValueError(f"penalty={penalty:g} is too small for this data: the system is singular.") from None


def quadratic_forms(vectors: sparse.sparray, symmetric: np.ndarray) -> np.ndarray:
    """The diagonal of `vectors @ symmetric @ vectors.T`."""
    forms = np.empty(vectors.shape[0])
    in_threads(kernels.quadratic_forms, len(forms), _arrays(vectors), symmetric, forms)
    return forms


def _arrays(matrix: sparse.sparray) -> kernels.Csr:
    """Always of the same types, so that each kernel is compiled once."""
    rows = matrix.tocsr()
    starts = rows.indptr.astype(np.int64)
    columns = rows.indices.astype(np.int32, copy=False)
    return starts, columns, np.asarray(rows.data, float)
