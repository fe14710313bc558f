"""Reads CSV, TSV and `::` files into cells of text."""

import csv
import io
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tarslib.data.columns import Wanted
from tarslib.data.table import Table

HEADER_WITHIN = 50

# With more candidates, a Western file with few accents is often taken for an Eastern one.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Stands in for a separator of several characters, such as "::", which CSV parsers do not take.
_LONG_SEP = "\x1f"
_SEPARATORS = f"{_LONG_SEP}\t;,|"  # a comma may be part of a column's name where a tab never is


def decode(content: bytes, name: str, encoding: str | None, *, warn: bool = True) -> str:
    """The text, with plain line ends. Windows-1252 can only be guessed, so that comes with a warning."""
    import chardet

    chosen = (
        encoding
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    if chosen is None:
        raise ValueError(f"{name} does not look like text. If it is, name its encoding with encoding=.")
    try:
        text = content.decode(chosen).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try 'utf-8', 'cp1252' or 'utf-16'.") from None
    except UnicodeDecodeError as error:
        row, value = content.count(b"\n", 0, error.start) + 1, content[error.start : error.end]
        raise ValueError(
            f"{name}, row {row}: {value!r} is not {chosen} text. Name the file's encoding, such as "
            "encoding='cp1251' or encoding='shift_jis'."
        ) from None
    if warn and not encoding and "1252" in chosen and (odd := re.search(r"[^\0-\x7f]\w*", text)):
        sample = text[max(odd.start() - 15, 0) : odd.end()].splitlines()[-1]
        warnings.warn(
            f"{name} is not Unicode, and was read as Windows-1252. If {sample!r} looks wrong, name the right "
            "encoding, such as encoding='cp1251'; encoding='cp1252' confirms this one.",
            stacklevel=2,
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_delimited(text: str, name: str, wanted: Wanted | None, sep: str | None) -> Table:
    """The rows below the header that names the `wanted` columns. With None, all rows, in numbered columns."""
    if sep is not None and not (isinstance(sep, str) and sep and not set(sep) & set('"\r\n')):
        raise ValueError(f"sep must be the text between two cells, such as ';'; got {sep!r}.")
    head = text[:1_000_000].split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    between = re.escape(sep) if sep else f"::|[{_SEPARATORS}]"
    if wanted is None:
        start = next((n for n, line in enumerate(head) if line.strip()), 0)
    else:
        start = wanted.header_row(re.split(between, line) for line in head)
    sep = sep or _sniff(head[start], name)
    text = text[sum(len(line) + 1 for line in head[:start]) :]
    cells = _cells(text, name, sep, first_row=start + 1)
    if wanted is not None:
        cells = cells.iloc[1:].set_axis([label.strip() for label in cells.iloc[0]], axis="columns")
    return Table(cells, name, typed=False, sep=sep)


def _sniff(header: str, name: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        sep = sniffer.sniff(header.replace("::", _LONG_SEP), _SEPARATORS).delimiter
    except csv.Error:
        raise ValueError(
            f"{name}: found no columns in {header[:80]!r}. Name the separator with sep=."
        ) from None
    return "::" if sep == _LONG_SEP else sep


def _cells(text: str, name: str, sep: str, first_row: int) -> pd.DataFrame:
    from pyarrow import csv as arrow_csv

    has_quotes = _uses_quotes(text, sep)
    if len(sep.encode()) > 1:
        text, sep = text.replace(sep, _LONG_SEP), _LONG_SEP
    if has_quotes and f'{sep} "' in text:
        text = re.sub(rf'(^|{re.escape(sep)}) *("[^"]*(?:""[^"]*)*")', r"\1\2", text, flags=re.MULTILINE)
    if not text.endswith("\n"):
        text += "\n"
    dialect: dict[str, Any] = {
        "delimiter": sep,
        "quoting": csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
    }
    width = len(next(csv.reader([text[: text.index("\n")]], **dialect)))
    names = [str(place) for place in range(width)]
    uneven = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1 + first_row] = row.text
        return "skip"

    content = text.encode()
    cells = arrow_csv.read_csv(
        pa.py_buffer(content),
        # Arrow numbers the rows only on one thread, and needs each row to fit in a block.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(content) + 1, 2**30)),
        arrow_csv.ParseOptions(
            delimiter=sep,
            quote_char='"' if has_quotes else False,
            newlines_in_values=has_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    ).to_pandas()
    rows = pd.RangeIndex(first_row, first_row + len(cells) + len(uneven))
    if has_quotes and len(rows) != content.count(b"\n"):
        _check_quotes(text, name, sep, first_row)
    cells = cells.set_axis(range(width), axis="columns")
    if not uneven:
        return cells.set_axis(rows)
    may_end_empty = ((cells[width - 1] == "") & (cells[0] != "")).any()
    evened = [_evened(row, line, name, width, dialect, may_end_empty) for row, line in uneven.items()]
    cells = cells.set_axis(np.setdiff1d(rows, list(uneven), assume_unique=True))
    return pd.concat([cells, pd.DataFrame(evened, index=list(uneven), dtype=str)]).sort_index()


def _uses_quotes(text: str, sep: str) -> bool:
    """Whether quotes wrap values. Many TSV writers quote nothing, as a title like "Weird" Al then shows."""
    if sep == "::" or '"' not in text:
        return False
    return sep not in ("\t", "|") or not re.search(rf'[{sep}]"[^"{sep}\n]+" *[^ "{sep}\n]', text)


def _evened(
    row: int, line: str, name: str, width: int, dialect: dict[str, Any], may_end_empty: bool
) -> list[str]:
    """A row's last empty cells may be missing, or surplus unless a shifted row would look the same."""
    cells = next(csv.reader([line], **dialect))
    if len(cells) > width and any(cell.strip() for cell in cells[0 if may_end_empty else width :]):
        shown = line.replace(_LONG_SEP, "::")[:80]
        raise ValueError(
            f"{name}, row {row}: {shown!r} has {len(cells)} cells, but there are {width} columns. "
            "Put quotes around a value that holds the separator, or name the separator with sep=."
        )
    return (cells + [""] * width)[:width]


def _check_quotes(text: str, name: str, sep: str, row: int) -> None:
    """Some cells span lines. That is right for an abstract, but a stray quote swallows rows the same way."""
    csv.field_size_limit(2**31 - 1)
    try:
        for _ in csv.reader(io.StringIO(text), delimiter=sep, strict=True):
            row += 1
    except csv.Error:
        raise ValueError(
            f"{name}, row {row}: a value opens with a quote that does not close at its end, which would "
            'swallow the rows below. Put the value in quotes, and write its own quotes as "".'
        ) from None
