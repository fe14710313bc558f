import json
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import nbformat
import psutil
import pytest

from tarslib.batch.refresh import refresh
from tests.batch.tiny import entries, printed, write_notebook

AWKWARD = '<script>é</script> $x$ {seed} \\"; open("escaped", "w") #\nnext line'


def test_a_run_leaves_copies_pages_and_a_manifest_and_values_stay_text(command):
    out = Path("my {results}")
    assert "[2/2]" in command("run", "-p", "label", AWKWARD, "-p", "seed", "007", "--out", out, "--jobs", 2)
    assert printed(out / "01_first.ipynb") == AWKWARD + "\n"
    assert printed(out / "02_second.ipynb") == "7\n"
    assert not Path("escaped").exists()
    assert entries(out)[1]["parameters"] == {"seed": 7, "text_cutoff": ""}
    assert json.loads((out / "manifest.json").read_text())["packages"]["numpy"] == version("numpy")
    index, page = ((out / name).read_text("utf-8") for name in ("index.html", "01_first.html"))
    assert index.index("We saw &lt;script&gt;é") < index.index('href="01_first/scores.csv"')
    assert "<script" not in index + page
    assert "<math" in page
    assert '<a href="02_second.html">the next</a>, docs.' in page


def test_the_kernel_is_this_python_and_figures_and_own_modules_work(command, tmp_path, monkeypatch):
    other = tmp_path / "jupyter" / "kernels" / "python3"
    other.mkdir(parents=True)
    (other / "kernel.json").write_text('{"argv": ["absent"], "display_name": "other", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("MPLBACKEND", "agg")
    code = "import sys, helper, matplotlib.pyplot as plt\nprint(sys.executable, helper.x)\nplt.plot([1]);"
    write_notebook("{mine}/own.ipynb", "", code)
    Path("{mine}/helper.py").write_text("x = 3")
    command("run", "{mine}")
    assert entries()[0]["path"] == "{mine}/own.ipynb"
    assert printed("results/own.ipynb").endswith(f"{sys.executable} 3\n")
    assert 'src="data:image/png;base64,' in Path("results/own.html").read_text("utf-8")


def test_failures_are_named_and_the_other_notebooks_still_run(command):
    write_notebook("dies.ipynb", "", "print('so far')", "import os\nos._exit(1)")
    error = command("run", "dies.ipynb", "1", "2", "-p", "label", "fail", status=1)
    assert "s)\n    AssertionError: It broke.\n    This happened in cell [4], which begins: assert" in error
    assert "01_first: failed" in error
    assert entries()[0]["reason"].startswith("The kernel died")
    assert entries()[0]["reason"].endswith("cell [2], which begins: import os")
    assert [entry["status"] for entry in entries()] == ["failed", "failed", "done"]
    assert printed("results/dies.ipynb") == "so far\n"
    assert Path("results/01_first/scores.csv").exists()
    assert "Failed:</b> AssertionError: It broke." in Path("results/index.html").read_text("utf-8")


def test_renamed_copies_and_plain_notebooks_each_keep_their_own_files(command, shipped):
    Path("variant.ipynb").write_text((shipped / "01_first.ipynb").read_text().replace("plain", "other"))
    write_notebook("own.ipynb", 'output_dir = ""', "open(output_dir + '/scores.csv', 'w').close()")
    command("run", "1", "variant.ipynb", "own.ipynb")
    assert [entry["findings"] for entry in entries()] == [["We saw plain."], ["We saw other."], []]
    assert {path.parent.name for path in Path("results").glob("*/scores.csv")} == {
        "01_first",
        "own",
        "variant",
    }


def test_an_interrupted_run_stops_its_kernel_and_keeps_what_finished():
    write_notebook("a.ipynb", "", "print(1)")
    write_notebook("b.ipynb", "", "import os, time\nopen(f'{os.getpid()}.pid', 'w')\ntime.sleep(300)")
    write_notebook("c.ipynb", "", "open('reached', 'w')")
    with subprocess.Popen([sys.executable, "-m", "tarslib", "run", "."], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (list(Path().glob("*.pid")) and entries()[0]["seconds"]):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert b"Interrupted" in process.communicate(timeout=100)[1]
    assert process.returncode == 130
    assert not psutil.pid_exists(int(next(Path().glob("*.pid")).stem))
    assert [entry["status"] for entry in entries()] == ["done", "not run", "not run"]
    assert not Path("reached").exists()


def test_refreshed_outputs_carry_no_timings_and_a_failure_changes_nothing(shipped):
    path = shipped / "02_second.ipynb"
    assert refresh(path) is None
    notebook = nbformat.read(path, as_version=4)
    assert printed(path) == "0\n"
    assert [cell.metadata for cell in notebook.cells] == [{"tags": ["parameters"]}, {}]
    assert set(notebook.metadata) == {"kernelspec", "language_info"}
    write_notebook(path, "", "1 / 0")
    before = path.read_bytes()
    assert "ZeroDivisionError" in refresh(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", ["[1]", '{"skipped": 12, "data": "mine"}', "not JSON"])
def test_a_notebooks_own_report_json_is_left_alone(command, content):
    code = "for each in (Path(output_dir), Path(output_dir, 'part')):\n each.mkdir(exist_ok=True)\n"
    code += f" (each / 'report.json').write_text({content!r})"
    write_notebook("own.ipynb", 'output_dir = ""', "from pathlib import Path", code)
    command("run", "own.ipynb")
    assert (entries()[0]["status"], entries()[0]["data"]) == ("done", {})
    assert [path.read_text() for path in Path("results/own").rglob("report.json")] == [content] * 2


def test_an_executed_copy_runs_on_the_recorded_values_and_inputs_stay_put(command):
    command("run", "-p", "seed", 7)
    Path("again.ipynb").write_bytes(Path("results/02_second.ipynb").read_bytes())
    assert "belongs to the last run" in command("run", "-p", "label", "results/01_first/scores.csv", status=2)
    command("run", "again.ipynb")
    assert (printed("results/again.ipynb"), entries()[0]["parameters"]["seed"]) == ("0\n", 0)


@pytest.mark.parametrize("label", ["skip", "exit"])
def test_a_notebook_that_stops_with_a_reason_is_skipped_and_shows_no_error(command, label):
    assert "The log has no ratings." in command("run", "1", "-p", "label", label)
    assert (entries()[0]["status"], entries()[0]["reason"]) == ("skipped", "The log has no ratings.")
    page = Path("results/01_first.html").read_text("utf-8")
    assert "Skipped:</b> The log has no ratings." in page
    assert "output_error" not in page
    assert "It broke" not in page
    assert '"output_type": "error"' not in Path("results/01_first.ipynb").read_text("utf-8")


def test_an_error_that_a_cell_is_tagged_to_raise_is_no_failure(command):
    write_notebook("own.ipynb", "", "1 / 0", "print('went on')")
    notebook = nbformat.read("own.ipynb", as_version=4)
    notebook.cells[1].metadata["tags"] = ["raises-exception"]
    nbformat.write(notebook, "own.ipynb")
    command("run", "own.ipynb")
    assert printed("results/own.ipynb") == "went on\n"
    assert "output_error" in Path("results/own.html").read_text("utf-8")
