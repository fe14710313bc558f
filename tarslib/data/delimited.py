"""Reads CSV, TSV and `::` files into cells of text."""

import csv
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tarslib.data.columns import Wanted
from tarslib.data.table import Table

HEADER_WITHIN = 50

# With more candidates, a Western file with few accents is often taken for a Central European one.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = ["cp1252", "cp1251", "cp932", "cp949", "gb18030"]
# Stands in for a separator of several characters, such as "::", which CSV parsers do not take.
_LONG_SEP = "\x1f"
_SEPARATORS = f"{_LONG_SEP}\t;,|"  # a comma may be part of a column's name where a tab never is
_QUOTE_ADVICE = (
    'Put that value in quotes and write its own quotes as "", or say quotes=False if the file uses no '
    "quotes around its values."
)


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
    has_quotes = '"' in text and (_uses_quotes(text, sep) if quotes is None else quotes)
    mark = sep
    if len(sep.encode()) > 1:
        mark = _LONG_SEP
        text = text.replace(sep, mark)
    reader = _Reader(name, mark, first_row=start + 1, has_quotes=has_quotes, trusts_quotes=bool(quotes))
    cells = reader.read(text)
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


def _uses_quotes(text: str, sep: str) -> bool:
    """Whether quotes wrap values. Many TSV writers quote nothing, as a title like "Weird" Al then shows."""
    if sep in ("\t", "|"):
        return not re.search(rf'[{sep}]"[^"{sep}\n]+" *[^ "{sep}\n]', text)
    return sep != "::"


def _is_row_like(cells: list[str], id_above: str, width: int) -> bool:
    """Whether a line starts as the row above it does, and has the cells of a row."""
    start = cells[0].strip(' "')
    if id_above.isdigit() and start.isdigit():
        return len(cells) > 1
    starts_as_prose = " " in start and " " not in id_above and '"' not in id_above
    return len(cells) >= width and not starts_as_prose and not id_above.isdigit()


