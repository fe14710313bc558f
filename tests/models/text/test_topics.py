"""Topics, and theta as the models get it."""

import pickle

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

import tarslib as tl
from tarslib.models.history import History
from tarslib.models.text import memo, topic_matrix
from tests.logs import THEMES, log_of


def all_read(items):
    items = pd.DataFrame(items).rename_axis("item")
    return log_of([("ann", item, 0) for item in items.index], items)


def topics_in_use(theta):
    """How many topics lead some item, and the perplexity of the topics' shares of the leads."""
    shares = theta.idxmax(axis=1).value_counts(normalize=True)
    return len(shares), np.exp(-shares @ np.log(shares))


@pytest.fixture
def history(fold):
    return History(fold.train, fold.now)


def test_planted_themes_are_found_and_named_in_whole_words(fold):
    topics = tl.Topics(n_topics=4).fit(fold.train)
    theta = topics.transform(fold.train)
    assert normalized_mutual_info_score(fold.train.items["categories"].str[0], theta.idxmax(axis=1)) == 1
    assert sorted(map(sorted, topics.top_words(8).to_numpy())) == sorted(map(sorted, THEMES.values()))
    assert topics.labels(2)[0] == ", ".join(topics.top_words().loc[0, [1, 2]])
    np.testing.assert_allclose(theta.sum(axis=1), 1, rtol=1e-6)
    assert isinstance(topics.lda_, pytest.importorskip("gensim.models").LdaModel)
    assert [word for word, _ in topics.lda_.show_topic(0, 5)] == topics.top_words(5).loc[0].tolist()


def test_a_term_is_shown_in_its_commonest_training_spelling():
    items = pd.DataFrame({"title": ["theories theories", "theory", "theory " * 9]}).rename_axis("item")
    topics = tl.Topics(1).fit(log_of([("ann", 0, 0), ("ann", 1, 0)], items))
    assert topics.vocabulary_.to_dict() == {"theori": "theories"}


def test_coherence_is_the_mean_npmi_of_the_top_words(data):
    topics = tl.Topics(n_topics=3).fit(data)
    seen = data.items.loc[data.interactions["item"].unique()]
    has = (seen["title"] + " " + seen["text"]).str.get_dummies(" ")

    def npmi(a, b):
        both = (has[a] * has[b]).mean() + 1e-12
        return np.log(both / has[a].mean() / has[b].mean()) / -np.log(both)

    top = topics.top_words(10).to_numpy()
    expected = [np.mean([npmi(a, b) for a in words for b in words if a != b]) for words in top]
    np.testing.assert_allclose(topics.coherence(10), expected)


def test_theta_follows_from_the_training_text_and_the_items_own(monkeypatch):
    library = tl.synthetic_library(n_users=40, n_items=400, n_rows=600)
    seen = library.interactions["item"].unique()
    theta = tl.Topics(n_topics=40).fit(library).transform(library)
    assert len(seen) < len(theta)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    memo.forget()
    other = library.items.copy()
    other.loc[~other.index.isin(seen), "text"] = "quasar " * 500
    topics = pickle.loads(pickle.dumps(tl.Topics(n_topics=40).fit(library.subset(slice(None), items=other))))
    for part in (library.items[::-3], library.items[7:8]):
        pd.testing.assert_frame_equal(topics.transform(part), theta.loc[part.index], check_exact=True)
    assert not tl.Topics(n_topics=40, seed=1).fit(library).transform(library).equals(theta)


def test_items_without_known_words_get_even_shares(data):
    topics = tl.Topics(n_topics=4).fit(data)
    theta = topics.transform(["", None, "quasar", "whales and dolphins"])
    np.testing.assert_allclose(theta[:3], 0.25)
    assert theta.loc[3].max() > 0.8
    assert topics.transform("whales and dolphins").loc[0].equals(theta.loc[3])
    assert topics.transform([]).shape == (0, 4)


@pytest.mark.parametrize("n_words", [5, 60])
def test_150_topics_do_not_collapse(n_words):
    rng = np.random.default_rng(0)
    codes = 10 * rng.integers(150, size=(3000, 1)) + rng.integers(10, size=(3000, n_words))
    codes = np.where(rng.random(codes.shape) < 0.2, rng.zipf(1.5, codes.shape) % 1500, codes)
    data = all_read({"words": [" ".join(map(str, row)) for row in codes]})
    n_leading, spread = topics_in_use(tl.Topics(n_topics=150, n_iter=10).fit(data).transform(data))
    assert n_leading >= 140
    assert spread >= 90


@pytest.mark.parametrize("columns", [["title"], ["title", "text"]])
def test_hep_th_gets_150_topics_and_uses_them(real_data, columns):
    train = real_data("hep-th").before("1999-11-01")
    train = train.subset(slice(None), items=train.items[columns])
    n_leading, spread = topics_in_use(tl.Topics().fit(train).transform(train))
    assert 135 <= n_leading <= 150
    assert spread >= 75


