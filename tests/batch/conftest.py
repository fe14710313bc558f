import pytest

from tarslib.batch.cli import main
from tarslib.data import bundled
from tests.batch.tiny import REPORTER, write_notebook


@pytest.fixture(autouse=True)
def shipped(tmp_path, monkeypatch):
    """Two tiny notebooks in place of the real ones, and an empty working directory."""
    folder = tmp_path / "package" / "_bundled" / "notebooks"
    write_notebook(folder / "01_first.ipynb", *REPORTER)
    write_notebook(
        folder / "02_second.ipynb", 'seed: int = 0\ntext_cutoff: str = ""  # a date', "print(seed)"
    )
    (folder / "parameters").mkdir()
    (folder / "parameters" / "paper.yaml").write_text("label: 0104257\nseed: 5\ntext_cutoff: 2001-06-15\n")
    (folder / "parameters" / "tuned.json").write_text("{}")
    monkeypatch.setattr(bundled, "_PACKAGE", tmp_path / "package")
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    return folder


@pytest.fixture
def command(capfd):
    """Runs the command, checks its exit status, and returns what it wrote to that status's stream."""

    def call(*arguments, status=0):
        actual = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert actual == status, out + err
        return err if status else out

    return call
