"""The declared dependencies, and tarslib as pip and conda install it."""

import ast
import shutil
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.batch.tiny import entries, printed, write_notebook
from tests.project.repository import NOTEBOOKS, ROOT, call, find_python

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
TOPICS_NOTEBOOK = "07"


def test_all_files_name_the_same_python_and_gensim():
    version = (ROOT / ".python-version").read_text("utf-8").strip()
    from_conda = yaml.safe_load((ROOT / "environment.yml").read_bytes())["dependencies"]
    assert PROJECT["requires-python"] == f">={version}"
    assert from_conda[:2] == [f"python={version}", *EXTRAS["topics"]]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_every_package_that_tarslib_imports_is_declared():
    requirements = PROJECT["dependencies"] + EXTRAS["dask"] + EXTRAS["topics"]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    imported = {
        name.split(".")[0] for path in ROOT.glob("tarslib/**/*.py") for name in imported_modules(path)
    }
    providers = packages_distributions()
    # The set-up fetches rattler for itself.
    for module in imported - sys.stdlib_module_names - {"tarslib", "rattler"}:
        assert declared & {canonicalize_name(name) for name in providers[module]}, module


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """A folder with the sdist, and with the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, cwd=ROOT)
    return folder


@pytest.mark.install
def test_the_sdist_and_the_wheel_carry_the_notebooks_and_the_data(dist):
    shipped = call("git", "ls-files", "notebooks", "data", cwd=ROOT).splitlines()
    assert len(shipped) > len(NOTEBOOKS)
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        assert set(shipped) <= {name.partition("/")[2] for name in sdist.getnames()}
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        assert {f"tarslib/_bundled/{name}" for name in shipped} <= set(wheel.namelist())


@pytest.fixture
def home(tmp_path):
    """A user's folder. It is removed at once, because each environment in it takes a gigabyte."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def run_notebooks(environment, *names, cwd, cache):
    """The manifest's entries, after a check that the kernel and tarslib were those of `environment`."""
    write_notebook(cwd / "where.ipynb", "", "import sys, tarslib\nprint(sys.executable, tarslib.__file__)")
    call(environment / "bin" / "tarslib", "run", *names, "where.ipynb", cwd=cwd, TARSLIB_CACHE=cache)
    assert printed(cwd / "results" / "where.ipynb").count(str(cwd)) == 2
    return entries(cwd / "results")[:-1]


@pytest.mark.install
@pytest.mark.parametrize("version", ["3.14", "3.15"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_plain_pip_installs_all_but_the_topic_models(source, version, dist, home):
    environment = home / "environment"
    call(find_python(version), "-m", "venv", environment, cwd=home)
    package = next(dist.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    call(environment / "bin" / "pip", "install", "--no-compile", package, cwd=home)

    first, topics = run_notebooks(environment, "01", TOPICS_NOTEBOOK, cwd=home, cache=home / "cache")
    assert first["status"] == "done"
    assert topics["status"] == "skipped"
    assert "python -m tarslib.install" in topics["reason"]

    # That command does the same from every kind of install, so one is enough to try it.
    if (source, version) == ("wheel", "3.15"):
        call(environment / "bin" / "python", "-m", "tarslib.install", cwd=home)
        shutil.rmtree(environment)
        [topics] = run_notebooks(home / "tarslib-env", TOPICS_NOTEBOOK, cwd=home, cache=home / "cache")
        assert topics["status"] == "done"


@pytest.mark.install
def test_the_conda_environment_runs_the_topic_models(home):
    micromamba = shutil.which("micromamba")
    if micromamba is None:
        pytest.skip("micromamba is not on PATH")
    call("git", "clone", ROOT, "clone", cwd=home)
    environment = home / "environment"
    create = ["create", "--yes", "--prefix", environment, "--file", "environment.yml"]
    call(micromamba, *create, cwd=home / "clone", MAMBA_ROOT_PREFIX=home / "mamba")
    [topics] = run_notebooks(environment, TOPICS_NOTEBOOK, cwd=home, cache=home / "cache")
    assert topics["status"] == "done"
