import pytest

import tarslib as tl
from tarslib.plots import explorer


@pytest.fixture
def results(data):
    models = {r"$\broken{$": tl.models.Random(), "Popularity": tl.models.Popularity()}
    return tl.evaluate(models, tl.splits.rolling(data, "2021-01-01", 3, 2), ["rmse", "mrr"])


def test_dots_stand_at_the_tables_values_in_the_models_colour(results):
    ax = tl.plots.scores(results, ["mrr"]).axes[0]
    assert [line.get_xdata()[0] for line in ax.lines] == pytest.approx(results.table()["mrr"].tolist())
    assert ax.lines[1].get_color() == tl.plots.look("Popularity")["color"]


def test_lines_stand_at_each_folds_values(results):
    line = tl.plots.per_fold(results, ["mrr"]).axes[0].lines[1]
    assert line.get_ydata() == pytest.approx(results.per_fold().loc["Popularity", "mrr"].to_numpy())


def test_a_name_with_broken_tex_is_drawn_as_text(results):
    figures = [
        tl.plots.scores(results),
        tl.plots.differences(results.compare("Popularity")),
        tl.plots.by_metric(results.breakdown("seen"), "group"),
    ]
    assert all(explorer.png(figure).startswith(b"\x89PNG") for figure in figures)


def test_no_two_of_the_studys_models_look_alike():
    labels = {*tl.study.FIRST_PAPER, *tl.study.SECOND_PAPER, "Decay EASE", "Content Profile", "TimeRanker"}
    assert len({tuple(tl.plots.look(label).values()) for label in labels}) == len(labels)


def test_an_explorer_redraws_and_shows_errors(monkeypatch):
    import ipywidgets

    boxes, real = [], ipywidgets.VBox
    monkeypatch.setattr(explorer, "is_watched", lambda: True)
    monkeypatch.setattr(ipywidgets, "VBox", lambda children: boxes.append(children) or real(children))
    tl.plots.explore(lambda n: tl.plots.panels(n)[0], n=[0, 1, 2])
    [(slider, message, image)] = boxes
    first = bytes(image.value)
    slider.value = 2
    assert bytes(image.value) != first
    assert not message.value
    slider.value = 0
    assert "positive" in message.value
