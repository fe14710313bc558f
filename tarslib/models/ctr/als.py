"""Exact weighted alternating least squares."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models.ctr._als_kernels import solve_offsets


def solve_rows(fixed, confidence, b, penalty, prior=None):
    values, axes = np.linalg.eigh((fixed.T @ fixed).astype(float))
    values = b * values.clip(0)
    whiten = axes / np.sqrt(values + penalty)
    n, k = confidence.shape[0], fixed.shape[1]
    loss = 0.0
    if prior is None:
        solved = np.zeros((n, k), np.float32)
    else:
        solved = prior @ (penalty * whiten).astype(np.float32)
        loss = np.einsum("ij,ij->j", solved, solved, dtype=float) @ values / penalty
    whiten = whiten.astype(np.float32)
    losses = np.empty(n)
    in_threads(
        solve_offsets,
        n,
        confidence.indptr,
        confidence.indices,
        confidence.data,
        b,
        fixed @ whiten,
        solved,
        losses,
    )
    return solved @ whiten.T, loss + losses.sum()


def factorise(confidence, b, user_penalty, item_penalty, n_factors, theta, n_iter, tol, seed):
    by_item = confidence.T.tocsr()
    items = np.random.default_rng(seed).standard_normal(
        (by_item.shape[0], n_factors), np.float32
    ) * np.float32(0.01)
    if theta is not None:
        items += theta
    losses = []
    with one_blas_thread():
        for _ in range(n_iter):
            users, _ = solve_rows(items, confidence, b, user_penalty)
            items, loss = solve_rows(users, by_item, b, item_penalty, theta)
            losses.append(loss + user_penalty * np.square(users).sum(dtype=float))
            if len(losses) > 1 and losses[-2] - losses[-1] < tol * losses[-1]:
                break
    return users, items, np.array(losses)
