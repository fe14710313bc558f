"""The compiled LDA against the formulas and against gensim."""

import numpy as np
import pytest
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy import sparse
from scipy.special import digamma

from tarslib.models.text._lda_kernels import exp_digamma
from tarslib.models.text.lda import CompiledLda, seed_topics


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([0.2] * 6, 200) @ rng.dirichlet([0.1] * 60, 6)
    return sparse.csr_array(rng.multinomial(40, chances).astype(np.float32))


def started(kind, counts, **settings):
    model = kind(num_topics=6, id2word={i: str(i) for i in range(60)}, eta=0.02, random_state=0, **settings)
    seed_topics(model, counts)
    return model


def test_exp_digamma():
    x = np.geomspace(0.01, 1e8, 200)
    np.testing.assert_allclose([exp_digamma(value) for value in x], np.exp(digamma(x)), rtol=1e-6)
    assert 0 < exp_digamma(1e-9) < 1e-200


@pytest.mark.parametrize("alpha", [0.01, 0.1])
def test_the_e_step_is_the_textbook_one(counts, alpha):
    model = started(CompiledLda, counts, alpha=alpha, passes=3, iterations=20, gamma_threshold=0.0)
    model.learn(counts)
    lambdas = model.state.get_lambda().astype(float)
    beta = np.exp(digamma(lambdas) - digamma(lambdas.sum(axis=1, keepdims=True)))
    gammas, expected = [], 0
    for document in counts.toarray():
        gamma = np.ones(6)
        for step in range(21):
            phi = np.exp(digamma(gamma))[:, None] * beta
            phi *= document / phi.sum(axis=0)
            gamma = alpha + phi.sum(axis=1) if step < 20 else gamma
        gammas.append(gamma)
        expected += phi
    actual = model.inference(counts, collect_sstats=True)
    np.testing.assert_allclose(model.expElogbeta, beta, rtol=1e-4, atol=1e-30)
    np.testing.assert_allclose(actual[0], gammas, atol=0.02)
    np.testing.assert_allclose(actual[1], expected, atol=0.05)


def test_learning_finds_the_topics_that_gensim_finds(counts):
    settings = {"alpha": 0.1, "passes": 10, "eval_every": None}
    ours, theirs = started(CompiledLda, counts, **settings), started(LdaModel, counts, **settings)
    bags = list(Sparse2Corpus(counts.T))
    ours.learn(counts)
    theirs.update(bags)
    np.testing.assert_allclose(ours.get_topics(), theirs.get_topics(), atol=0.01)
    assert ours.log_perplexity(bags) == pytest.approx(theirs.log_perplexity(bags), rel=0.002)


def test_learn_is_gensims_update_on_the_same_chunks(counts):
    ours, theirs = (started(CompiledLda, counts, passes=3, chunksize=50, eval_every=None) for _ in range(2))
    ours.learn(counts)
    theirs.update(list(Sparse2Corpus(counts[theirs.random_state.permutation(200)].T)))
    np.testing.assert_allclose(ours.state.sstats, theirs.state.sstats, rtol=1e-3, atol=1e-3)
