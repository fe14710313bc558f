import pandas as pd
import pytest

import tarslib as tl
from tests.evaluation.toys import Constant, oracle, with_errors
from tests.logs import CUTOFF

ODD = "=<b>5% & $x_1$|\\"


@pytest.fixture
def results(data):
    data.name = "<i>my_log"
    [fold] = tl.splits.cutoff(data.keep_active_users(2), CUTOFF, candidates="test", min_train_interactions=18)
    models = {
        "flat": Constant(2.5),
        "best": oracle(fold),
        ODD: Constant(2.5),
        "new": tl.models.Random(0, True),
    }
    return tl.evaluate(models, fold, ["rmse", "ndcg@10"])


def test_the_best_and_the_different_are_marked(results):
    table = results.marked(["flat", "best"])
    assert table.best["rmse"].tolist() == [True, False, True, False]
    assert table.best["ndcg@10"].tolist() == [False, True, False, False]
    assert table.marks["rmse"].tolist() == ["‡", "†", "‡", ""]
    assert table.marks["ndcg@10"].tolist()[:3] == ["‡", "†", "‡"]
    assert (results.marked().marks == "").all(axis=None)


def test_five_baselines_have_the_papers_marks_and_later_ones_numbers(fold):
    results = tl.evaluate(
        {str(level): Constant(level) for level in range(7)} | {"best": oracle(fold)}, fold, "mrr"
    )
    assert results.marked(list("01234")).marks.at["best", "mrr"] == "†‡§Δ◇"
    assert results.marked(results.models).marks.at["best", "mrr"] == "†‡§Δ◇(6)(7)"


def test_wilcoxons_marks_are_uncorrected():
    results = with_errors({"old": [2] * 8, "new": [1] * 8, "same": [2] * 8}, "mae")
    assert results.marked("old").marks["mae"].tolist() == ["", "", ""]
    table = results.marked("old", test="wilcoxon")
    assert table.marks["mae"].tolist() == ["", "†", ""]
    assert "p < 0.01; Wilcoxon's test over users, uncorrected" in table.caption
    with pytest.raises(ValueError, match="Did you mean 'wilcoxon'"):
        results.marked("old", test="Wilcoxon")


def test_every_export_carries_the_whole_caption(results, tmp_path):
    [fold], table = results.folds, results.marked("flat")
    share = len(fold.left_out) / (len(fold.left_out) + len(fold.test))
    facts = [
        "2 or more interactions",
        "from 18 training",
        "items in any test row",
        "ratings from 3",
        "sign-flip test",
    ]
    assert share > 0
    for suffix in ("tex", "md", "csv"):
        text = table.save(tmp_path / "new" / f"table.{suffix}").read_text(encoding="utf-8")
        assert all(fact in text for fact in [*facts, f"Left out: {100 * share:.1f}"])
    with pytest.raises(ValueError, match="kind of file"):
        table.save(tmp_path / "table.doc")


def test_users_text_stays_text(results, tmp_path):
    table = results.marked("flat")
    latex = table.to_latex()
    assert r"=\textless{}b\textgreater{}5\% \& \$x\_1\$\textbar{}\textbackslash{} & \textbf{" in latex
    assert r"my\_log" in latex and r"\textbf{1.0000} \ensuremath{\dagger}" in latex and latex.isascii()
    assert r"=&lt;b&gt;5% &amp; \$x\_1\$\|\\" in table.to_markdown()
    for html in (table._repr_html_(), results._repr_html_()):
        assert "=&lt;b&gt;5%" in html and "<i>" not in html
    saved = pd.read_csv(table.save(tmp_path / "table.csv"))
    assert saved["model"][2] == "'" + ODD
    assert saved["ndcg@10"].tolist() == pytest.approx(results.table()["ndcg@10"].tolist())
    assert saved["ndcg@10 marks"][1] == "† best"


def test_latex_spells_out_what_pdflatex_would_refuse_or_join(fold):
    latex = tl.evaluate({"λ≥2 Ω a--b": Constant()}, fold).marked().to_latex()
    assert r"\ensuremath{\lambda}\ensuremath{\geq}2 \ensuremath{\Omega} a-{}-b &" in latex
    assert latex.count("{") == latex.count("}")
