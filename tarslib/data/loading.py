"""`load`: from a name or a path to a Dataset."""

import difflib
import os
from pathlib import Path
from typing import Any

import pandas as pd

from tarslib.data import citeulike, hepth
from tarslib.data.archives import File, files_at
from tarslib.data.bundled import BUNDLED, bundled_folder, read_bundled
from tarslib.data.columns import ColumnNames, Wanted
from tarslib.data.dataset import Dataset
from tarslib.data.download import DOWNLOADS, fetch
from tarslib.data.formats import TABLE_ENDINGS, TextOptions, read_table
from tarslib.data.log import Conditions, ExtraNames
from tarslib.data.movielens import LAYOUTS, with_years_from_titles
from tarslib.data.synthetic import synthetic_library
from tarslib.data.table import Table

NAMES = sorted({*BUNDLED, "movielens-sample", "synthetic-library", *DOWNLOADS})


class _UnknownData(FileNotFoundError, ValueError):
    """A word that is neither a data set's name nor a file, and may have been meant as either."""


def load(
    source: str | Path,
    items: str | Path | pd.DataFrame | None = None,
    *,
    columns: ColumnNames | None = None,
    keep_columns: ExtraNames | None = None,
    where: Conditions | None = None,
    anonymous: str | None = None,
    decimal: str | None = None,
    time_format: str | None = None,
    latest_year: int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    quotes: bool | None = None,
) -> Dataset:
    """A named data set, or your own log from a file, a folder or an archive.

    source: "movielens-pooled", "hep-th", "groceries", "movielens-sample" or "synthetic-library", which need
        no network; "ml-100k", "ml-1m", "ml-10m", "ml-25m", "ml-32m" or "ml-latest-small", from TARSLIB_DATA
        or else downloaded once; "citeulike", from TARSLIB_DATA.
        Or a path to CSV, TSV or `::` text, Parquet, JSON Lines or Excel,
        compressed or not, or to a MovieLens, RecBole or citeulike folder or zip.
    items: a file or a DataFrame that describes the items.
    columns, keep_columns, where, anonymous, decimal, time_format, latest_year: as for `Dataset`.
    sep, encoding: for text files, where the guess is wrong.
    quotes: False if a quote in a text file is a character like any other. True if quotes wrap values, even
        values that look like rows.

    Nothing is dropped or guessed silently: an error names the file, row, column and value.

    >>> data = load("movielens-sample")
    >>> len(data), data.items.loc[1, "title"]
    (100004, 'Toy Story (1995)')
    """
    table_options: dict[str, Any] = {
        "columns": columns,
        "keep_columns": keep_columns,
        "where": where,
        "anonymous": anonymous,
        "decimal": decimal,
        "time_format": time_format,
        "latest_year": latest_year,
    }
    text_options = TextOptions(sep, encoding, quotes)
    all_options = {"items": items, **table_options, **vars(text_options)}
    if isinstance(source, str) and source in (*BUNDLED, "synthetic-library"):
        _refuse(all_options, source)
        return read_bundled(source) if source in BUNDLED else synthetic_library()
    path, name = _locate(source)
    files = files_at(path)
    by_name = {file.name.lower(): file for file in files} | {file.plain_name: file for file in files}
    if {hepth.ABSTRACTS.lower(), hepth.CITATIONS.lower()} <= by_name.keys():
        _refuse(all_options, name)
        return hepth.read_hepth(by_name[hepth.ABSTRACTS.lower()], by_name[hepth.CITATIONS.lower()])
    if "mult.dat" in by_name or name == "citeulike":
        _refuse(all_options, name)
        if missing := [part for part in citeulike.FILES if part not in by_name]:
            raise FileNotFoundError(f"{name} lacks {', '.join(missing)}, of the citeulike set's five files.")
        return citeulike.read_citeulike(by_name, name)

    in_log, in_items = Wanted.of_both_tables(columns)
    log_file, item_file = _log_and_items(files, name)
    log = read_table(log_file, in_log, text_options)
    item_table: pd.DataFrame | Table | None = None
    if isinstance(items, pd.DataFrame):
        item_table = items
    elif items is not None:
        item_path = _existing(items, "items")
        item_table = read_table(_only_table(files_at(item_path), item_path.name), in_items, text_options)
    elif item_file is not None:
        item_table = read_table(item_file, in_items, text_options)
    data = Dataset(log, item_table, name=name, **table_options)
    if "released" not in in_items.given:
        # Titles from the log are judged one by one, or later rows would decide about earlier items.
        data.items = with_years_from_titles(data.items, min_share=0 if item_table is None else 0.9)
    return data


def _locate(source: str | Path) -> tuple[Path, str]:
    """Where the data is, and what to call it."""
    if isinstance(source, str):
        if source == "movielens-sample":
            return bundled_folder("data") / "movielens-sample.zip", source
        if source in DOWNLOADS:
            return fetch(source), source
        looks_like_name = source != "" and not set(source) & set("./\\~")
        if looks_like_name and not Path(source).exists():
            near = difflib.get_close_matches(source.lower(), NAMES, n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise _UnknownData(
                f"{source!r} is neither a file nor a named data set.{hint} The names are: {', '.join(NAMES)}."
            )
    path = _existing(source, "source")
    if path.name in ("", ".."):
        return path, path.resolve().name
    return path, path.name


def _existing(path: str | Path, what: str) -> Path:
    if not isinstance(path, str | os.PathLike) or path == "":
        got = repr(path) if isinstance(path, str) else type(path).__name__
        raise ValueError(f"{what} must be a name or a path; got {got}. For a DataFrame, use tl.Dataset.")
    found = Path(path).expanduser()
    if not found.exists():
        raise FileNotFoundError(f"There is no file or folder {found.absolute()}.")
    return found


def _refuse(options: dict[str, Any], name: str) -> None:
    for option, value in options.items():
        if value is not None:
            raise ValueError(f"{name} has a fixed layout, so {option}= does not apply to it.")


def _log_and_items(files: list[File], name: str) -> tuple[File, File | None]:
    """The two files of a known layout, or else the only table."""
    names = [file.plain_name for file in files]
    recbole = {log: log.removesuffix(".inter") + ".item" for log in names if log.endswith(".inter")}
    layouts = [(log, items) for log, items in (LAYOUTS | recbole).items() if log in names]
    if len(layouts) == 1:
        log, items = layouts[0]
        if names.count(log) == 1 and names.count(items) <= 1:
            by_name = dict(zip(names, files, strict=True))
            return by_name[log], by_name.get(items)
    return _only_table(files, name), None


def _only_table(files: list[File], name: str) -> File:
    if len(files) == 1:
        return files[0]
    tables = [file for file in files if file.plain_name.endswith(TABLE_ENDINGS)]
    tables = [file for file in tables if not file.plain_name.startswith("readme")]
    if len(tables) != 1:
        held = ", ".join(file.name for file in (tables or files)[:10]) or "no files"
        raise ValueError(
            f"{name} is not a layout that tarslib knows: it holds {held}. Give the path of the log itself, "
            "and that of its item table as items=."
        )
    return tables[0]