@pytest.mark.parametrize("titles", [["Comet"], ["Comet", "Whale"], ["Comet", "", "of"], ["Comet"] * 9])
def test_the_smallest_corpora_work_with_no_argument(titles):
    data = all_read({"title": titles})
    np.testing.assert_allclose(tl.Topics().fit(data).transform(data).sum(axis=1), 1, rtol=1e-6)


@pytest.fixture
def fits(monkeypatch):
    """A list that grows by one with each LDA fit, starting from an empty memo."""
    lda = pytest.importorskip("tarslib.models.text.lda").CompiledLda
    learn = lda.learn
    calls = []
    monkeypatch.setattr(lda, "learn", lambda *arguments: calls.append(learn(*arguments)))
    memo.forget()
    return calls


def test_models_and_tuning_trials_share_one_fit_with_the_cache_off(fold, fits):
    trials = [tl.models.CTR(tl.Topics(4), item_penalty=penalty, n_iter=1) for penalty in (1, 10)]
    for model in [*trials, tl.models.TCTR(tl.Topics(4), n_iter=1)]:
        model.fit(fold.train, fold.now)
    assert len(fits) == 1


def test_a_fit_is_kept_on_disk_and_editing_a_result_changes_no_later_one(
    history, fits, monkeypatch, tmp_path
):
    monkeypatch.setenv("TARSLIB_CACHE", str(tmp_path))
    topics = tl.Topics(4).fit(history.train)
    first = topics.transform(history.train)
    edited = topics.transform(history.train)
    edited.iloc[:] = 0
    assert topics.transform(history.train).to_numpy().all()
    memo.forget()
    pd.testing.assert_frame_equal(tl.Topics(4).fit(history.train).transform(history.train), first)
    assert len(fits) == 1


def test_other_text_or_any_other_parameter_is_another_fit(history, fits):
    topic_matrix(tl.Topics(4), history)
    changes = {"n_topics": 5, "seed": 1, "language": None, "stop_words": ["whale"], "n_words": 9, "n_iter": 2}
    assert changes.keys() == tl.Topics().get_params().keys()
    for name, value in changes.items():
        topic_matrix(tl.Topics(4).set_params(**{name: value}), history)
    edited = history.train.items.replace("whale", "shark", regex=True)
    tl.Topics(4).fit(history.train.subset(slice(None), items=edited))
    assert len(fits) == 2 + len(changes)


def test_topic_matrix_has_the_models_order_and_never_reuses_a_fit_on_later_items(data, history):
    given = tl.Topics(4).fit(data)
    theta = topic_matrix(given, history)
    assert theta.dtype == np.float32
    np.testing.assert_array_equal(theta, tl.Topics(4).fit(history.train).transform(data).loc[history.items])
    assert not np.array_equal(theta, given.transform(data).loc[history.items])


def test_an_own_theta_is_used_as_it_is_and_missing_items_get_even_shares(history):
    own = pd.DataFrame([[0.1, 0.7], [1, 0], [0, 1]], index=[history.items[3], history.items[0], 9999])
    expected = np.full((len(history.items), 2), 0.5, np.float32)
    expected[[3, 0]] = own[:2]
    np.testing.assert_array_equal(topic_matrix(own, history), expected)


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        (pd.DataFrame(), "a row for each item"),
        (pd.DataFrame({"a": [1, 1]}, index=[2, 2]), "item 2 twice"),
        (pd.DataFrame({"item": ["x"], "a": [1]}), "'item' of topics is not numeric"),
        (pd.DataFrame({"a": [1, np.nan]}, index=[1, 2]), "item 2 has nan in column 'a'"),
        (pd.DataFrame({"a": [-1]}, index=[1]), "item 1 has -1"),
        (pd.DataFrame({"a": [1]}, index=["1"]), "type or padding"),
        (pd.DataFrame({"a": [1]}, index=["x"]), "indexed by item"),
        (150, "must be a Topics"),
        (tl.Topics(0), "n_topics must be"),
        (tl.Topics(2.5), "n_topics must be"),
        (tl.Topics(500), "500 topics need"),
        (tl.Topics(seed=-1), "seed must be"),
        (tl.Topics(n_iter=0), "n_iter must be"),
        (tl.Topics(n_words=0), "n_words must be"),
        (tl.Topics(language="German"), "Did you mean 'german'"),
        (tl.Topics(stop_words="english"), "must be a list of words"),
    ],
)
def test_bad_topics_are_named(history, topics, message):
    with pytest.raises(ValueError, match=message):
        topic_matrix(topics, history)


def test_misuse_is_named(data):
    with pytest.raises(ValueError, match="not fitted"):
        tl.Topics().top_words()
    with pytest.raises(ValueError, match="needs a Dataset"):
        tl.Topics().fit(data.items)
    topics = tl.Topics().fit(data)
    with pytest.raises(ValueError, match="no text"):
        topics.transform(data.items[["released"]])
    with pytest.raises(ValueError, match="list of strings"):
        topics.transform(pd.DataFrame({"keywords": ["whale"]}))
    with pytest.raises(tl.NotApplicable, match="needs text"):
        topics.fit(tl.Dataset(data.interactions))
    with pytest.raises(ValueError, match="not fitted"):
        topics.transform(data)
