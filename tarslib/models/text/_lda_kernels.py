"""The variational E-step of LDA, and the exp(digamma) that both steps spend their time in."""

import numpy as np

from tarslib.core.kernels import vector_kernel

# Weights and affinities are relative to their largest. At this floor, a product still fits in float32.
_FLOOR = 1e-15
# A topic that explains fewer of a document's words than this does not recover under a sparse prior.
_NEGLIGIBLE = 1e-3


@vector_kernel
def exp_digamma(x: float) -> float:
    """exp(digamma(x)) to six digits, in plain arithmetic so that a loop over it vectorises."""
    # digamma(x) = digamma(x + 4) - sum of 1 / (x + i), and exp(digamma(y + 1/2)) has a short series in y.
    outer, inner, y = x * (x + 3.0), (x + 1.0) * (x + 2.0), x + 3.5
    t = -min((2.0 * x + 3.0) * (outer + inner) / (outer * inner), 500.0) * (1.0 / 4096)
    power = 1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(12):
        power *= power
    z = 1.0 / y
    return power * (y + z * (1 / 24 - z * z * (37 / 5760 - z * z * (10313 / 2903040))))


@vector_kernel
def word_affinities(
    start: int, stop: int, lambdas: np.ndarray, scale: np.ndarray, exact: np.ndarray, relative: np.ndarray
) -> None:
    """Words by topics: exp(E log beta), and the same relative to each word's best topic."""
    row = np.empty(len(scale))
    for word in range(start, stop):
        for k in range(len(row)):
            row[k] = exp_digamma(np.float64(lambdas[word, k])) * scale[k]
        for k in range(len(row)):
            exact[word, k] = row[k]
        _relative(row, len(row), relative[word])


@vector_kernel
def infer(
    start: int,
    stop: int,
    starts: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    affinity: np.ndarray,
    alpha: np.ndarray,
    n_iter: int,
    tol: float,
    gamma: np.ndarray,
    weights: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Iterate gamma_k = alpha_k + weight_k sum_w affinity_wk ratio_w for each document, from even weights.

    weight_k is exp(digamma(gamma_k)) and ratio_w is count_w / sum_k weight_k affinity_wk; both are written
    out for the M-step. Topics that drop out of a document are skipped from then on.
    """
    n_topics, longest = len(alpha), 0
    for doc in range(start, stop):
        longest = max(longest, starts[doc + 1] - starts[doc])
    local = np.empty((n_topics, longest + 16), np.float32)
    ratio = np.empty(longest + 16, np.float32)
    weight, used = np.empty(n_topics, np.float32), np.empty(n_topics, np.float32)
    raw, last, live = np.empty(n_topics), np.empty(n_topics), np.empty(n_topics, np.uint32)

    for doc in range(start, stop):
        word, count = words[starts[doc] : starts[doc + 1]], counts[starts[doc] : starts[doc + 1]]
        n_words, n_live = len(word), n_topics
        for k in range(n_topics):
            weight[k], live[k], last[k], gamma[doc, k], weights[doc, k] = 1.0, k, 0.0, alpha[k], 0.0
        for w in range(n_words):
            for k in range(n_topics):
                local[k, w] = affinity[word[w], k]

        change = np.inf
        for step in range(n_iter + 1):
            for w in range(n_words):
                ratio[w] = 0.0
            for j in range(n_live):
                k, own = live[j], weight[j]
                for w in range(n_words):
                    ratio[w] += own * local[k, w]
            for w in range(n_words):
                ratio[w] = count[w] / ratio[w]
            if step == n_iter or change < tol * n_topics:
                break
            for j in range(n_live):
                k, total = live[j], np.float32(0.0)
                for w in range(n_words):
                    total += ratio[w] * local[k, w]
                used[j] = weight[j] * total
            change, n_before, n_live = 0.0, n_live, 0
            for j in range(n_before):
                change += abs(used[j] - last[j])
                live[n_live], last[n_live], raw[n_live] = live[j], used[j], alpha[live[j]] + used[j]
                n_live += used[j] > _NEGLIGIBLE
            for j in range(n_live):
                raw[j] = exp_digamma(raw[j])
            _relative(raw, n_live, weight)

        for j in range(n_live):
            gamma[doc, live[j]] += last[j]
            weights[doc, live[j]] = weight[j]
        for w in range(n_words):
            ratios[starts[doc] + w] = ratio[w]


@vector_kernel
def _relative(values: np.ndarray, n: int, out: np.ndarray) -> None:
    total = 0.0
    for j in range(n):
        total += values[j]
    for j in range(n):
        out[j] = max(values[j] * (1.0 / total), _FLOOR)
