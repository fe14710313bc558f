import matplotlib.pyplot as plt
import numpy as np
import pytest

import tarslib as tl
from tarslib.plots import explorer
from tests.evaluation.toys import with_errors

PER_USER = ["rmse", "mae", "user_rmse", "ndcg@10", "novelty@5"]
METRICS = [*PER_USER, "coverage@5"]


@pytest.fixture
def results(data):
    models = {r"$\broken{$": tl.models.Random(), "Popularity": tl.models.Popularity()}
    yield tl.evaluate(models, tl.splits.rolling(data, "2021-01-01", 3, 2), METRICS)
    plt.close("all")


def markers(ax):
    return [line for line in ax.lines if line.get_marker() != "None"]


def drawn_intervals(ax, axis):
    return np.array([segment[:, axis] for bars in ax.collections for segment in bars.get_segments()])


def test_scores_shows_the_table_and_its_intervals(results):
    figure = tl.plots.scores(results, alpha=0.2)
    intervals = results.intervals(alpha=0.2).set_index("metric")
    for ax, metric in zip(figure.axes, METRICS, strict=True):
        assert [dot.get_xdata()[0] for dot in markers(ax)] == pytest.approx(results.table()[metric].tolist())
        assert markers(ax)[1].get_color() == tl.plots.look("Popularity")["color"]
        if metric in PER_USER:
            np.testing.assert_allclose(drawn_intervals(ax, 0), intervals.loc[metric, ["low", "high"]])
    assert figure.get_suptitle() == "80% intervals over users."
    assert len(markers(tl.plots.scores(results, ["coverage@5"]).axes[0])) == 2


def test_per_fold_shows_each_folds_values(results):
    figure = tl.plots.per_fold(results, alpha=0.01)
    intervals = results.fold_intervals(alpha=0.01).set_index("metric")
    for ax, metric in zip(figure.axes, METRICS, strict=True):
        drawn = np.concatenate([line.get_ydata() for line in ax.lines])
        np.testing.assert_allclose(drawn, results.per_fold()[metric])
        if metric in PER_USER:
            np.testing.assert_allclose(drawn_intervals(ax, 1), intervals.loc[metric, ["low", "high"]])
    assert figure.get_suptitle() == "99% intervals over users."


def test_differences_shows_the_differences_of_the_table(results):
    comparison = results.compare("Popularity", alpha=0.1)
    figure = tl.plots.differences(comparison)
    for ax, row in zip(figure.axes, comparison.itertuples(), strict=True):
        model, baseline = results.table()[row.metric]
        assert markers(ax)[0].get_xdata()[0] == pytest.approx(model - baseline)
        np.testing.assert_allclose(drawn_intervals(ax, 0), [[row.low, row.high]])
    assert figure.get_suptitle().startswith("90% intervals")


def test_rankings_show_each_table_with_the_highest_on_top(results):
    table = results.select(metrics=results.metrics[0]).intervals()
    upside_down = table.assign(mean=10 - table["mean"])
    figure = tl.plots.rankings({"one": table, "other": upside_down})
    for ax, shown in zip(figure.axes, (table, upside_down), strict=True):
        best_first = shown.sort_values("mean", ascending=False)
        names = best_first["model"].map(tl.plots.label).tolist()
        assert [name.get_text() for name in ax.get_yticklabels()] == names
        assert [line.get_xdata()[0] for line in ax.lines] == best_first["mean"].tolist()
        assert ax.yaxis_inverted()


def test_by_metric_shows_a_breakdown(results):
    table = results.breakdown("activity", 2)
    for ax, metric in zip(tl.plots.by_metric(table, "group").axes, PER_USER, strict=True):
        for line, model in zip(ax.lines, results.models, strict=True):
            rows = table[(table["metric"] == metric) & (table["model"] == model)]
            np.testing.assert_allclose(line.get_ydata(), rows["mean"])


def test_a_markers_fill_follows_the_verdict():
    errors = {"old": [2] * 9, "clear": [1] * 9, "nearly": [1] * 6 + [2] * 3, "same": [2] * 9}
    figure = tl.plots.differences(with_errors(errors, "mae").compare("old"))
    clear, nearly, same = markers(figure.axes[0])
    assert (clear.get_fillstyle(), clear.get_markerfacecolor()) == ("full", clear.get_color())
    assert nearly.get_fillstyle() == "left"
    assert same.get_markerfacecolor() == "white"
    assert "only before the correction" in figure.get_suptitle()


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
