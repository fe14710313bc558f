from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.evaluation.timeline import Lane, timeline_svg
from tests.logs import CUTOFF, day, log_of


def test_shares_on_a_case_worked_by_hand():
    train = log_of([("ann", "a", 0), ("ann", "b", 4), ("bo", "a", 2), ("bo", "c", 6)])
    test = log_of([("ann", "c", 3), ("ann", "a", 5), ("bo", "b", 6), ("cy", "d", 8), ("bo", "d", 9)])
    expected = {
        "test rows with a later training row": 2 / 5,
        "test rows with a later training row of the same user": 1 / 5,
        "test rows tied with a training row": 1 / 5,
        "test rows whose pair is in training": 1 / 5,
        "test rows of unseen users": 1 / 5,
        "test rows on unseen items": 2 / 5,
        "candidates that did not exist yet": (2 + 1 + 1 + 1 + 1) / 5 / 4,
        "verdict": "leak",
    }
    for found in (tl.audit(train.interactions, test.interactions), tl.audit(tl.Fold(train, test))):
        assert found.table().iloc[0].to_dict() == pytest.approx(expected)
        assert len(found.findings) == 2 and "20.0% of the test rows repeat" in found.warnings[0]


@pytest.mark.parametrize(
    ("split", "verdict", "finding"),
    [
        (lambda data: tl.splits.cutoff(data, CUTOFF, min_train_interactions=15), "clean", ""),
        (lambda data: tl.splits.rolling(data, "2021-01-01", n_folds=2), "clean", ""),
        (
            lambda data: tl.splits.cutoff(data, CUTOFF, candidates="fold"),
            "hindsight",
            "training and test items",
        ),
        (lambda data: tl.splits.cutoff(data.keep_active_users(5), CUTOFF), "hindsight", "5 or more"),
        (lambda data: tl.splits.campos(data, cutoff=CUTOFF), "hindsight", "longest span"),
        (lambda data: tl.splits.time_ignorant(tl.splits.cutoff(data, CUTOFF)), "leak", "later training row"),
        (lambda data: tl.splits.cutoff(data, CUTOFF) + tl.splits.random(data), "leak", "later training row"),
        (tl.splits.leave_last_out, "leak", "later training row"),
    ],
)
def test_verdicts(data, split, verdict, finding):
    folds = split(data)
    found = tl.audit(folds)
    assert found.verdict == verdict
    assert finding in " ".join(found.findings) and bool(found.findings) == bool(finding)
    assert (found.table()["verdict"] == "leak").tolist() == [fold.leaks for fold in folds]
    assert all(warning.startswith("Telltale") for warning in found.warnings)  # this log uses every item
    assert verdict in repr(found) and "<img" in found._repr_html_()


def test_a_tie_alone_is_a_leak():
    assert tl.audit(log_of([(1, 1, 0), (1, 2, 3)]), log_of([(1, 3, 3)])).verdict == "leak"


def test_a_split_with_no_returning_user_can_be_audited():
    found = tl.audit(log_of([(1, 1, 0)]), log_of([(2, 1, 3)]))
    assert (found.verdict, found.table()["test rows of unseen users"].item()) == ("clean", 1)


def test_candidates_released_after_the_cutoff_are_counted(fold):
    expected = (fold.train.items["released"] > fold.now).mean()
    assert 0 < tl.audit(fold).table()["candidates that did not exist yet"].item() == pytest.approx(expected)


def test_a_window_that_outlives_the_items_is_warned_of():
    news = log_of([(user, story, story + user / 5) for user in range(10) for story in range(100)])
    assert "Long window" in tl.audit(tl.splits.cutoff(news, day(50))).warnings[0]
    assert not tl.audit(tl.splits.cutoff(news, day(50), day(53))).warnings


def test_misuse_is_named(data):
    with pytest.raises(ValueError, match=r"audit\(train, test\)"):
        tl.audit(data)
    with pytest.raises(ValueError, match="type or padding"):
        tl.audit(log_of([(1, 1, 0)]), log_of([("1", 1, 3)]))


def test_the_timeline_is_valid_svg_that_puts_test_rows_after_the_cutoff():
    lane = Lane("<a> & b", pd.Series(day(np.arange(75))), pd.Series(day(np.arange(75, 101))))
    picture = ElementTree.fromstring(timeline_svg([lane]))
    assert "<a> & b" in picture.itertext()
    train, test = (float(path.get("d")[1:].split()[0]) for path in picture if path.get("d", "").endswith("Z"))
    assert test - train == pytest.approx(0.75 * 520, abs=1)


@pytest.mark.parametrize("lists_unused_items", [False, True])
def test_a_catalogue_that_gives_the_test_items_away_is_warned_of(lists_unused_items):
    items = pd.DataFrame({"item": list("abc"), "title": "x"}) if lists_unused_items else None
    data = log_of([("ann", "a", 0), ("ann", "b", 9)], items)
    audit = tl.audit(tl.splits.cutoff(data, "2020-01-05"))
    assert audit.verdict == "clean"
    assert any("Telltale" in warning for warning in audit.warnings) != lists_unused_items
