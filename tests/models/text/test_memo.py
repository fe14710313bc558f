"""The memo of what was computed from item text."""

import pandas as pd
import pytest

from tarslib.models.text.memo import forget, memoised, text_key


@pytest.mark.parametrize(("n_items", "n_kept"), [(100, 48), (200_000, 3)])
def test_the_memo_is_bounded_and_keeps_fewer_large_results(n_items, n_kept):
    forget()
    for number in range(n_kept + 1):
        memoised(f"key {number}", lambda: "first", n_items)
    assert memoised("key 1", lambda: "again", n_items) == "first"
    assert memoised("key 0", lambda: "again", n_items) == "again"


def test_a_failure_is_not_remembered():
    with pytest.raises(ZeroDivisionError):
        memoised("fails once", lambda: 1 / 0)
    assert memoised("fails once", lambda: 1) == 1


def test_the_key_follows_the_text_and_not_how_it_is_stored():
    table = pd.DataFrame({"title": ["ab", "c", "d"]})
    assert text_key(table[1:]) == text_key(pd.DataFrame({"title": ["c", "d"]}, [8, 9], dtype=object))
    assert text_key(pd.concat([table[:1], table[1:]])) == text_key(table)
    others = [{"title": ["a", "bc", "d"]}, {"words": ["ab", "c", "d"]}, {"title": ["ab", "c", "e"]}]
    others += [{"keywords": [("a", "b")]}, {"keywords": [("a b",)]}, {"title": [""]}, {"title": []}]
    assert len({text_key(pd.DataFrame(columns)) for columns in [table, *others]}) == 8
