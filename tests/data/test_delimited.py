"""Text files as people save them give the values of a clean one."""

import csv
import itertools

import pytest

from tests.data.files import ITEMS, LOG, assert_has_the_items, assert_is_the_log, load


def separated(text, sep):
    return text.replace(",", sep).replace(f"Up{sep} up", "Up, up")


def quoted(text):
    cells = (line.replace('"', "").split("\t") for line in separated(text, "\t").splitlines())
    return "\n".join(",".join(f'"{cell}"' for cell in row) for row in cells)


def below_header(text, change):
    header, rows = text.split("\n", 1)
    return f"{header}\n{change(rows)}"


SAVED = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: separated(text, ";").replace("4.5", "4,5"),
    "tabs": lambda text: separated(text, "\t"),
    "double colons": lambda text: separated(text, "::").replace('"', ""),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: separated(text, "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "decomposed accents": lambda text: text.replace("é", "e\u0301"),
    "spaces after separators": lambda text: separated(text, ", "),
    "spaces around everything": lambda text: separated(text, " ; ").replace("\n", "\xa0\n"),
    "all quoted": quoted,
    "empty rows": lambda text: text.replace("\n", "\n\n  \n,,,\n"),
    "a title": lambda text: "Ratings by user, item list; 2024\nUser,all\n\n" + text,
    "Excel's separator line": lambda text: "sep=;\n" + separated(text, ";"),
    "extra columns": lambda text: text.replace("\n", ",note,x\n"),
    "a comma in a name": lambda text: separated(text, ";").replace("\n", ";notes, if any\n"),
    "surplus empty cells": lambda text: below_header(text, lambda rows: rows.replace("\n", ",\n")),
    "missing empty cells": lambda text: text.replace(",\n", "\n"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it(tmp_path, how):
    data = load(tmp_path, SAVED[how](LOG), SAVED[how](ITEMS))
    assert_is_the_log(data)
    assert_has_the_items(data)


@pytest.mark.parametrize("title", ["Señor", "Crème brûlée", "Søren", "Straße", "It\u2019s", "€5", "Città"])
@pytest.mark.parametrize("n_plain", [0, 12_000])
def test_one_accent_among_plain_rows(tmp_path, title, n_plain):
    items = "item,title\n" + "".join(f"{n + 2},Plain film {n}\n" for n in range(n_plain)) + f"1,{title}\n"
    with pytest.warns(UserWarning, match=f"Windows-1252.*{title.split()[0]}"):
        assert load(tmp_path, items=items.encode("cp1252")).items.loc[1, "title"] == title
    assert load(tmp_path, items=items).items.loc[1, "title"] == title


@pytest.mark.parametrize(
    ("titles", "encoding"),
    [
        (["Война и мир", "Белое солнце пустыни"], "cp1251"),
        (["七人の侍", "となりのトトロ"], "cp932"),
        (["기생충", "살인의 추억"], "cp949"),
        (["霸王别姬", "我们的生活"], "gb18030"),
    ],
)
def test_other_code_pages_are_guessed(tmp_path, titles, encoding):
    items = "item,title\n1,{}\n2,{}\n3,Heat\n".format(*titles).encode(encoding)
    with pytest.warns(UserWarning, match="not Unicode"):
        assert load(tmp_path, items=items).items["title"].tolist() == [*titles, "Heat"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("title", "encoding"), [("Człowiek z żelaza", "cp1250"), ("悲情城市", "big5")])
def test_a_code_page_that_is_not_guessed_is_never_misread_silently(tmp_path, title, encoding):
    items = f"item,title\n1,{title}\n".encode(encoding)
    with pytest.raises((UserWarning, ValueError), match="encoding="):
        load(tmp_path, items=items)
    assert load(tmp_path, items=items, encoding=encoding).items.loc[1, "title"] == title


def test_sep_overrides(tmp_path):
    assert_is_the_log(load(tmp_path, separated(LOG, "~|~"), sep="~|~"))
    assert_is_the_log(load(tmp_path, LOG.replace(" ", "T").replace(",", " "), sep=" "))


def test_a_text_may_span_lines(tmp_path):
    items = 'item,abstract\r\n1,"One\r\n\r\ntwo, ""three"""\r\n2,Four\r\n'
    assert load(tmp_path, items=items).items["text"].tolist() == ['One\n\ntwo, "three"', "Four", ""]


def test_numbered_columns_stand_for_a_header(tmp_path):
    numbers = {"user": 0, "item": 1, "rating": 2, "time": 3}
    data = load(tmp_path, LOG.split("\n", 1)[1], ITEMS, columns=numbers)
    assert_is_the_log(data)
    assert_has_the_items(data)
    numbers |= {"item": [1, 0], "title": 1, "categories": 2, "released": 3}
    assert_has_the_items(load(tmp_path, *(text.split("\n", 1)[1] for text in (LOG, ITEMS)), columns=numbers))


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        ("", {}, "log.csv is empty"),
        ("\ufeff \n\n", {}, "log.csv is empty"),
        ("user,item,time\n,,\n", {}, "log.csv has no rows"),
        ("user item time\na 1 2024-01-01", {}, "sep="),
        (LOG.split("\n", 1)[1], {}, "no user column.*number the columns from 0"),
        ("Title\n\n" + LOG.replace("4.5", "4,5"), {}, "log.csv, row 4: 'ann,1,4,5,.*5 cells"),
        (LOG.replace("\nbo", '\n"bo'), {}, "log.csv, row 3: a value opens with a quote"),
        (LOG.replace("\nann", '\n"ann'), {}, "log.csv, row 2: a value opens with a quote"),
        (LOG.replace("\nbo,2,0", "\n\nbo,2,x"), {}, "log.csv, row 4, column 'rating': 'x'"),
        ("user,item,time,rating,note\na,1,2024-01-01,4,\na,2,2024-01-01,4,5,", {}, "row 3: .*6 cells"),
        (LOG + "cy,4", {}, "log.csv, row 5, column 'time': an empty cell"),
        (LOG.replace("bo", "bø").encode("cp1252"), {"encoding": "utf-8"}, "log.csv, row 3: .* not utf-8"),
        (LOG, {"encoding": "utf-9"}, "Unknown encoding"),
        (LOG, {"sep": ""}, "sep must be"),
        (LOG, {"decimal": "comma"}, "Unknown decimal"),
        (LOG, {"time_format": "dayfrist"}, "Did you mean 'dayfirst'"),
        (bytes(range(256)) * 4, {}, "log.csv does not look like text"),
    ],
)
def test_a_bad_file_is_named(tmp_path, log, options, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, log, **options)


