import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import tarslib as tl
from tests.logs import CUTOFF, day, log_of


def test_shares_on_a_case_worked_by_hand():
    train = log_of([("ann", "a", 0), ("ann", "b", 4), ("bo", "a", 2), ("bo", "c", 6)])
    test = log_of([("ann", "c", 3), ("ann", "a", 5), ("bo", "b", 6), ("cy", "d", 8), ("bo", "d", 9)])
    expected = {
        "test rows with a later training row": 2 / 5,
        "test rows with a later training row of the same user": 1 / 5,
        "test rows tied with a training row": 1 / 5,
        "test rows whose pair is in training": 1 / 4,
        "test rows of unseen users": 1 / 5,
        "test rows on unseen items": 1 / 4,
        "candidates that did not exist yet": 1 / 5 / 3,  # one of five rows comes before one of three items
        "verdict": "leak",
    }
    for found in (tl.audit(train.interactions, test.interactions), tl.audit(tl.Fold(train, test))):
        assert found.table().iloc[0].to_dict() == pytest.approx(expected)
        assert len(found.findings) == 2 and "25.0% of the test rows repeat" in found.warnings[0]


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


def test_the_timeline_draws_test_rows_after_and_below_the_training_rows():
    fold = tl.Fold(log_of([(1, n, n) for n in range(75)]), log_of([(1, n, n) for n in range(75, 101)]))
    fold.name = r"$\nonsense{$"
    [picture] = re.findall(r'base64,([^"]+)', tl.audit(fold)._repr_html_())
    pixels = imread(BytesIO(b64decode(picture)))[40:, :, :3] * 255  # below the legend
    train_y, train_x = np.nonzero((pixels.round() == [0, 114, 178]).all(axis=2))
    test_y, test_x = np.nonzero((pixels.round() == [213, 94, 0]).all(axis=2))
    assert train_x.max() < test_x.min() and train_y.max() <= test_y.min()
    assert np.ptp(train_x) / np.ptp(test_x) == pytest.approx(3, rel=0.05)


def test_the_audit_and_the_fold_agree_on_unseen_items():
    [fold] = tl.splits.cutoff(log_of([(1, "a", 0), (1, "b", 6), (1, "a", 7), (2, "a", 7)]), day(5))
    name = "test rows on unseen items"
    assert tl.audit(fold).table()[name].item() == fold.summary()[name] / len(fold.test) == 0.5


@pytest.mark.parametrize(("listed", "is_telltale"), [("", False), ("ab", True), ("abc", False)])
def test_an_item_table_that_gives_the_test_items_away_is_warned_of(listed, is_telltale):
    items = pd.DataFrame({"item": list(listed), "title": "x"})
    audit = tl.audit(tl.splits.cutoff(log_of([("ann", "a", 0), ("ann", "b", 9)], items), "2020-01-05"))
    assert any("Telltale" in warning for warning in audit.warnings) == is_telltale
