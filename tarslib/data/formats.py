"""Reads one file into a Table, by the file's ending."""

import io
import json
from pathlib import PurePosixPath

import pandas as pd

from tarslib.data.archives import File, unreadable_as_error
from tarslib.data.columns import Wanted
from tarslib.data.delimited import HEADER_WITHIN, decode, read_delimited
from tarslib.data.movielens import HEADERLESS, name_columns
from tarslib.data.table import EXACT_BELOW, Table

_PARQUET = (".parquet", ".pq")
_JSON = (".jsonl", ".ndjson", ".json")
_EXCEL = (".xlsx", ".xlsm")
TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".inter", *_PARQUET, *_JSON, *_EXCEL)


def read_table(file: File, wanted: Wanted, sep: str | None, encoding: str | None) -> Table:
    """Any file that is not Parquet, Excel or JSON is taken for delimited text."""
    content, ending = file.read(), PurePosixPath(file.plain_name).suffix
    if not content:
        raise ValueError(f"{file.name} is empty.")
    if ending in _PARQUET:
        return _parquet(content, file.name)
    if ending in _EXCEL:
        return _excel(content, file.name, wanted)
    if ending in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{file.name} is in a format that tarslib does not read. Save it as .xlsx or .csv.")
    # GroupLens's own older files are known to be Latin-1.
    text = decode(content, file.name, encoding, warn=file.plain_name not in HEADERLESS)
    if not text or text.isspace():
        raise ValueError(f"{file.name} is empty.")
    if ending in _JSON:
        return _json(text, file.name)
    first_cells = text[:10_000].lstrip().partition("\n")[0].split("::")
    movielens_sep = "::" if len(first_cells) > 2 else HEADERLESS.get(file.plain_name)
    if wanted.by_position:
        return read_delimited(text, file.name, None, sep or movielens_sep)
    if movielens_sep and wanted.n_named(first_cells) < wanted.enough:
        return name_columns(read_delimited(text, file.name, None, sep or movielens_sep), wanted)
    return read_delimited(text, file.name, wanted, sep)


def _parquet(content: bytes, name: str) -> Table:
    with unreadable_as_error(name):
        frame = pd.read_parquet(io.BytesIO(content))
    frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns), allow_duplicates=True)
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), name)


def _json(text: str, name: str) -> Table:
    """An object a line, or one array of objects."""
    is_array = text.lstrip().startswith("[")
    parse = json.JSONDecoder(strict=False).decode
    records = {}
    for row, line in enumerate([text] if is_array else text.split("\n"), 1):
        try:
            if line.strip():
                records[row] = parse(line)
        except json.JSONDecodeError as error:
            near = line[max(error.pos - 30, 0) : error.pos + 30]
            raise ValueError(
                f"{name}, row {row + error.lineno - 1}: {near!r} is not valid JSON ({error.msg}). "
                "Write one object a line."
            ) from None
    if is_array:
        records = dict(enumerate(records[1], 1))
    for row, record in records.items():
        if not isinstance(record, dict):
            raise ValueError(f"{name}, row {row}: {str(record)[:80]!r} is not a JSON object.")
        if record and all(isinstance(value, dict | list) for value in record.values()):
            raise ValueError(
                f"{name}, row {row} holds whole columns. Write one object a row, as pandas does with "
                "to_json(orient='records', lines=True)."
            )
    frame = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    # A column of integers with a gap would turn into floats, which round long ids.
    return Table(frame.apply(lambda cells: cells if cells.hasnans else cells.infer_objects()), name)


def _excel(content: bytes, name: str, wanted: Wanted) -> Table:
    """The one sheet that has the wanted columns."""
    with unreadable_as_error(name):
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    tables = [
        _sheet(cells, name if len(sheets) == 1 else f"{name}, sheet {title!r}", wanted)
        for title, cells in sheets.items()
        if not cells.empty
    ]
    if not tables:
        raise ValueError(f"{name} is empty.")
    fitting = [table for table in tables if wanted.n_named(list(table.frame.columns)) >= wanted.enough]
    if len(fitting) > 1:
        sources = " and ".join(table.source for table in fitting)
        raise ValueError(
            f"{sources} have the same kind of columns. Save the one you mean as a file of its own."
        )
    return (fitting or tables)[0]


def _sheet(cells: pd.DataFrame, source: str, wanted: Wanted) -> Table:
    # pandas makes an integer of every whole number, and so hides that a long one has been rounded.
    rows = [
        [float(c) if isinstance(c, int) and abs(c) >= EXACT_BELOW else c for c in row] for row in cells.values
    ]
    frame = pd.DataFrame(rows, index=cells.index + 1, dtype=object)
    if not wanted.by_position:
        start = wanted.header_row(rows[:HEADER_WITHIN])
        frame = frame.iloc[start + 1 :].set_axis(
            [str(label).strip() for label in rows[start]], axis="columns"
        )
    return Table(frame, source, typed=False)
