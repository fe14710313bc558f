"""Finding notebooks, and reading what they declare."""

import ast
import contextlib
import hashlib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from tarslib.batch.values import plain_kind
from tarslib.core.checks import check_choice
from tarslib.data.bundled import bundled_folder


class Parameter(NamedTuple):
    """One line of a parameters cell."""

    kind: str
    default: Any
    comment: str


class Notebook:
    """A notebook's file, title and parameters, and a digest of its code."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        try:
            cells = json.loads(path.read_bytes())["cells"]
            code, prose = (
                [cell for cell in cells if cell["cell_type"] == kind] for kind in ("code", "markdown")
            )
        except ValueError, KeyError, TypeError:
            raise ValueError(f"{path} is not a Jupyter notebook.") from None
        heading = re.search(r"^# +(.+)", _text(prose), re.MULTILINE)
        self.title = heading[1] if heading else self.name
        self.digest = hashlib.sha256(_text(code).encode()).hexdigest()[:16]
        tags = [cell["metadata"].get("tags", []) for cell in code]
        tagged = [cell for cell, own in zip(code, tags, strict=True) if "parameters" in own]
        self.is_executed_copy = any("injected-parameters" in own for own in tags)
        try:
            self.parameters = _declared(_text(tagged[:1]))
        except SyntaxError as error:
            raise ValueError(f"The parameters cell of {path} is not plain Python: {error.msg}.") from None

    @property
    def is_bundled(self) -> bool:
        """Whether this is the file that ships with tarslib, and no copy of it."""
        return self.path.resolve().parent == bundled_folder("notebooks").resolve()


def bundled_notebooks() -> list[Path]:
    """The notebooks that ship with tarslib, in order."""
    return sorted(bundled_folder("notebooks").glob("*.ipynb"))


def find_notebooks(names: list[str]) -> list[Notebook]:
    """Notebooks by number, name, file or folder. With no name, all of tarslib's."""
    # In a folder made by `tarslib init`, a number means the user's own copy.
    ours = {path.stem: Path(path.name) if Path(path.name).is_file() else path for path in bundled_notebooks()}
    paths = [path for name in names for path in _find(name, ours)] if names else ours.values()
    return [Notebook(path) for path in {path.resolve(): path for path in paths}.values()]


def find_preset(name: str) -> Path:
    """A YAML file by path, or by name in the user's `parameters` folder or tarslib's."""
    if name.endswith((".yaml", ".yml")):
        return Path(name).expanduser()
    folders = (bundled_folder("notebooks"), Path())
    presets = {path.stem: path for folder in folders for path in sorted(folder.glob("parameters/*.yaml"))}
    check_choice("preset", name, presets)
    return presets[name]


def _find(name: str, ours: dict[str, Path]) -> list[Path]:
    stem = name.removesuffix(".ipynb")
    path = Path(name).expanduser()
    if path.is_file():
        return [path]
    for full, own in ours.items():
        number, _, words = full.partition("_")
        if stem in (full, words, number, number.lstrip("0")):
            return [own]
    if inside := sorted(path.glob("*.ipynb")):
        return inside
    if path.is_dir() or len(path.parts) > 1:
        raise FileNotFoundError(f"There is no notebook at {name}.")
    check_choice("notebook", stem, ours)
    return []


def _text(cells: list[dict[str, Any]]) -> str:
    return "\n".join("".join(cell["source"]) for cell in cells)


def _declared(source: str) -> dict[str, Parameter]:
    """The names that are assigned a literal."""
    parameters = {}
    for line in ast.parse(source).body:
        match line:
            case ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value):
                kind = ast.unparse(line.annotation)
            case ast.Assign(targets=[ast.Name(name)], value=value):
                kind = ""
            case _:
                continue
        comment = source.split("\n")[(line.end_lineno or 1) - 1].encode()[line.end_col_offset :].decode()
        with contextlib.suppress(ValueError, TypeError):
            default = json.loads(json.dumps(ast.literal_eval(value)))  # as a manifest will hold it
            parameters[name] = Parameter(plain_kind(kind, default), default, comment.strip(" #"))
    return parameters
