"""The real template, on a made-up run."""

import json
import re

import pandas as pd
import pytest

import tarslib as tl
from tarslib.study.replication import write_report

CLAIM = {"source": "Alzogbi", "claim": "A beats B", "published": "yes", "ours": "+0.10", "interval": "0 to 1"}
TABLES = {
    "01": ["profiles"],
    "06": ["lead_rmse", "lead_window", "lead_baselines", "lead_readings"],
    "08": ["scores", "authors_penalties"],
    "09": ["walk"],
    "10": ["scores"],
    "11": ["ratios", "first_protocol", "second_protocol", "whole_catalogue"],
}
FIGURES = {
    "06": ["twins", "table2"],
    "08": ["per_fold"],
    "09": ["every_family"],
    "10": ["controls"],
    "11": ["second_protocol", "ablation"],
}


def write_run(folder, data="hep-th", status="done", protocol="paper"):
    for number, tables in TABLES.items():
        saved = folder / f"{number}_notebook"
        saved.mkdir()
        claims = [CLAIM | {"verdict": "holds"}] if number == "08" else []
        report = {"data": {data: "digest"}, "findings": [f"Found in {number}."], "claims": claims}
        (saved / "report.json").write_text(json.dumps(report))
        for name in tables:
            tl.save(pd.DataFrame({"model": [f"{number} {name}"], "mrr": [0.123456]}), saved / f"{name}.csv")
        for name in FIGURES.get(number, []):
            (saved / f"{name}.png").write_text(f"{number} {name}")
    ours = (tl.study.published_table() + 1).assign(fallbacks=0.0)
    tl.save(ours, folder / "06_notebook" / "table2.csv")
    (folder / "06_notebook" / "table2_marked.md").write_text("Marked.")
    entry = {"status": status, "parameters": {"protocol": protocol}}
    manifest = {"notebooks": [entry | {"name": f"{number}_notebook"} for number in TABLES]}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_page_holds_what_the_run_saved(tmp_path):
    write_run(tmp_path)
    write_report(tmp_path, tmp_path / "docs")
    page = re.sub(" +", " ", (tmp_path / "docs" / "replication.md").read_text(encoding="utf-8"))
    assert "| A beats B | yes | +0.10 | 0 to 1 | **holds** |" in page
    assert "| 08 scores | 0.1235 |" in page
    assert "1.8842 (0.8842)" in page
    assert "- Found in 09." in page
    assert "(figures/08_per_fold.png)" in page
    assert (tmp_path / "docs" / "figures" / "08_per_fold.png").read_text() == "08 per_fold"


@pytest.mark.parametrize(
    "fault", [{"data": "synthetic-library"}, {"status": "failed"}, {"protocol": "standard"}]
)
def test_only_a_finished_run_of_the_papers_protocols_makes_a_report(tmp_path, fault):
    write_run(tmp_path, **fault)
    with pytest.raises(ValueError, match="--preset paper"):
        write_report(tmp_path, tmp_path / "docs")
    assert not (tmp_path / "docs").exists()
