from pathlib import Path

import pytest

from tarslib.batch.parameters import as_text, convert, declared_parameters, read_yaml

CASES = [
    ("str", "007", "007"),
    ("str", "false", "false"),
    ("str", "[1]", "[1]"),
    ("int", "007", 7),
    ("float", "2", 2.0),
    ("float", "1e-5", 0.00001),
    ("bool", "False", False),
    ("bool", "yes", True),
    ("list[int]", "1, 20", [1, 20]),
    ("list[int]", "5", [5]),
    ("list[float]", "[1, 0.5]", [1.0, 0.5]),
    ("list[str]", "ndcg@10,007,no,30 days", ["ndcg@10", "007", "no", "30 days"]),
    ("list[str]", "", []),
    ("list[list[int]]", "[[1], [2, 3]]", [[1], [2, 3]]),
    ("dict", '{"sep": ";", "columns": {"user": "7"}}', {"sep": ";", "columns": {"user": "7"}}),
    (
        "dict",
        "k: 5, id: 007, on: true, day: 2001-06-15",
        {"k": 5, "id": "007", "on": True, "day": "2001-06-15"},
    ),
    ("dict[str, float]", "{a: 1}", {"a": 1.0}),
    ("dict", "{'a': None, 'b': True, 'c': 'None', 'd': ''}", {"a": None, "b": True, "c": "None", "d": ""}),
    ("NoneType", "None", None),
    ("int | None", "null", None),
    ("int | None", "3", 3),
]


@pytest.mark.parametrize(("kind", "text", "expected"), CASES)
def test_text_becomes_the_declared_type_and_survives_a_round_trip(kind, text, expected):
    assert repr(convert("x", text, kind)) == repr(expected)
    assert repr(convert("x", as_text(expected), kind)) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        ("int", "1.5"),
        ("int", "1 + 1"),
        ("int", ["1"]),
        ("float", "nan"),
        ("float", "0,5"),
        ("bool", "maybe"),
        ("str", ["a"]),
        ("list[int]", "[1, a]"),
        ("list[int]", "[1, 2"),
        ("dict", "{a: 1, a: 2}"),
        ("dict", ["a"]),
        ("dict", "items=films.csv"),
        ("dict", '{sep:";"}'),
    ],
)
def test_a_value_of_another_type_is_refused(kind, written):
    with pytest.raises(ValueError, match=r"size \(.*\) must be .*; got"):
        convert("size", written, kind)


@pytest.mark.parametrize("text", ["20130801", "2013", "01/02/2013"])
def test_a_cutoff_must_be_a_date(text):
    with pytest.raises(ValueError, match="text_cutoff must be a date"):
        convert("text_cutoff", text, "str")
    assert convert("cutoff", "", "str") == ""


@pytest.mark.parametrize(
    ("content", "message"),
    [("a: 1\na: 2", "given twice"), ("a: [1", "not valid YAML"), ("- 1", "name: value")],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_text(content)
    with pytest.raises(ValueError, match=f"bad.yaml.*{message}"):
        read_yaml(tmp_path / "bad.yaml")


@pytest.mark.parametrize(
    ("annotation", "default", "text", "expected"),
    [
        ("Optional[str]", None, "7", "7"),
        ("None | str", None, "7", "7"),
        ("typing.List[int]", [5], "1,2", [1, 2]),
        ("tuple[float, ...]", [0.5], "1,2", [1.0, 2.0]),
        ("Literal['1', '2']", "1", "2", "2"),
        ("'float'", 1, "2", 2.0),
        ("", 0.5, "2", 2.0),
    ],
)
def test_other_spellings_of_a_type_convert_alike(annotation, default, text, expected):
    line = f"x: {annotation} = {default!r}" if annotation else f"x = {default!r}"
    kind = declared_parameters(line)["x"].kind
    assert repr(convert("x", text, kind)) == repr(expected)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('x: str = "é # b"  # note', ("str", "é # b", "note")),
        ('x: str = "a=b"  # such as k=3', ("str", "a=b", "such as k=3")),
        ("x: int | None = None", ("int | None", None, "")),
        ("x = 3", ("int", 3, "")),
        ("x = (1, 2)\nprint(x)", ("list", [1, 2], "")),
        ('x = {\n    "red": "#f00",  # first\n}  # colours', ("dict", {"red": "#f00"}, "colours")),
    ],
)
def test_a_declaration_gives_its_type_default_and_comment(source, expected):
    assert declared_parameters(source) == {"x": expected}


def test_a_parameters_cell_is_never_run():
    assert declared_parameters('file = open("made", "w")') == {}
    assert not Path("made").exists()
