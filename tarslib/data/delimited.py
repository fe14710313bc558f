"""Reads CSV, TSV and `::` files into cells of text."""

import csv
import re
import warnings
from collections import defaultdict
from typing import Any

import pandas as pd
import pyarrow as pa

from tarslib.data.columns import Wanted
from tarslib.data.quotes import Quoting, uses_quotes
from tarslib.data.table import Table

HEADER_WITHIN = 50

# With more candidates, a Western file with few accents is often taken for a Central European one.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = ["cp1252", "cp1251", "cp932", "cp949", "gb18030"]
# Stands in for a separator of several characters, such as "::", which CSV parsers do not take.
_LONG_SEP = "\x1f"
_SEPARATORS = f"{_LONG_SEP}\t;,|"  # a comma may be part of a column's name where a tab never is


def decode(content: bytes, name: str, encoding: str | None, *, is_western: bool = False) -> str:
    """The text, with plain line ends. An encoding other than Unicode is a guess, and comes with a warning.

    is_western: whether Windows-1252 is to be expected, as of GroupLens's older files.
    """
    import chardet

    chosen = encoding
    if not chosen:
        guess = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_UNICODE + _CODE_PAGES)
        chosen = guess["encoding"]
    if chosen is None:
        raise ValueError(f"{name} does not look like text. If it is, name its encoding with encoding=.")
    try:
        text = content.decode(chosen).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try 'utf-8', 'cp1252' or 'utf-16'.") from None
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{name}, row {row}: {content[error.start : error.end]!r} is not {chosen} text. Name the file's "
            "encoding, such as encoding='cp1250' or encoding='big5'."
        ) from None
    is_guess = not encoding and not chosen.lower().startswith(("utf", "ascii"))
    is_expected = is_western and chosen.endswith("1252")
    if is_guess and not is_expected and (word := re.search(r"[^\0-\x7f]\w*", text)):
        sample = text[max(word.start() - 15, 0) : word.end()].splitlines()[-1]
        warnings.warn(
            f"{name} is not Unicode, and was read as {chosen}. If {sample!r} looks wrong, name the right "
            f"encoding, such as encoding='cp1250'. If it looks right, encoding={chosen!r} ends this warning.",
            stacklevel=2,
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text


def read_delimited(
    text: str, name: str, wanted: Wanted | None, sep: str | None, quotes: bool | None = None
) -> Table:
    """The rows below the header that names the `wanted` columns. With None, all rows, in numbered columns."""
    if sep is not None and (not isinstance(sep, str) or not sep or set(sep) & set('"\r\n')):
        raise ValueError(f"sep must be the text between two cells, such as ';'; got {sep!r}.")
    head = text[:1_000_000].split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    if wanted is None:
        start = next((place for place, line in enumerate(head) if line.strip()), 0)
    else:
        any_sep = re.escape(sep) if sep else f"::|[{_SEPARATORS}]"
        start = wanted.header_row(re.split(any_sep, line) for line in head)
    sep = sep or _sniff(head[start], name)
    text = text[sum(len(line) + 1 for line in head[:start]) :]
    if not text.endswith("\n"):
        text += "\n"
    has_quotes = '"' in text and (uses_quotes(text, sep) if quotes is None else quotes)
    mark = sep
    if len(sep.encode()) > 1:
        mark = _LONG_SEP
        text = text.replace(sep, mark)
    quoting = Quoting(name, mark, is_trusted=bool(quotes)) if has_quotes else None
    cells = _cells(text, name, mark, start + 1, quoting)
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


def _cells(text: str, name: str, sep: str, first_row: int, quoting: Quoting | None) -> pd.DataFrame:
    """The cells in numbered columns, indexed by row. The first row says how many columns there are."""
    if quoting:
        width = quoting.count_columns(text)
        text = quoting.made_sound(text, first_row, width)
    else:
        width = text[: text.index("\n")].count(sep) + 1
    cells, uneven = _parse(text, sep, width, quoting)
    rows = pd.RangeIndex(len(cells) + len(uneven)) + first_row
    if not uneven:
        return cells.set_axis(rows)

    cells = cells.set_axis(rows.delete([line.number - 1 for line in uneven]))
    # If rows may end in an empty cell, a row that a separator has shifted looks like one with a surplus.
    may_end_empty = ((cells[width - 1] == "") & (cells[0] != "")).any()
    lines_by_width: dict[int, dict[int, str]] = defaultdict(dict)
    for line in uneven:
        lines_by_width[line.actual_columns][line.number - 1 + first_row] = line.text
    parts = [cells]
    for other_width, lines in lines_by_width.items():
        part = _parse("\n".join(lines.values()) + "\n", sep, other_width, quoting)[0].set_axis(list(lines))
        if other_width > width:
            _require_empty(part if may_end_empty else part.iloc[:, width:], lines, name, width, other_width)
        elif quoting:
            quoting.check_short_rows(lines, width)
        parts.append(part.reindex(columns=range(width), fill_value=""))
    return pd.concat(parts).sort_index()


def _parse(text: str, sep: str, width: int, quoting: Quoting | None) -> tuple[pd.DataFrame, list[Any]]:
    """The rows that have this many cells, and Arrow's record of each other row."""
    from pyarrow import csv as arrow_csv

    uneven = []

    def set_aside(line: Any) -> str:
        uneven.append(line)
        return "skip"

    content = text.encode()
    names = [str(place) for place in range(width)]
    cells = arrow_csv.read_csv(
        pa.py_buffer(content),
        # Arrow numbers the rows only on one thread, and needs each row to fit in a block.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(content) + 1, 2**30)),
        arrow_csv.ParseOptions(
            delimiter=sep,
            quote_char='"' if quoting else False,
            newlines_in_values=quoting is not None,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    return cells.to_pandas().set_axis(range(width), axis="columns"), uneven


def _require_empty(cells: pd.DataFrame, lines: dict[int, str], name: str, width: int, n_cells: int) -> None:
    """These cells are from rows that are too long, which is harmless only if nothing is in them."""
    is_filled = cells.apply(lambda column: column.str.strip() != "").any(axis="columns")
    if is_filled.any():
        row = is_filled.idxmax()
        line = lines[row].replace(_LONG_SEP, "::")
        raise ValueError(
            f"{name}, row {row}: {line[:80]!r} has {n_cells} cells, but there are {width} columns. "
            "Put quotes around a value that holds the separator, or name the separator with sep=."
        )