@pytest.mark.parametrize("sep", [",", ";", "\t", "|", ", ", "~~"])
@pytest.mark.parametrize("users", [["ann", "bo", "cy"], ["7", "8", "9"], ["7", "Bo Li", "x9"]])
def test_no_placing_of_stray_quotes_loses_a_row(tmp_path, sep, users):
    options = {"sep": sep} if sep == "~~" else {}
    for songs in itertools.product(['"Open', 'Mix 12"', "Plain"], repeat=3):
        rows = [sep.join([user, "1", song, "2024-01-31"]) for user, song in zip(users, songs, strict=True)]
        log = "\n".join([sep.join(["user", "item", "song", "time"]), *rows])
        if '"Open' in songs:
            with pytest.raises(ValueError, match=f"row {songs.index('"Open') + 2}: .*quotes=False"):
                load(tmp_path, log, **options)
        else:
            assert len(load(tmp_path, log, **options)) == 3
    literal = load(tmp_path, log.replace("Plain", '"Open'), quotes=False, keep_columns="song", **options)
    assert literal.interactions["song"].tolist() == ['"Open'] * 3


@pytest.mark.parametrize(
    "items",
    [
        'item,title\n1,"Open\n2,Mix 12"\n3,Heat',
        'item,title,genres\n1,"Open,Drama\n2,Plain\n3,Mix 12",War',
        'item,title,genres\n1,"Open,Drama"\n2,Plain,War',
    ],
)
def test_stray_quotes_swallow_no_item_and_no_cell(tmp_path, items):
    with pytest.raises(ValueError, match=r"items\.csv, row 2: .*quotes=True"):
        load(tmp_path, items=items)
    assert load(tmp_path, items=items, quotes=True).items.loc[1, "title"].startswith("Open")


@pytest.mark.parametrize(
    "title",
    ["One\ntwo", "One, two\nthree, four, five", "The group\nSU(2,1) again", "With a,b\n4,8,12,16 parts"],
)
def test_a_value_of_several_lines_is_no_stray_quote(tmp_path, title):
    items = f'item,title,genres\n1,"{title}",War\n2,"Weird" Al,Drama'
    assert load(tmp_path, items=items).items["title"].tolist() == [title, '"Weird" Al', ""]


def test_a_very_long_value_needs_no_global_setting(tmp_path):
    limit = csv.field_size_limit()
    text = "word\n" * limit + "end"
    assert load(tmp_path, items=f'item,abstract,year\n1,"{text}"\n').items.loc[1, "text"] == text
    assert csv.field_size_limit() == limit
