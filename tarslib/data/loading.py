"""`load`: from a name or a path to a Dataset."""

import difflib
import os
from collections import Counter
from pathlib import Path

import pandas as pd

from tarslib.data import citeulike, hepth
from tarslib.data.archives import File, files_at
from tarslib.data.bundled import BUNDLED, bundled_folder, read_bundled
from tarslib.data.columns import ColumnNames, Wanted
from tarslib.data.dataset import Dataset
from tarslib.data.download import DOWNLOADS, fetch
from tarslib.data.formats import TABLE_ENDINGS, read_table
from tarslib.data.movielens import LAYOUTS, with_years_from_titles
from tarslib.data.synthetic import synthetic_library

NAMES = sorted({*BUNDLED, "movielens-sample", "synthetic-library", *DOWNLOADS})


class _UnknownData(FileNotFoundError, ValueError):
    """A word that is neither a data set's name nor a file, and may have been meant as either."""


def load(
    source: str | Path,
    items: str | Path | pd.DataFrame | None = None,
    *,
    columns: ColumnNames | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    time_format: str | None = None,
) -> Dataset:
    """A named data set, or your own log from a file, a folder or an archive.

    source: "movielens-pooled", "hep-th", "groceries", "movielens-sample" or "synthetic-library", which need
        no network; "ml-100k", "ml-1m", "ml-10m", "ml-25m", "ml-32m" or "ml-latest-small", from TARSLIB_DATA
        or else downloaded once; "citeulike", from TARSLIB_DATA.
        Or a path to CSV, TSV or `::` text, Parquet, JSON Lines or Excel,
        compressed or not, or to a MovieLens, RecBole or citeulike folder or zip.
    items: a file or a DataFrame that describes the items.
    sep, encoding: for text files, where the guess is wrong.
    columns, decimal, time_format: as for `Dataset`.

    Nothing is dropped or guessed silently: an error names the file, row, column and value.

    >>> data = load("movielens-sample")
    >>> len(data), data.items.loc[1, "title"]
    (100004, 'Toy Story (1995)')
    """
    options = {"items": items, "columns": columns, "sep": sep, "decimal": decimal}
    options |= {"encoding": encoding, "time_format": time_format}
    given = [option for option, value in options.items() if value is not None]
    if isinstance(source, str) and source == "synthetic-library":
        _refuse(given, source)
        return synthetic_library()
    if isinstance(source, str) and source in BUNDLED:
        _refuse(given, source)
        return read_bundled(source)
    path, name = _locate(source)
    files = files_at(path)
    by_name = {file.name.lower(): file for file in files} | {file.plain_name: file for file in files}
    if {hepth.ABSTRACTS.lower(), hepth.CITATIONS.lower()} <= by_name.keys():
        _refuse(given, name)
        return hepth.read_hepth(by_name[hepth.ABSTRACTS.lower()], by_name[hepth.CITATIONS.lower()])
    if "mult.dat" in by_name or name == "citeulike":
        _refuse(given, name)
        if missing := [part for part in citeulike.FILES if part not in by_name]:
            raise FileNotFoundError(f"{name} lacks {', '.join(missing)}, of the citeulike set's five files.")
        return citeulike.read_citeulike(by_name, name)

    in_log, in_items = Wanted.of_both_tables(columns)
    log_file, item_file = _log_and_items(files, name)
    log = read_table(log_file, in_log, sep, encoding)
    if items is not None and not isinstance(items, pd.DataFrame):
        item_path = _existing(items, "items")
        item_file = _only_table(files_at(item_path), item_path.name)
    described = (
        items
        if isinstance(items, pd.DataFrame)
        else item_file and read_table(item_file, in_items, sep, encoding)
    )
    data = Dataset(log, described, columns=columns, decimal=decimal, time_format=time_format, name=name)
    if "released" not in in_items.given:
        data.items = with_years_from_titles(data.items)
    return data


def _locate(source: str | Path) -> tuple[Path, str]:
    """Where the data is, and what to call it."""
    if isinstance(source, str):
        if source == "movielens-sample":
            return bundled_folder("data") / "movielens-sample.zip", source
        if source in DOWNLOADS:
            return fetch(source), source
        if source and not set(source) & set("./\\~") and not Path(source).exists():
            near = difflib.get_close_matches(source.lower(), NAMES, n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise _UnknownData(
                f"{source!r} is neither a file nor a named data set.{hint} The names are: {', '.join(NAMES)}."
            )
    path = _existing(source, "source")
    return path, path.resolve().name if path.name in ("", "..") else path.name


def _existing(path: str | Path, what: str) -> Path:
    if not isinstance(path, str | os.PathLike) or path == "":
        got = repr(path) if isinstance(path, str) else type(path).__name__
        raise ValueError(f"{what} must be a name or a path; got {got}. For a DataFrame, use tl.Dataset.")
    found = Path(path).expanduser()
    if not found.exists():
        raise FileNotFoundError(f"There is no file or folder {found.absolute()}.")
    return found


def _refuse(options: list[str], name: str) -> None:
    if options:
        raise ValueError(f"{name} has a fixed layout, so {options[0]}= does not apply to it.")


def _log_and_items(files: list[File], name: str) -> tuple[File, File | None]:
    by_name, copies = {file.plain_name: file for file in files}, Counter(file.plain_name for file in files)
    recbole = {log: log.removesuffix(".inter") + ".item" for log in by_name if log.endswith(".inter")}
    pairs = [(log, items) for log, items in (LAYOUTS | recbole).items() if log in by_name]
    if len(pairs) == 1 and all(copies[part] < 2 for part in pairs[0]):
        return by_name[pairs[0][0]], by_name.get(pairs[0][1])
    return _only_table(files, name), None


def _only_table(files: list[File], name: str) -> File:
    tables = [file for file in files if file.plain_name.endswith(TABLE_ENDINGS)]
    tables = (
        files if len(files) == 1 else [file for file in tables if not file.plain_name.startswith("readme")]
    )
    if len(tables) != 1:
        held = ", ".join(file.name for file in (tables or files)[:10]) or "no files"
        raise ValueError(
            f"{name} is not a layout that tarslib knows: it holds {held}. Give the path of the log itself, "
            "and that of its item table as items=."
        )
    return tables[0]
