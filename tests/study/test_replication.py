import json

import pandas as pd
import pytest

from tarslib.study import replication

CLAIM = {"source": "Alzogbi", "claim": "A beats B", "published": "yes", "ours": "+0.1", "interval": "0 to 1"}


def write_run(folder, data="hep-th", status="done"):
    names = [f"{number}_notebook" for number in replication._NEEDED]
    for name in names:
        (folder / name).mkdir()
        claims = [CLAIM | {"verdict": "holds"}] * name.startswith("08")
        report = {"data": {data: "digest"}, "findings": [f"Found in {name}."], "claims": claims}
        (folder / name / "report.json").write_text(json.dumps(report))
    pd.DataFrame({"model": ["CF"], "mrr": [0.123456]}).to_csv(
        folder / "08_notebook" / "scores.csv", index=False
    )
    (folder / "08_notebook" / "curve.png").write_bytes(b"picture")
    manifest = {"notebooks": [{"name": name, "status": status} for name in names]}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_page_holds_what_the_run_saved(tmp_path, monkeypatch):
    write_run(tmp_path)
    parts = [
        'claims("Alzogbi")',
        'table("08", "scores")',
        'findings("09")',
        'figure("08", "curve", "A curve")',
    ]
    (tmp_path / "template").write_text("\n".join(f"{{{{ run.{part} }}}}" for part in parts))
    monkeypatch.setattr(replication, "_TEMPLATE", tmp_path / "template")
    replication.write_report(tmp_path, tmp_path / "docs")
    assert set((tmp_path / "docs" / "replication.md").read_text().splitlines()) >= {
        "| A beats B | yes | +0.1 | 0 to 1 | **holds** |",
        "| CF | 0.1235 |",
        "- Found in 09_notebook.",
        "![A curve](figures/08_curve.png)",
    }
    assert (tmp_path / "docs" / "figures" / "08_curve.png").read_bytes() == b"picture"


@pytest.mark.parametrize("fault", [{"data": "synthetic-library"}, {"status": "failed"}])
def test_only_a_finished_run_on_the_full_data_makes_a_report(tmp_path, fault):
    write_run(tmp_path, **fault)
    with pytest.raises(ValueError, match="--preset paper"):
        replication.write_report(tmp_path, tmp_path / "docs")
    assert not (tmp_path / "docs").exists()
