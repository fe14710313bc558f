from pathlib import Path

import pandas as pd
import pytest


def test_a_sweep_gathers_its_runs_into_one_table(command):
    Path("sweep.yaml").write_text(
        "notebooks: [01]\npreset: paper\ngrid:\n  label: [007, fail]\n  seed: [1, 4]\n"
    )
    assert "run-3/01_first: failed" in command("sweep", "sweep.yaml", status=1)
    table = pd.read_csv("results/sweep.csv", dtype={"label": str})
    assert table[["label", "seed", "run", "status"]].to_numpy().tolist() == [
        ["007", 1, "run-1", "done"],
        ["007", 4, "run-2", "done"],
        ["fail", 1, "run-3", "failed"],
        ["fail", 4, "run-4", "failed"],
    ]
    assert table.loc[1, "table":].tolist() == ["main", "'=kNN", "rmse", 2.0, 0.25, 9.5]
    assert table["mean"].isna().tolist() == [False, False, True, True]
    assert 'href="run-4/index.html"' in Path("results/index.html").read_text("utf-8")
    assert "sweep's manifest" in command("run", "--repeat", "results", status=2)
    assert "seed: int = 4" in command("run", "--repeat", "results/run-2", "--list")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gird: {seed: [1]}", "Did you mean 'grid'?"),
        ("notebooks: [1]", "needs a `grid`"),
        ("grid: {seed: 1}", "list of values"),
        ("grid: {seed: []}", "list of values"),
        ("grid: [seed]", "must be a dict"),
        ("grid: {sead: [1]}", "Did you mean 'seed'?"),
        ("grid: {seed: [1, 2, x]}", "got 'x'"),
        ("grid: {seed: [1]}\nparameters: {seed: 2}", "seed under both"),
    ],
)
def test_a_bad_sweep_is_refused_before_its_first_run(command, content, message):
    Path("sweep.yaml").write_text(content)
    assert message in command("sweep", "sweep.yaml", status=2)
    assert not Path("results").exists()
