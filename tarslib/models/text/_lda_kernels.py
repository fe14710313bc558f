"""The variational E-step of LDA, and the exp(digamma) that both steps spend their time in."""

import numpy as np

from tarslib.core.kernels import vector_kernel

# Weights and affinities are kept as shares of their sum. At this floor, a product still fits in float32.
_FLOOR = 1e-15
# A topic that explains fewer of a document's words than this does not recover under a sparse prior.
_NEGLIGIBLE = 1e-3


@vector_kernel
def exp_digamma(x: float) -> float:
    """exp(digamma(x)) to six digits, in plain arithmetic so that a loop over it vectorises.

    It uses digamma(x) = digamma(x + 4) - (1 / x + 1 / (x + 1) + 1 / (x + 2) + 1 / (x + 3)).
    """
    outer_pair = x * (x + 3.0)
    inner_pair = (x + 1.0) * (x + 2.0)
    reciprocals = (2.0 * x + 3.0) * (outer_pair + inner_pair) / (outer_pair * inner_pair)

    # exp(-reciprocals): a Taylor series for its 4096th root, which is then squared 12 times.
    t = -min(reciprocals, 500.0) * (1.0 / 4096)
    factor = 1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(12):
        factor *= factor

    # exp(digamma(y + 1/2)) has a short series in 1 / y.
    y = x + 3.5
    z = 1.0 / y
    return factor * (y + z * (1 / 24 - z * z * (37 / 5760 - z * z * (10313 / 2903040))))


@vector_kernel
def word_affinities(
    start: int, stop: int, lambdas: np.ndarray, scale: np.ndarray, exact: np.ndarray, affinity: np.ndarray
) -> None:
    """Words by topics: write exp(E log beta) to `exact`, and the same as each word's shares to `affinity`."""
    n_topics = len(scale)
    row = np.empty(n_topics)
    for word in range(start, stop):
        for topic in range(n_topics):
            row[topic] = exp_digamma(np.float64(lambdas[word, topic])) * scale[topic]
        for topic in range(n_topics):
            exact[word, topic] = row[topic]
        _write_shares(row, n_topics, affinity[word])


@vector_kernel
def infer(
    start: int,
    stop: int,
    starts: np.ndarray,
    all_words: np.ndarray,
    all_counts: np.ndarray,
    affinity: np.ndarray,
    alpha: np.ndarray,
    n_iter: int,
    tol: float,
    gamma: np.ndarray,
    final_weights: np.ndarray,
    final_ratios: np.ndarray,
) -> None:
    """Iterate gamma_k = alpha_k + weight_k sum_w affinity_wk ratio_w for each document, from even weights.

    weight_k is exp(digamma(gamma_k)), and ratio_w is count_w / sum_k weight_k affinity_wk. The M-step needs
    the final values of both. A topic is live until it drops out of the document, and is skipped after that.
    """
    n_topics = len(alpha)
    longest = 0
    for document in range(start, stop):
        longest = max(longest, starts[document + 1] - starts[document])
    local_affinity = np.empty((n_topics, longest + 16), np.float32)  # topics by the document's words
    ratio = np.empty(longest + 16, np.float32)
    # These have a slot for each live topic, packed at the front.
    live_topics = np.empty(n_topics, np.uint32)
    weight = np.empty(n_topics, np.float32)
    unscaled_weight = np.empty(n_topics)
    explained = np.empty(n_topics, np.float32)  # how many of the words the topic explains
    last_explained = np.empty(n_topics)

    for document in range(start, stop):
        words = all_words[starts[document] : starts[document + 1]]
        counts = all_counts[starts[document] : starts[document + 1]]
        n_words = len(words)
        n_live = n_topics
        for topic in range(n_topics):
            live_topics[topic] = topic
            weight[topic] = 1.0
            last_explained[topic] = 0.0
            gamma[document, topic] = alpha[topic]
            final_weights[document, topic] = 0.0
        for w in range(n_words):
            for topic in range(n_topics):
                local_affinity[topic, w] = affinity[words[w], topic]

        change = np.inf
        for step in range(n_iter + 1):
            for w in range(n_words):
                ratio[w] = 0.0
            for slot in range(n_live):
                live_topic = live_topics[slot]
                topic_weight = weight[slot]
                for w in range(n_words):
                    ratio[w] += topic_weight * local_affinity[live_topic, w]
            for w in range(n_words):
                ratio[w] = counts[w] / ratio[w]
            if step == n_iter or change < tol * n_topics:
                break

            for slot in range(n_live):
                live_topic = live_topics[slot]
                total = np.float32(0.0)
                for w in range(n_words):
                    total += ratio[w] * local_affinity[live_topic, w]
                explained[slot] = weight[slot] * total

            change = 0.0
            n_kept = 0
            for slot in range(n_live):
                change += abs(explained[slot] - last_explained[slot])
                live_topics[n_kept] = live_topics[slot]
                last_explained[n_kept] = explained[slot]
                unscaled_weight[n_kept] = alpha[live_topics[slot]] + explained[slot]
                if explained[slot] > _NEGLIGIBLE:
                    n_kept += 1
            n_live = n_kept
            for slot in range(n_live):
                unscaled_weight[slot] = exp_digamma(unscaled_weight[slot])
            _write_shares(unscaled_weight, n_live, weight)

        for slot in range(n_live):
            gamma[document, live_topics[slot]] += last_explained[slot]
            final_weights[document, live_topics[slot]] = weight[slot]
        for w in range(n_words):
            final_ratios[starts[document] + w] = ratio[w]


@vector_kernel
def _write_shares(values: np.ndarray, n: int, out: np.ndarray) -> None:
    total = 0.0
    for i in range(n):
        total += values[i]
    for i in range(n):
        out[i] = max(values[i] * (1.0 / total), _FLOOR)
