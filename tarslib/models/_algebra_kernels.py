"""Kernels for algebra.py. A sparse matrix arrives as its CSR arrays: (starts, columns, values)."""

import heapq

import numpy as np

from tarslib.core.kernels import kernel

type Csr = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def add_product(start: int, stop: int, left: Csr, right: Csr, out: np.ndarray) -> None:
    starts, columns, values = left
    right_starts, right_columns, right_values = right
    for row in range(start, stop):
        sums = out[row]
        for slot in range(starts[row], starts[row + 1]):
            first = right_starts[columns[slot]]
            last = right_starts[columns[slot] + 1]
            value = values[slot]
            targets = right_columns[first:last]
            factors = right_values[first:last]
            for other in range(len(targets)):
                sums[np.uint32(targets[other])] += value * factors[other]


@kernel
def largest_products(
    start: int,
    stop: int,
    left: Csr,
    right: Csr,
    keys: np.ndarray,
    with_diagonal: bool,
    top: np.ndarray,
    top_values: np.ndarray,
) -> None:
    """Each row's largest entries in a product of positive matrices. `keys` settle ties."""
    starts, columns, values = left
    right_starts, right_columns, right_values = right
    sums = np.zeros(len(keys))
    touched = np.empty(len(keys), np.int64)
    last_row = np.full(len(keys), -1)
    for row in range(start, stop):
        n_touched = 0
        for slot in range(starts[row], starts[row + 1]):
            for other in range(right_starts[columns[slot]], right_starts[columns[slot] + 1]):
                column = right_columns[other]
                if last_row[column] != row:
                    last_row[column] = row
                    sums[column] = 0.0
                    touched[n_touched] = column
                    n_touched += 1
                sums[column] += values[slot] * right_values[other]
        heap = [(0.0, keys[row], np.int64(row)) for _ in range(top.shape[1])]
        for column in touched[:n_touched]:
            if (with_diagonal or column != row) and sums[column] >= heap[0][0]:
                heapq.heappushpop(heap, (sums[column], keys[column], column))
        for place in range(len(heap)):
            top_values[row, place], _, top[row, place] = heap[place]


@kernel
def quadratic_forms(start: int, stop: int, vectors: Csr, square: np.ndarray, out: np.ndarray) -> None:
    starts, columns, values = vectors
    for row in range(start, stop):
        total = 0.0
        for slot in range(starts[row], starts[row + 1]):
            line = square[columns[slot]]
            inner = 0.5 * values[slot] * line[columns[slot]]
            for other in range(starts[row], slot):
                inner += values[other] * line[columns[other]]
            total += 2 * values[slot] * inner
        out[row] = total


@kernel
def add_dense_product(left: Csr, right: np.ndarray, out: np.ndarray) -> None:
    starts, columns, values = left
    for row in range(len(out)):
        sums = out[row]
        for slot in range(starts[row], starts[row + 1]):
            value = np.float32(values[slot])
            factors = right[columns[slot]]
            for column in range(len(sums)):
                sums[column] += value * factors[column]


@kernel
def add_squares(values: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(values)):
        line = values[row]
        for column in range(len(out)):
            out[column] += np.float64(line[column]) ** 2
