"""One small log with its item table, and ways to write and read it."""

import pandas as pd

import tarslib as tl

LOG = """user,item,rating,time
ann,1,4.5,2024-01-31 10:00:00
bo,2,0,2024-02-01 23:30:00
ann,3,3,2024-03-15 00:00:00
"""
ITEMS = """item,title,genres,released
1,Amélie,Comedy|Romance,2001-04-25
2,"Up, up",,2009-05-29
3,Heat,Crime,
4,Unseen,Drama,2020-12-31
"""
TIMES = ["2024-01-31 10:00", "2024-02-01 23:30", "2024-03-15 00:00"]


def utc(*times):
    return [pd.Timestamp(time, tz="UTC") for time in times]


def write(folder, content, name="log.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def load(folder, log=LOG, items=None, **options):
    return tl.load(write(folder, log), items and write(folder, items, "items.csv"), **options)


def assert_is_the_log(data):
    expected = pd.DataFrame({"user": ["ann", "bo", "ann"], "item": [1, 2, 3], "time": utc(*TIMES)})
    expected = expected.astype({"time": "datetime64[ns, UTC]"}).assign(rating=[4.5, 0, 3])
    pd.testing.assert_frame_equal(data.interactions, expected)


def assert_has_the_items(data):
    expected = {
        "title": ["Amélie", "Up, up", "Heat", "Unseen"],
        "categories": [("Comedy", "Romance"), (), ("Crime",), ("Drama",)],
        "released": pd.to_datetime(["2001-04-25", "2009-05-29", None, "2020-12-31"], utc=True).as_unit("ns"),
    }
    pd.testing.assert_frame_equal(data.items, pd.DataFrame(expected, pd.Index([1, 2, 3, 4], name="item")))


def frame(**columns):
    return pd.DataFrame({"user": "ann", "item": [1, 2], "time": "2024-01-31"} | columns)
