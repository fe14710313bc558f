"""How often the interval of `compare` misses the true difference. At a true 0, that is the error rate.

`python -m tests.evaluation.simulation` prints the table of docs/methods.md.
"""

import numpy as np
import pandas as pd

from tarslib.evaluation import sign_flip

# For each kind of users' differences: how to draw n of them, and their true mean.
KINDS = {
    "normal": (lambda rng, n: rng.normal(size=n), 0),
    "heavy tails": (lambda rng, n: rng.standard_t(3, n), 0),
    "ties": (lambda rng, n: rng.choice([-1.0, 0.0, 1.0], n), 0),
    "sparse": (lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.1), 0),
    "ties, with a gain": (lambda rng, n: rng.choice([-1.0, 0.0, 1.0], n, p=[0.2, 0.4, 0.4]), 0.2),
    "sparse, with a gain": (lambda rng, n: rng.choice([-1.0, 0.0, 1.0], n, p=[0.03, 0.9, 0.07]), 0.04),
    "skewed": (lambda rng, n: rng.exponential(size=n) - 1, 0),
    "very skewed": (lambda rng, n: rng.lognormal(size=n) - np.exp(0.5), 0),
}


def miss_rate(kind, n_users, n_trials, alpha=0.05):
    draw, truth = KINDS[kind]
    rng = np.random.default_rng(0)
    shares = np.full(n_users, 1 / n_users)
    misses = 0
    for _ in range(n_trials):
        parts = draw(rng, n_users) * shares
        low, high = sign_flip.interval(parts, shares, sign_flip.p_value(parts), alpha)
        misses += not low <= truth <= high
    return misses / n_trials


if __name__ == "__main__":
    rates = {n: {kind: f"{miss_rate(kind, n, 2000):.1%}" for kind in KINDS} for n in (5, 10, 20, 40, 200)}
    print(pd.DataFrame(rates).to_markdown())
