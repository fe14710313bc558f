"""Imports run one way, and every model and splitter shows how it is used."""

import ast
import doctest
from importlib.util import resolve_name

import pytest

import tarslib as tl
from tests.project.repository import ROOT

LAYERS = ["core", "data", "splits", "models", "evaluation", "plots", "study", "batch"]
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (tl.splits, tl.models)
    for name in package.__all__
    if callable(getattr(package, name))
}


def imported_layers(source, package):
    """Those of imports inside functions too. The package as a whole counts as all that it exports."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    parts = [[*name.split("."), ""][:2] for name in names]
    return {layer if layer in LAYERS else "study" for top, layer in parts if top == "tarslib"}


def test_every_way_of_importing_is_seen():
    source = (
        "import tarslib.plots\nfrom tarslib import data\ndef f():\n from ..batch import cli\nimport tarslib"
    )
    assert imported_layers(source, "tarslib.core") == {"plots", "data", "batch", "study"}


def test_every_sub_package_is_a_layer():
    assert {path.parent.name for path in ROOT.glob("tarslib/*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    for path in (ROOT / "tarslib" / layer).rglob("*.py"):
        package = ".".join(path.relative_to(ROOT).parent.parts)
        assert not imported_layers(path.read_text("utf-8"), package) & later, path


def test_every_model_and_splitter_has_an_example_of_its_own():
    # The examples themselves run as doctests. An inherited docstring does not count.
    examples = {
        name: doctest.DocTestParser().get_examples(each.__doc__ or "") for name, each in PUBLIC.items()
    }
    assert [name for name in PUBLIC if not examples[name]] == []
