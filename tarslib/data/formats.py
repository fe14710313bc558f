"""Reads one file into a Table, by the file's ending."""

import codecs
import io
import json
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.data.archives import File, unreadable_as_error
from tarslib.data.columns import Wanted
from tarslib.data.delimited import HEADER_WITHIN, decode, read_delimited
from tarslib.data.movielens import HEADERLESS, name_columns
from tarslib.data.saving import FORMULA_START
from tarslib.data.table import EXACT_BELOW, Table

_PARQUET = (".parquet", ".pq")
_JSON = (".jsonl", ".ndjson", ".json")
_EXCEL = (".xlsx", ".xlsm")
TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".inter", *_PARQUET, *_JSON, *_EXCEL)


@dataclass(frozen=True)
class TextOptions:
    """What the user says about how a text file is written. `load` explains each option."""

    sep: str | None
    encoding: str | None
    quotes: bool | None

    def __post_init__(self) -> None:
        check_choice("value of quotes", self.quotes, [True, False, None])


def read_table(file: File, wanted: Wanted, options: TextOptions) -> Table:
    """Any file that is not Parquet, Excel or JSON is taken for delimited text."""
    content = file.read()
    ending = PurePosixPath(file.plain_name).suffix
    if not content:
        raise ValueError(f"{file.name} is empty.")
    if ending in _PARQUET:
        return _parquet(content, file.name)
    if ending in _EXCEL:
        return _excel(content, file.name, wanted)
    if ending in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{file.name} is in a format that tarslib does not read. Save it as .xlsx or .csv.")
    text = decode(content, file.name, options.encoding, is_western=file.plain_name in HEADERLESS)
    if not text or text.isspace():
        raise ValueError(f"{file.name} is empty.")
    if ending in _JSON:
        return _json(text, file.name)
    table = _delimited(text, file, wanted, options)
    if content.startswith(codecs.BOM_UTF8) and table.sep == "," and "'" in text:
        return _without_apostrophes(table)
    return table


def _delimited(text: str, file: File, wanted: Wanted, options: TextOptions) -> Table:
    first_line = text[:10_000].lstrip().partition("\n")[0]
    first_cells = first_line.split("::")
    movielens_sep = "::" if len(first_cells) > 2 else HEADERLESS.get(file.plain_name)
    is_movielens = movielens_sep is not None and not wanted.is_header(first_cells)
    if not wanted.by_position and not is_movielens:
        return read_delimited(text, file.name, wanted, options.sep, options.quotes)
    table = read_delimited(text, file.name, None, options.sep or movielens_sep, options.quotes)
    return table if wanted.by_position else name_columns(table, wanted)


def _without_apostrophes(table: Table) -> Table:
    """Takes off the apostrophes that `save` puts before text that looks like a formula."""
    guarded = f"^'({FORMULA_START})"
    cells = table.frame.apply(lambda column: column.str.replace(guarded, r"\1", regex=True))
    return replace(table, frame=cells)


def _parquet(content: bytes, name: str) -> Table:
    with unreadable_as_error(name):
        frame = pd.read_parquet(io.BytesIO(content))
    index_repeats_columns = set(frame.index.names) <= set(frame.columns)
    frame = frame.reset_index(drop=index_repeats_columns, allow_duplicates=True)
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), name)


def _json(text: str, name: str) -> Table:
    """An object a line, or one array of objects."""
    decoder = json.JSONDecoder(strict=False)
    if text.lstrip().startswith("["):
        records = dict(enumerate(_json_value(decoder, text, name, first_row=1), 1))
    else:
        lines = enumerate(text.split("\n"), 1)
        records = {row: _json_value(decoder, line, name, row) for row, line in lines if line.strip()}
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


def _json_value(decoder: json.JSONDecoder, text: str, name: str, first_row: int) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 30, 0) : error.pos + 30]
        raise ValueError(
            f"{name}, row {first_row + error.lineno - 1}: {near!r} is not valid JSON ({error.msg}). "
            "Write one object a line."
        ) from None


def _excel(content: bytes, name: str, wanted: Wanted) -> Table:
    """The one sheet that has the wanted columns."""
    with unreadable_as_error(name):
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    tables = []
    for title, cells in sheets.items():
        source = name if len(sheets) == 1 else f"{name}, sheet {title!r}"
        if not cells.empty:
            tables.append(_sheet(cells, source, wanted))
    if not tables:
        raise ValueError(f"{name} is empty.")
    fitting = [table for table in tables if wanted.is_header(table.header)]
    if not wanted.is_log:  # a log with titles in it fits as an item table too
        in_log = Wanted.of_both_tables(wanted.given)[0]
        fitting = [table for table in fitting if not in_log.is_header(table.header)] or fitting
    if len(fitting) > 1:
        sources = " and ".join(table.source for table in fitting)
        raise ValueError(
            f"{sources} have the same kind of columns. Save the one you mean as a file of its own."
        )
    return (fitting or tables)[0]


def _sheet(cells: pd.DataFrame, source: str, wanted: Wanted) -> Table:
    rows = [[_as_stored(cell) for cell in row] for row in cells.to_numpy()]
    frame = pd.DataFrame(rows, index=cells.index + 1, dtype=object)
    if not wanted.by_position:
        start = wanted.header_row(rows[:HEADER_WITHIN])
        header = [str(label).strip() for label in rows[start]]
        frame = frame.iloc[start + 1 :].set_axis(header, axis="columns")
    return Table(frame, source, typed=False)


def _as_stored(cell: Any) -> Any:
    """pandas makes an integer of every whole number, and so hides that a long one has been rounded."""
    return float(cell) if isinstance(cell, int) and abs(cell) >= EXACT_BELOW else cell
