"""LDA on hep-th with 150 topics: a fit on the papers cited before the first fold, then theta for all.

Both sides get the same word counts, priors, starting topics, documents per update and passes. Perplexity
is by document completion on the papers left out of the fit: theta from half of the words predicts the rest.
"""

import math
from itertools import pairwise

import numpy as np
from gensim.models import LdaModel, LdaMulticore

import tarslib as tl
from tarslib.models.text.lda import CompiledLda, seed_topics, settings_for
from tarslib.models.text.terms import as_language, choose_vocabulary, count_terms, read_tokens
from tests.benchmarks.harness import Race, median_seconds

N_TOPICS = 150
# Fewer than the default, so that gensim's two runs stay short.
N_PASSES = 3


def races() -> list[Race]:
    data = tl.load("hep-th").keep_active_users(10)
    is_seen = data.items.index.isin(data.before("2000-11-01").interactions["item"].unique())
    tokens = read_tokens(data.items, as_language("english", None))
    vocabulary = choose_vocabulary(tokens, np.flatnonzero(is_seen))
    counts = count_terms(tokens, slice(None), vocabulary)
    train = counts[np.random.default_rng(0).permutation(np.flatnonzero(is_seen))]
    n_chunks = math.ceil(train.shape[0] / 2000)
    settings = settings_for(train, N_TOPICS) | {
        "passes": N_PASSES,
        "chunksize": math.ceil(train.shape[0] / n_chunks),
        "id2word": dict(enumerate(vocabulary)),
        "random_state": 0,
        "eval_every": None,
    }
    train_bags = _bags(train)
    all_bags = _bags(counts)

    def ours(chunks_per_update):
        model = CompiledLda(**settings | {"chunksize": chunks_per_update * settings["chunksize"]})
        seed_topics(model, train)
        model.learn(train)
        model.inference(counts)
        return model

    def theirs(kind, **extra):
        model = kind(**settings, **extra)
        seed_topics(model, train)
        model.state.sstats = np.ascontiguousarray(model.state.sstats)  # the layout that gensim makes itself
        model.sync_state()
        model.update(train_bags)
        model.inference(all_bags)
        return model

    def race(kind, **extra):
        # LdaMulticore updates the topics once each of its workers has done a chunk.
        [(our_time, our_model)] = median_seconds(lambda: ours(extra.get("workers", 1)))
        [(their_time, their_model)] = median_seconds(lambda: theirs(kind, **extra), repeats=1, warm_up=False)
        perplexities = (_perplexity(model, counts[~is_seen]) for model in (our_model, their_model))
        accuracy = "held-out perplexity {:.0f} against {:.0f}".format(*perplexities)
        work = "LDA fit and inference on hep-th, 150 topics"
        return Race(work, f"gensim {kind.__name__}", our_time, their_time, accuracy)

    return [race(LdaModel), race(LdaMulticore, workers=2)]


def _perplexity(model, counts):
    shown = counts.copy()
    shown.data = np.random.default_rng(0).binomial(counts.data.astype(int), 0.5).astype(np.float32)
    shown.eliminate_zeros()
    hidden = (counts - shown).tocoo()
    gamma = model.inference(_bags(shown))[0]
    theta = gamma / gamma.sum(axis=1, keepdims=True)
    beta = model.get_topics().T
    chances = np.einsum("ij,ij->i", theta[hidden.row], beta[hidden.col])
    return np.exp(-np.average(np.log(chances), weights=hidden.data))


def _bags(counts):
    pairs = list(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    return [pairs[start:stop] for start, stop in pairwise(counts.indptr)]