@dataclass
class _Reader:
    """Arrow's CSV reader, and the checks that it lacks: it takes every quote at its word.

    trusts_quotes: whether the user said that quotes wrap values, even values that look like rows.
    """

    name: str
    sep: str
    first_row: int
    has_quotes: bool
    trusts_quotes: bool

    def read(self, text: str) -> pd.DataFrame:
        """The cells in numbered columns, indexed by row. The first row says how many columns there are."""
        width = self._width(text)
        if self.has_quotes:
            text = self._with_sound_quotes(text, width)
        cells, uneven = self._parse(text, width)
        rows = pd.RangeIndex(len(cells) + len(uneven)) + self.first_row
        if not uneven:
            return cells.set_axis(rows)
        cells = cells.set_axis(rows.delete([line.number - 1 for line in uneven]))
        # If rows may end in an empty cell, a row that a separator has shifted looks like one with a surplus.
        may_end_empty = ((cells[width - 1] == "") & (cells[0] != "")).any()
        lines_by_width: dict[int, dict[int, str]] = defaultdict(dict)
        for line in uneven:
            lines_by_width[line.actual_columns][rows[line.number - 1]] = line.text
        parts = [cells]
        for other_width, lines in lines_by_width.items():
            part = self._parse("\n".join(lines.values()) + "\n", other_width)[0].set_axis(list(lines))
            if other_width > width:
                self._check_surplus(part, lines, width, may_end_empty)
            elif self.has_quotes and not self.trusts_quotes:
                self._check_short_rows(lines, width)
            parts.append(part.reindex(columns=range(width), fill_value=""))
        return pd.concat(parts).sort_index()

    def _parse(self, text: str, width: int) -> tuple[pd.DataFrame, list[Any]]:
        """The rows that have this many cells, and Arrow's record of each other row."""
        from pyarrow import csv as arrow_csv

        uneven = []

        def set_aside(line: Any) -> str:
            uneven.append(line)
            return "skip"

        content = text.encode()
        names = [str(place) for place in range(width)]
        # Arrow numbers the rows only on one thread, and needs each row to fit in a block.
        block_size = min(len(content) + 1, 2**30)
        cells = arrow_csv.read_csv(
            pa.py_buffer(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=block_size),
            arrow_csv.ParseOptions(
                delimiter=self.sep,
                quote_char='"' if self.has_quotes else False,
                newlines_in_values=self.has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
        return cells.to_pandas().set_axis(range(width), axis="columns"), uneven

    def _width(self, text: str) -> int:
        head = text[:100_000]
        if self.has_quotes:
            sep = re.escape(self.sep)
            head = re.sub(rf'(?<![^{sep}\n]) *"[^"]*(?:""[^"]*)*" *(?=[{sep}\n])', "", head)
        return head.partition("\n")[0].count(self.sep) + 1

    def _with_sound_quotes(self, text: str, width: int) -> str:
        """The text with quotes only where Arrow reads them rightly. Swallowed rows are an error."""
        sep = re.escape(self.sep)
        sound_cell = rf'(?:"[^"\n]*(?:""[^"\n]*)*"| *(?:[^ "{sep}\n][^{sep}\n]*)?)[{sep}\n]'
        if pc.match_substring_regex(pa.scalar(text, pa.large_string()), rf"^(?:{sound_cell})*$").as_py():
            return text
        other_cell = rf' *"(?P<value>[^"]*+(?:""[^"]*+)*+)(?P<close>"?)(?P<tail>[^{sep}\n]*)(?P<end>.?)'
        pieces = []
        row = self.first_row
        for match in re.finditer(rf"(?P<sound>(?:{sound_cell})*+)(?:{other_cell})?", text, re.DOTALL):
            pieces.append(match["sound"])
            row += match["sound"].count("\n")
            if match["value"] is not None:
                pieces.append(self._sound_cell(match, row, width) + match["end"])
                row += match["end"].count("\n")
        return "".join(pieces)

    def _sound_cell(self, match: re.Match[str], row: int, width: int) -> str:
        """A cell that opens with a quote, and spans lines or has something before or after its quotes."""
        value = match["value"]
        tail = match["tail"].rstrip()
        holds_cells = "\n" in value or self.sep in value
        if not match["close"] or (tail and holds_cells):
            raise ValueError(
                f"{self.name}, row {row}: a value opens with a quote that does not close at its end, and "
                f"would swallow what follows: {value[:40]!r}. {_QUOTE_ADVICE}"
            )
        if tail:  # the quotes in "Weird" Al are part of the value
            as_written = f'"{value}"{tail}'
            return '"' + as_written.replace('"', '""') + '"'
        if "\n" in value and not self.trusts_quotes:
            start = match.string.rfind("\n", 0, match.start("value")) + 1
            end = match.string.find("\n", match.end("value"))
            if self._look_like_rows(match.string[start:end], width):
                self._refuse_stray_quotes(row, value, "rows")
        return f'"{value}"'

    def _look_like_rows(self, text: str, width: int) -> bool:
        """Whether the lines after the first are rows, and not the lines of a text such as an abstract."""
        lines = [line for line in text.split("\n") if line.strip()]
        # In prose a space follows each comma. Between cells it does not, unless the file is spaced so.
        before_value = lines[0].partition('"')[0]
        is_spaced = self.sep not in ",;" or f"{self.sep} " in before_value
        between_cells = re.escape(self.sep) if is_spaced else f"{self.sep}(?! )"
        first, *others = [re.split(between_cells, line) for line in lines]
        n_rows = sum(_is_row_like(cells, first[0].strip(), width) for cells in others)
        return n_rows > len(others) / 2 and (len(first) >= width or n_rows > 1)

    def _check_short_rows(self, lines: dict[int, str], width: int) -> None:
        """A row may lack its last cells, but not because two stray quotes join some of them."""
        separator = re.compile(f"{re.escape(self.sep)}(?! )")
        for row, line in lines.items():
            if '"' in line and len(separator.findall(line)) == width - 1:
                self._refuse_stray_quotes(row, line.partition('"')[2], "cells")

    def _refuse_stray_quotes(self, row: int, value: str, swallowed: str) -> None:
        raise ValueError(
            f"{self.name}, row {row}: a value opens with a quote, and seems to swallow other {swallowed} up "
            f"to the next quote: {value[:80]!r}. {_QUOTE_ADVICE} If it really is one value, say quotes=True."
        )

    def _check_surplus(self, cells: pd.DataFrame, lines: dict[int, str], width: int, strict: bool) -> None:
        """Cells beyond the last column must be empty. If `strict`, the whole row must be."""
        checked = cells if strict else cells.iloc[:, width:]
        is_bad = checked.apply(lambda column: column.str.strip() != "").any(axis="columns")
        if is_bad.any():
            row = is_bad.idxmax()
            line = lines[row].replace(_LONG_SEP, "::")
            raise ValueError(
                f"{self.name}, row {row}: {line[:80]!r} has {cells.shape[1]} cells, but there are {width} "
                "columns. Put quotes around a value that holds the separator, or name the right one in sep=."
            )
