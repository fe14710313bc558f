"""The checks of notebooks 13 and 14 take right answers in other forms, and turn down likely mistakes."""

import matplotlib as mpl
import nbformat
import pytest

from tests.awkward_logs import write_log
from tests.project.repository import ROOT

pytestmark = pytest.mark.notebooks

MEALS = (
    "pd.DataFrame({{'time': pd.date_range('2021-01-01', periods={days})}})"
    ".assign(user=lambda log: log.index % 9, "
    "item=lambda log: np.where(log['time'].dt.month < 7, {first!r}, {second!r}))"
)
# For each answer's name: a right answer that differs from the solution, and then wrong ones.
ANSWERS = {
    "path_to_drama": ["('Comedy', 'Part 3', 'Part 2')", "['Part 2']", "['Part 2', 'Part 3']", "'Drama'"],
    "memory_for_a_tenth": ["'2.4'", "8", "8 / np.log(10)", "0.75"],
    "returning_only": [
        "tl.splits.next_event(toy_log, '2024-01-10', min_train_interactions=2)[0]",
        "toy_events",
        "tl.splits.cutoff(toy_log, '2024-01-10')",
    ],
    "cheating_lists": [
        "tl.Lists(toy[toy['day'] >= 10].assign(score=5))",
        "toy.loc[toy['day'] >= 10, ['user', 'item']].assign(score=1)[:2]",
        "toy",
    ],
    "tying_half_life": ["'31 days'", "30", "1 / 31", "'long'"],
    "seasonal_log": [
        f"tl.Dataset({MEALS.format(days=900, first='soup', second='salad')})",
        MEALS.format(days=365, first="soup", second="salad"),
        MEALS.format(days=900, first="salad", second="soup"),
        MEALS.format(days=900, first="soup", second="salad") + ".assign(user='ann')",
    ],
    "old_model": [
        "tl.Stale(tl.models.BuyAgain('9 days'), pd.Timedelta(weeks=5))",
        "tl.Stale(tl.models.BuyAgain(), '30 days')",
        "tl.models.BuyAgain('35 days')",
    ],
}


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    """For each answer's name: the code of its check, and the variables of its notebook on a small log."""
    log, _ = write_log("bare", tmp_path_factory.mktemp("log"))
    found = {}
    for name in ("13_next_event", "14_repeats_and_retraining"):
        variables = {}
        cells = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4).cells
        with mpl.rc_context(), pytest.MonkeyPatch.context() as patch:
            patch.setenv("TARSLIB_CACHE", "off")
            for cell in (cell for cell in cells if cell.cell_type == "code"):
                exec(cell.source, variables)
                variables.update(ratings_data=str(log), baskets_data=str(log))
                if "tl.study.check(" in cell.source:
                    [answer] = [answer for answer in ANSWERS if answer in cell.source]
                    found[answer] = (cell.source, variables)
    return found


@pytest.mark.parametrize("name", ANSWERS)
def test_a_check_tells_right_from_wrong(name, checks, capsys):
    check, variables = checks[name]
    right, *mistakes = ANSWERS[name]
    exec(f"{name} = {right}\n{check}", variables)
    assert capsys.readouterr().out == "Correct.\n"
    for mistake in mistakes:
        with pytest.raises(AssertionError, match=r"Not quite\. \w"):
            exec(f"{name} = {mistake}\n{check}", variables)
