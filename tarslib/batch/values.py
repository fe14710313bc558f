"""From text to a parameter's declared type. Nothing is guessed, and nothing is evaluated."""

import json
import math
import re
from pathlib import Path
from typing import Any

import yaml

from tarslib.core.times import as_time

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_EXPECTED = {
    "str": "text",
    "int": "a whole number",
    "float": "a finite number",
    "bool": "true or false",
    "list": "a list such as [1, 2]",
    "dict": "a mapping such as {name: value}",
}


class _Quoted(str):
    """Text that was written between quotes, and so is never a number."""


class _TextLoader(yaml.BaseLoader):
    """Leaves every scalar as written, where YAML's own rules would make 0104257 a number in octal."""

    def construct_scalar(self, node: Any) -> str:
        return _Quoted(node.value) if node.style else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a name is given twice", problem_mark=node.start_mark)
        return mapping


def read_mapping(path: Path) -> dict[str, Any]:
    """A YAML file of names and values, with the scalars still as text."""
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _TextLoader) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold lines of the form `name: value`.")
    return content


def plain_kind(annotation: str, default: Any) -> str:
    """An annotation in the spelling that `convert` reads. If it has none, the type of the default."""
    kind = re.sub(r"\btyping\.|, \.\.\.", "", annotation.strip("'"))
    kind = re.sub(r"^Optional\[(.*)\]$|^None \| (.*)", r"\1\2 | None", kind)
    kind = re.sub(r"\b(List|Sequence|[Tt]uple)\b", "list", kind).replace("Dict", "dict")
    is_known = re.split(r"\[| \| None$", kind)[0] in _EXPECTED
    return kind if is_known or "|" in kind else type(default).__name__


def convert(name: str, written: Any, kind: str) -> Any:
    """The value of the type `kind`, from text or from a part of a `read_mapping`."""
    try:
        value = _as_kind(written, kind)
    except ValueError, KeyError, yaml.YAMLError:
        expected = _EXPECTED.get(kind.partition("[")[0], "a value")
        raise ValueError(f"{name} ({kind}) must be {expected}; got {written!r}.") from None
    if name.endswith("cutoff") and kind == "str" and value:
        as_time(value, name)
    return value


def as_text(value: Any) -> str:
    """A value as it would be typed after -p."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_kind(written: Any, kind: str) -> Any:
    if kind.endswith(" | None"):
        return None if written in ("null", "None") else _as_kind(written, kind.removesuffix(" | None"))
    outer, _, inner = kind.removesuffix("]").partition("[")
    if outer in ("list", "dict") and isinstance(written, str):
        opening, closing = "[]" if outer == "list" else "{}"
        is_bracketed = written.lstrip().startswith(opening)
        written = yaml.load(written if is_bracketed else opening + written + closing, _TextLoader)
    if outer not in _EXPECTED:  # the contents of a plain dict or list have no declared type
        outer = type(written).__name__ if isinstance(written, list | dict) else ""

    match outer, written:
        case "list", list():
            return [_as_kind(part, inner) for part in written]
        case "dict", dict() if all(part != "" or isinstance(part, _Quoted) for part in written.values()):
            # Without that test, {sep:";"} and sep=; would each pass as one name with no value.
            return {str(key): _as_kind(part, inner.partition(", ")[2]) for key, part in written.items()}
        case "bool", str():
            return _TRUTH[written.lower()]
        case "int", str():
            return int(written)
        case "float", str() if math.isfinite(float(written)):
            return float(written)
        case "", str() if not isinstance(written, _Quoted):
            word = _PYTHON_WORDS.get(written, written)
            return json.loads(word) if _JSON_SCALAR.fullmatch(word) else written
        case "" | "str", str():
            return str(written)
    raise ValueError(written)
