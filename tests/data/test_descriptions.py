"""Items' descriptions, from an item table or from the log."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tests.data.files import frame, load


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("item,title\n001,One\n2,Two", "log.csv and items.csv write their item ids differently"),
        ("item,title\n1.0,One", "type or padding"),
        ("item,title\ntt1,One", "No item of log.csv"),
        ("item,title\n1,One\n1,Uno", "items.csv, row 3, column 'item': '1' is described differently"),
        ("item,title\n1,One\n,Two", "items.csv, row 3, column 'item': an empty cell"),
        ("item,title\n", "items.csv has no rows"),
        ("key,title\n1,One", "items.csv has no item column"),
        ("item,year\n1,soon", "items.csv, row 2, column 'year': 'soon'.*'released': None"),
    ],
)
def test_a_bad_item_table_is_named(tmp_path, items, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, items=items)


@pytest.mark.parametrize(
    "cell", ["a b|c", "a b; c", "a b, c,", "['a b', 'c']", ["a b", "c"], np.array(["a b", "c"])]
)
def test_labels_become_tuples(cell):
    items = pd.DataFrame({"item": [1, 2], "genres": [cell, None], "abstract": np.nan, "title": [1984, 2001]})
    assert tl.Dataset(frame(), items).items.to_dict("list") == {
        "title": ["1984", "2001"],
        "text": ["", ""],
        "categories": [("a b", "c"), ()],
    }


def test_an_item_table_that_describes_nothing_says_so(tmp_path):
    with pytest.warns(UserWarning, match=r"items.csv: none of .*'Titel'"):
        assert load(tmp_path, items="id,doi,Titel\n1,10.1/x,Eins").items.index.tolist() == [1, 2, 3]


def test_words_may_be_lists_or_counts():
    items = pd.DataFrame({"item": [1, 2], "words": [["gene", "cell"], {"gene": 2, "cell": 1}]})
    assert tl.Dataset(frame(), items).items["words"].tolist() == ["gene cell", "gene gene cell"]


def test_a_frame_of_unknown_descriptions_is_not_dropped_silently():
    with pytest.warns(UserWarning, match="headline"):
        tl.Dataset(frame(), pd.DataFrame({"item": [1, 2], "headline": "News"}))


def test_only_words_are_repeated_by_their_counts():
    items = pd.DataFrame({"item": [1, 2], "text": [{"views": 3}, ""], "words": [{"gene": np.int64(2)}, ""]})
    assert tl.Dataset(frame(), items).items.loc[1].tolist() == ["{'views': 3}", "gene gene"]
    with pytest.raises(ValueError, match="whole counts"):
        tl.Dataset(frame(), items.assign(words=[{"gene": 0.5}, ""]))


@pytest.mark.parametrize(
    "cell",
    [
        "[{'id': 1, 'name': 'Film noir'}, {'id': 2, 'name': 'War'}]",
        '[{"id": 1, "name": "Film noir", "adult": false}, {"id": 2, "name": "War"}]',
        [{"id": 1, "name": "Film noir"}, {"id": 2, "name": "War"}],
        [["Film noir"], ["Film noir", "War"]],
        "[['Film noir', 'War']]",
        "['Film noir' 'War']",
        "[Film noir, War]",
        '{"Film noir",War}',
        'c("Film noir", "War")',
        '{"/m/01": "Film noir", "/m/02": "War"}',
        {"Film noir": 12, "Comedy": None, "War": 1},
    ],
)
def test_labels_in_nested_lists(cell):
    items = pd.DataFrame({"item": [1, 2, 3], "genres": [cell, "[]", "\\N"]})
    assert tl.Dataset(frame(), items).items["categories"].tolist() == [("Film noir", "War"), (), ()]


@pytest.mark.parametrize("cell", ["[{'id': 1, 'name': 'Fil", "[{'id': 1, 'code': 'x'}]"])
def test_a_list_without_clear_labels_is_refused(cell):
    with pytest.raises(ValueError, match=r"row 1, column 'genres'.*'categories': None"):
        tl.Dataset(frame(), pd.DataFrame({"item": [1, 2], "genres": ["War", cell]}))


def test_reviews_never_describe_items_even_with_one_row_each():
    log = frame(title=["Great", "Poor"], text=["Loved it", "Broke"], product_title=["Kettle", "Lamp"])
    assert tl.Dataset(log).items["title"].tolist() == ["Kettle", "Lamp"]
    assert "text" not in tl.Dataset(log).items
    assert not tl.Dataset(log.drop(columns="product_title")).has_text
    assert tl.Dataset(log, columns={"text": "text"}).items["text"].tolist() == ["Loved it", "Broke"]


def test_a_column_that_changes_with_each_row_is_refused_as_a_description():
    with pytest.raises(ValueError, match=r"column 'title'.*'title': None"):
        tl.Dataset(frame(item=[1, 1], title=["Great", "Poor"]))


def test_no_later_row_changes_an_earlier_items_description(tmp_path):
    header = "user,item,time,title,genres\n"
    early = 'a,1,2020-01-01,Heat (1995),"Crime, Drama"\nb,1,2020-01-02,Heat (1995),\nb,2,2020-01-02,,\n'
    later = "c,1,2021-01-01,Renamed,\nc,2,2021-01-01,Late,War\nc,3,2021-01-01,No year,A|B\n"
    expected = load(tmp_path, header + early).items
    assert expected.loc[1, ["title", "categories"]].tolist() == ["Heat (1995)", ("Crime", "Drama")]
    pd.testing.assert_frame_equal(load(tmp_path, header + later + early).items.loc[[1, 2]], expected)
