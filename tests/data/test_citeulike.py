"""The citeulike folder, on small made-up files."""

import pytest

import tarslib as tl
from tests.data.files import utc, write

HEADER = "u,p,t,tag\n"
FOLDER = {
    "ratings.csv": HEADER
    + "ab,42,2005-03-02 10:00:00.5+00,late\nab,42,2005-03-01 10:00:00+01,early\ncd,43,2006-01-01,x\n",
    "citeulike_id_doc_id_map.csv": "citeulike_id,doc_id\n43,0\n42,2\n44,1\n",
    "userhash_user_id_map.csv": "hash,id\ncd,1\nab,0\n",
    "mult.dat": "2 2:1 0:2\n0\n1 1:3\n",
    "terms.csv": 'gene\n"neural net"\nnull\n',
    "users.dat": "1 2\n1 0\n",
}
ROWS = [["ab", 42, *utc("2005-03-01 09:00")], ["cd", 43, *utc("2006-01-01")]]


def load(folder, changes):
    for name, text in (FOLDER | changes).items():
        if text is not None:
            write(folder, text, name)
    return tl.load(folder)


def rows(data):
    return data.interactions.to_numpy().tolist()


@pytest.mark.filterwarnings("error")
def test_each_bookmark_is_its_earliest_row_and_each_paper_has_its_words(tmp_path):
    data = load(tmp_path, {})
    assert rows(data) == ROWS
    expected = {42: "neural_net neural_net neural_net", 43: "null gene gene", 44: ""}
    assert data.items.to_dict() == {"words": expected}


def test_rows_that_the_maps_lack_are_left_out_and_counted(tmp_path):
    ratings = FOLDER["ratings.csv"] + "unmapped,42,2006-01-01,x\ncd,99,2006-01-01,x\n"
    with pytest.warns(UserWarning, match="2 of 5 rows are left out.*map files"):
        assert rows(load(tmp_path, {"ratings.csv": ratings})) == ROWS


def test_only_the_pairs_in_users_dat_are_kept(tmp_path):
    ratings = FOLDER["ratings.csv"] + "ab,43,2007-01-01,only in the library of cd\n"
    assert len(load(tmp_path, {"ratings.csv": ratings, "users.dat": None})) == 3
    with pytest.warns(UserWarning, match=r"1 of 4 rows are left out.*users\.dat"):
        assert rows(load(tmp_path, {"ratings.csv": ratings})) == ROWS


@pytest.mark.parametrize("tag", ['"', '"open', 'close"', '5" disk', '"a, b"', "a,b,c", "", "a;b;c;d|e::f"])
@pytest.mark.parametrize("last_tag", ["x", 'x"'])
def test_a_tag_can_hold_anything(tmp_path, tag, last_tag):
    ratings = f"{HEADER}ab,42,2005-03-01 09:00,{tag}\ncd,43,2006-01-01,{last_tag}\n"
    assert rows(load(tmp_path, {"ratings.csv": ratings})) == ROWS


def test_quoted_cells_and_empty_lines_change_nothing(tmp_path):
    ratings = f'{HEADER}"ab","42","2005-03-01 09:00","x"\r\n\r\n"cd", 43 ,2006-01-01\r\n'
    assert rows(load(tmp_path, {"ratings.csv": ratings})) == ROWS


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"lacks terms\.csv"):
        load(tmp_path, {"terms.csv": None})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("mult.dat", "0\n1 x\n0", "mult.dat, row 2.*not a line of word counts"),
        ("mult.dat", "0\n0\n1 3:1", "mult.dat, row 3.*beyond the 3"),
        ("mult.dat", "0\n0", "map.csv, row 3, column 'document': '2' is not a line of mult.dat"),
        ("terms.csv", "a\n\nb\nc", "terms.csv, row 2.*is no term"),
        ("ratings.csv", HEADER, "ratings.csv needs a header, and then rows"),
        ("ratings.csv", HEADER + "ab,42,2005-03-01,x\ncd,43", "ratings.csv, row 3, column 'time'"),
        ("userhash_user_id_map.csv", "hash,id\nzz,0", "No row of ratings.csv.*map files"),
        ("userhash_user_id_map.csv", "hash,id\nab,0\nab,1\ncd,1", "row 3.*'ab' is in this file twice"),
        ("userhash_user_id_map.csv", "hash,id\nab,1\ncd,2", "row 3.*'2' is not a line of users.dat"),
        ("users.dat", "1 2\n1 0:1", "users.dat, row 2.*not a count followed by"),
        ("users.dat", "1 2\n3 0 1", "users.dat, row 2.*as many documents"),
        ("users.dat", "0\n0", "No row of ratings.csv.*users.dat"),
    ],
)
def test_a_broken_file_is_named(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, {name: text})
