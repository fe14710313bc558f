"""Finds stray quotes in delimited text.

A CSV reader takes every quote at its word. In a file that quotes nothing, one title that starts with a quote
and a later one that ends in 12" then become one value, and the rows between them vanish.
"""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

_ADVICE = (
    'Put that value in quotes and write its own quotes as "", or say quotes=False if the file uses no '
    "quotes around its values."
)


def uses_quotes(text: str, sep: str) -> bool:
    """Whether quotes wrap values. Many TSV writers quote nothing, as a title like "Weird" Al then shows."""
    if sep in ("\t", "|"):
        return not re.search(rf'[{sep}]"[^"{sep}\n]+" *[^ "{sep}\n]', text)
    return sep != "::"


@dataclass
class Quoting:
    """The quotes of the file `name`, whose cells are separated by the one character `sep`.

    is_trusted: whether the user said that quotes wrap values, even values that look like rows.
    """

    name: str
    sep: str
    is_trusted: bool

    def count_columns(self, text: str) -> int:
        """The number of cells in the first row."""
        sep = re.escape(self.sep)
        quoted_cell = rf'(?<![^{sep}\n]) *"[^"]*(?:""[^"]*)*" *(?=[{sep}\n])'
        first_row = re.sub(quoted_cell, "", text[:100_000]).partition("\n")[0]
        return first_row.count(self.sep) + 1

    def made_sound(self, text: str, first_row: int, width: int) -> str:
        """The text with quotes only where a CSV reader reads them rightly. Swallowed rows are an error."""
        sep = re.escape(self.sep)
        quoted_on_one_line = r'"[^"\n]*(?:""[^"\n]*)*"'
        unquoted = rf' *(?:[^ "{sep}\n][^{sep}\n]*)?'
        sound_cell = rf"(?:{quoted_on_one_line}|{unquoted})[{sep}\n]"
        # Most files have only sound cells, and Arrow's regular expressions see that much faster.
        if pc.match_substring_regex(pa.scalar(text, pa.large_string()), rf"^(?:{sound_cell})*$").as_py():
            return text
        other_cell = rf' *"(?P<value>[^"]*+(?:""[^"]*+)*+)(?P<close>"?)(?P<tail>[^{sep}\n]*)'
        pieces = []
        n_copied = 0
        row = first_row
        for match in re.finditer(rf"(?P<sound>(?:{sound_cell})*+)(?:(?P<cell>{other_cell})|\Z)", text):
            row += match["sound"].count("\n")
            if match["cell"] is None:
                break
            cell = self._sound_cell(match, row, width)
            if cell != match["cell"]:
                pieces += [text[n_copied : match.start("cell")], cell]
                n_copied = match.end("cell")
        return "".join([*pieces, text[n_copied:]])

    def check_short_rows(self, lines: dict[int, str], width: int) -> None:
        """A row may lack its last cells, but not because two stray quotes join some of them."""
        for row, line in lines.items():
            if '"' in line and len(self._between_cells(line).split(line)) == width:
                self._refuse_unless_trusted(row, line.partition('"')[2], "cells")

    def _sound_cell(self, match: re.Match[str], row: int, width: int) -> str:
        """A cell that opens with a quote, and spans lines or has something before or after its quotes."""
        value = match["value"]
        tail = match["tail"].rstrip()
        if not match["close"] or (tail and ("\n" in value or self.sep in value)):
            raise ValueError(
                f"{self.name}, row {row}: a value opens with a quote that does not close at its end, and "
                f"would swallow what follows: {value[:40]!r}. {_ADVICE}"
            )
        if tail:  # the quotes in "Weird" Al are part of the value
            as_written = f'"{value}"{tail}'
            return '"' + as_written.replace('"', '""') + '"'
        if "\n" in value:
            text = match.string
            start = text.rfind("\n", 0, match.start("value")) + 1
            end = text.find("\n", match.end("value"))
            if self._look_like_rows(text[start:end], width):
                self._refuse_unless_trusted(row, value, "rows")
        return f'"{value}"'

    def _look_like_rows(self, text: str, width: int) -> bool:
        """Whether these lines are rows, and not one row with a long text such as an abstract."""
        between_cells = self._between_cells(text)
        if not between_cells.search(text, text.index("\n")):
            return False  # as with most texts, which saves splitting their lines
        first, *others = [between_cells.split(line) for line in text.split("\n") if line.strip()]
        n_rows = sum(self._is_row_like(cells, first[0].strip(), width) for cells in others)
        return n_rows > len(others) / 2 and (len(first) >= width or n_rows > 1)

    def _between_cells(self, line: str) -> re.Pattern[str]:
        """In prose a space follows each comma. Between cells it does not, unless the file is spaced so."""
        is_spaced = self.sep not in ",;" or f"{self.sep} " in line[: line.index('"')]
        return re.compile(re.escape(self.sep) if is_spaced else f"{self.sep}(?![ \n])")

    def _is_row_like(self, cells: list[str], id_above: str, width: int) -> bool:
        if len(cells) < 2 or any(cell.strip() for cell in cells[width:]):
            return False
        start = cells[0].strip(' "')
        if len(cells) < width:
            return start.isdigit() and id_above.isdigit()
        # One comma is weak evidence: prose has them too, as in "SU(2,1)".
        if width == 2 and self.sep == "," and id_above.isdigit():
            return start.isalnum() and not start.isalpha()
        return True

    def _refuse_unless_trusted(self, row: int, value: str, swallowed: str) -> None:
        if not self.is_trusted:
            raise ValueError(
                f"{self.name}, row {row}: a value opens with a quote, and seems to swallow other {swallowed} "
                f"up to the next quote: {value[:80]!r}. {_ADVICE} If it really is one value, say quotes=True."
            )
