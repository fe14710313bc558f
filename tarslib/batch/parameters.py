"""A notebook's parameters: what it declares, and how text becomes a value of the declared type.

Nothing is guessed from the text, and nothing is run as code.
"""

import ast
import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from tarslib.core.times import as_time

_TYPE_DESCRIPTIONS = {
    "str": "text",
    "int": "a whole number",
    "float": "a finite number",
    "bool": "true or false",
    "list": "a list such as [1, 2]",
    "dict": "a mapping such as {name: value}",
}
# Patterns for the other ways to write these types, each with its replacement.
_OTHER_SPELLINGS = {
    r"\btyping\.": "",
    r"^Optional\[(.*)\]$": r"\1 | None",
    r"^None \| (.*)": r"\1 | None",
    r"\b(List|Sequence|Tuple|tuple)\b": "list",
    r"\bDict\b": "dict",
    r", \.\.\.": "",
}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_PYTHON_CONSTANTS = {"True": True, "False": False, "None": None}
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


class Parameter(NamedTuple):
    """One assignment in a parameters cell. `kind` is its type, such as "list[int]"."""

    kind: str
    default: Any
    comment: str


def declared_parameters(source: str) -> dict[str, Parameter]:
    """The names to which a parameters cell assigns a literal.

    `papermill.inspect_notebook` cannot replace this. It cuts a string at "#", and it misses every line
    that has a second "=" or a type such as `int | None`.
    """
    lines = source.encode().splitlines()  # ast counts columns in bytes
    parameters = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value):
                annotation = ast.unparse(statement.annotation)
            case ast.Assign(targets=[ast.Name(name)], value=value):
                annotation = ""
            case _:
                continue
        try:
            # The default must equal its copy in a manifest, where a tuple is a list.
            default = json.loads(json.dumps(ast.literal_eval(value)))
        except ValueError, TypeError:
            continue
        last_line = lines[(statement.end_lineno or statement.lineno) - 1]
        comment = last_line[statement.end_col_offset :].decode().strip(" #")
        parameters[name] = Parameter(_kind_of(annotation, default), default, comment)
    return parameters


def _kind_of(annotation: str, default: Any) -> str:
    """The annotation in the spelling that `convert` reads, or else the type of the default."""
    kind = annotation.strip("'")
    for pattern, replacement in _OTHER_SPELLINGS.items():
        kind = re.sub(pattern, replacement, kind)
    if "|" in kind or kind.partition("[")[0] in _TYPE_DESCRIPTIONS:
        return kind
    return type(default).__name__


class _Quoted(str):
    """Text that was written between quotes, and so is never a number."""


class _TextLoader(yaml.BaseLoader):
    """Keeps every value as text. YAML's own rules would read 0104257 as an octal number."""

    def construct_scalar(self, node: Any) -> str:
        return _Quoted(node.value) if node.style else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a name is given twice", problem_mark=node.start_mark)
        return mapping


def read_yaml(path: Path) -> dict[str, Any]:
    """The names and values in a preset or a sweep file. The values are still text."""
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _TextLoader) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold lines of the form `name: value`.")
    return content


def as_text(value: Any) -> str:
    """A value as it would be typed after -p."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def convert(name: str, written: Any, kind: str) -> Any:
    """A value of the type `kind`, from the text after -p or from a value of `read_yaml`."""
    try:
        value = _convert(written, kind)
    except ValueError, yaml.YAMLError:
        expected = _TYPE_DESCRIPTIONS.get(re.split(r"[\[ ]", kind)[0], "a value")
        raise ValueError(f"{name} ({kind}) must be {expected}; got {written!r}.") from None
    if name.endswith("cutoff") and kind == "str" and value:
        as_time(value, name)  # raises if it is not a date
    return value


def _convert(written: Any, kind: str) -> Any:
    if kind.endswith(" | None"):
        if written in ("null", "None"):
            return None
        return _convert(written, kind.removesuffix(" | None"))

    outer_kind, _, inner_kind = kind.removesuffix("]").partition("[")
    match outer_kind, written:
        case "list", _:
            return _to_list(written, inner_kind)
        case "dict", _:
            return _to_dict(written, inner_kind.partition(", ")[2])
        case "str", str():
            return str(written)
        case "int", str():
            return int(written)
        case "float", str() if math.isfinite(float(written)):
            return float(written)
        case "bool", str() if written.lower() in _BOOLEANS:
            return _BOOLEANS[written.lower()]
        case _ if outer_kind not in _TYPE_DESCRIPTIONS:
            return _to_untyped(written)
    raise ValueError(written)


def _to_list(written: Any, item_kind: str) -> list[Any]:
    items = _parse_collection(written, "[", "]")
    if not isinstance(items, list):
        raise ValueError(written)
    return [_convert(item, item_kind) for item in items]


def _to_dict(written: Any, value_kind: str) -> dict[str, Any]:
    mapping = _parse_collection(written, "{", "}")
    if not isinstance(mapping, dict):
        raise ValueError(written)
    # YAML reads the mistakes {sep:";"} and sep=; as one name with no value.
    if any(value == "" and not isinstance(value, _Quoted) for value in mapping.values()):
        raise ValueError(written)
    return {str(key): _convert(value, value_kind) for key, value in mapping.items()}


def _parse_collection(written: Any, opening: str, closing: str) -> Any:
    """A list or a mapping from text, whose outer brackets may be left out."""
    if not isinstance(written, str):
        return written
    if not written.lstrip().startswith(opening):
        written = opening + written + closing
    return yaml.load(written, _TextLoader)


def _to_untyped(written: Any) -> Any:
    """A value with no declared type, such as one inside a plain `dict`. It follows JSON's rules."""
    if isinstance(written, list):
        return _to_list(written, "")
    if isinstance(written, dict):
        return _to_dict(written, "")
    if isinstance(written, _Quoted):
        return str(written)
    if _JSON_SCALAR.fullmatch(written):
        return json.loads(written)
    return _PYTHON_CONSTANTS.get(written, written)
