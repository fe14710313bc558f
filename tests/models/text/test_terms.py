"""The paper's preprocessing."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models.text.terms import as_language, choose_vocabulary, count_terms, read_tokens


def counted(columns, language="english", stop_words=None, n_training=None, **options):
    items = pd.DataFrame(columns)
    found = read_tokens(items, as_language(language, stop_words))
    vocabulary = choose_vocabulary(found, np.arange(n_training or len(items)), **options)
    return pd.DataFrame(count_terms(found, slice(None), vocabulary).toarray(), columns=vocabulary.index)


def terms(text, language=None, **options):
    return counted({"text": [text]}, language, **options).iloc[0].to_dict()


def test_title_and_text_are_stemmed_together_without_stop_words_numbers_or_short_words():
    table = counted({"title": ["The Rotating Systems"], "text": ["A system doesn't rotate in 2001, ok?"]})
    assert table.iloc[0].to_dict() == {"rotat": 2, "system": 2}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"K\"ahler K\"{a}hler K{\"a}hler K{\"{a}}hler", {"kahler": 4}),
        (r"Poincar\'e \v{C}ech na\"{\i}ve", {"poincare": 1, "cech": 1, "naive": 1}),
        (r"$AdS_5\times S^5$ {\it duality} $\frac{\alpha}{\beta}$", {"ads": 1, "duality": 1}),
        (r"\emph{super\-gravity} Yang--Mills", {"supergravity": 1, "yang": 1, "mills": 1}),
        ("$5 for bread, $10 for cheese", {"for": 2, "bread": 1, "cheese": 1}),
        (
            "Café " + unicodedata.normalize("NFD", "café") + " ﬁeld soft\u00adware",
            {"café": 2, "field": 1, "software": 1},
        ),
        ("Квантовая ФИЗИКА\u00a0", {"квантовая": 1, "физика": 1}),
        ("हिन्दी किताब, घर।", {"हिन्दी": 1, "किताब": 1, "घर": 1}),
        ("தமிழ் மொழி", {"தமிழ்": 1, "மொழி": 1}),
        ("量子力学。量子computer 光", {"量子": 2, "子力": 1, "力学": 1, "computer": 1, "光": 1}),
        ("データ 양자", {"デー": 1, "ータ": 1, "양자": 1}),
    ],
)
def test_words_survive_markup_and_any_script(text, expected):
    assert terms(text) == expected


def test_the_language_sets_the_stemmer_and_stop_words_and_a_list_replaces_them():
    assert terms("Die Häuser und das Haus", "german") == {"haus": 2}
    assert terms("Die Häuser und das Haus", "german", stop_words=["HAUS", "die"]) == {
        "haus": 1,
        "und": 1,
        "das": 1,
    }
    assert terms("l'école et les écoles", "french") == {"écol": 2}
    assert terms("量子", "chinese") == {"量子": 1}


def test_a_stem_needs_three_documents_and_at_most_nine_tenths():
    holders = {"twice": 2, "thrice": 3, "usual": 90, "ubiquitous": 91}
    texts = [" ".join(["filler", *(word for word, n in holders.items() if i < n)]) for i in range(100)]
    assert list(counted({"text": texts}, None)) == ["thrice", "usual"]
    assert list(counted({"text": texts}, None, n_words=1)) == ["usual"]


def test_keywords_and_ready_words_are_kept_as_they_are():
    columns = {
        "title": ["Planets"] * 50 + [""] * 50,
        "words": ["running running the x2"] + [""] * 99,
        "keywords": [("AI", "Black Holes", "planet")] + [("AI",)] * 99,
    }
    expected = {"ai": 1, "black holes": 1, "planet": 2, "running": 2, "the": 1, "x2": 1}
    assert counted(columns, n_words=1).iloc[0].to_dict() == expected


def test_only_training_items_give_terms():
    table = counted({"title": ["comet", "comet quasar"], "keywords": [(), ("new",)]}, n_training=1)
    assert table.to_dict("list") == {"comet": [1, 1]}


def test_a_catalogue_of_several_blocks_is_counted_as_one():
    titles = ["comets"] * 35_000 + ["whale", "comet whales"] * 5_000
    table = counted({"title": titles})
    assert table["comet"].tolist() == [int("comet" in title) for title in titles]
    assert table["whale"].tolist() == [int("whale" in title) for title in titles]


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"other": [1, 2]}, "needs text"),
        ({"title": ["", "of the 12"]}, "needs text"),
        ({"title": ["comet"] * 20}, "too thin"),
    ],
)
def test_useless_text_is_refused_with_the_reason(columns, reason):
    with pytest.raises(tl.NotApplicable, match=reason):
        counted(columns)
