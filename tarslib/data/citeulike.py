"""The folder that comes with the T-CTR paper: citeulike bookmarks, and each paper's word counts."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tarslib.data.archives import File
from tarslib.data.dataset import Dataset
from tarslib.data.delimited import decode
from tarslib.data.table import Column, Table

# The files that must be there. users.dat is followed where it is there too.
FILES = ("ratings.csv", "citeulike_id_doc_id_map.csv", "userhash_user_id_map.csv", "mult.dat", "terms.csv")


def read_citeulike(files: Mapping[str, File], name: str) -> Dataset:
    """Users keep their hashes, and papers their citeulike ids."""
    log = _first_columns(files["ratings.csv"], ["user", "item", "time"])
    papers = _first_columns(files["citeulike_id_doc_id_map.csv"], ["item", "document"])
    users = _first_columns(files["userhash_user_id_map.csv"], ["user", "number"])

    words = _words(files["mult.dat"], _terms(files["terms.csv"]))
    document_numbers = _line_numbers(papers, len(words), "mult.dat")
    papers.frame["words"] = words.take(document_numbers.to_numpy()).to_pandas().array

    is_mapped = log.frame["user"].isin(users.frame["user"]) & log.frame["item"].isin(papers.frame["item"])
    log = _keep_rows(log, is_mapped.to_numpy(), "the two map files")
    if "users.dat" in files:
        libraries = _libraries(files["users.dat"])
        user_numbers = _line_numbers(users, len(libraries), "users.dat")
        log_pairs = pd.MultiIndex.from_arrays(
            [log.frame["user"].map(user_numbers), log.frame["item"].map(document_numbers)]
        )
        listed_pairs = [(user, document) for user, library in enumerate(libraries) for document in library]
        log = _keep_rows(log, log_pairs.isin(listed_pairs), "users.dat")

    data = Dataset(log, replace(papers, frame=papers.frame[["item", "words"]]), name=name)
    # A bookmark has one row for each of its tags. The earliest row stays.
    return data.subset(~data.interactions.duplicated(["user", "item"]))


def _lines(file: File, name: str) -> Column:
    """A file's lines as a column called `name`, so that an error can point at one of them."""
    text = decode(file.read(), file.name, None)
    lines = pd.Series(text.rstrip().split("\n"), name=name)
    lines.index += 1
    return Column(lines, Table(pd.DataFrame(), file.name))


def _first_columns(file: File, names: list[str]) -> Table:
    """The first columns, below a header that could say anything.

    Lines are split at plain commas, as the paper's author splits them. A CSV reader would take a lone quote
    in a tag for the start of a long value, and swallow the rows below it.
    """
    lines = _lines(file, "line").text
    rows = lines[lines != ""].iloc[1:]
    cells = rows.str.split(",", n=len(names), expand=True)
    if cells.shape[1] < len(names):
        raise ValueError(f"{file.name} needs a header, and then rows of {', '.join(names)}, between commas.")
    columns = {name: cells[place].fillna("").str.strip('" ') for place, name in enumerate(names)}
    return Table(pd.DataFrame(columns), file.name, typed=False)


def _line_numbers(id_map: Table, n_lines: int, file_name: str) -> pd.Series:
    """For each id of a map file, the line of `file_name` that describes it, counted from 0."""
    ids = id_map.column(0)
    ids.refuse(ids.text.duplicated(), "is in this file twice.")
    column = id_map.column(1)
    numbers = pd.to_numeric(column.text, errors="coerce")
    column.refuse(~numbers.isin(range(n_lines)), f"is not a line of {file_name}, counted from 0.")
    return numbers.astype(int).set_axis(ids.text)


def _keep_rows(log: Table, is_listed: np.ndarray, where: str) -> Table:
    """The rows that belong to the set. A warning counts the others."""
    if not is_listed.any():
        raise ValueError(f"No row of {log.source} has its user and its paper in {where}.")
    n_left_out = (~is_listed).sum()
    if n_left_out:
        warnings.warn(
            f"{log.source}: {n_left_out:,} of {len(is_listed):,} rows are left out, "
            f"because their user and paper are not in {where}.",
            stacklevel=2,
        )
    return replace(log, frame=log.frame[is_listed])


def _libraries(file: File) -> list[list[int]]:
    """Each user's document numbers. The line "2 0 5" says that this user has two documents, 0 and 5."""
    lines = _lines(file, "documents")
    is_numbers = lines.text.str.fullmatch(r"[0-9]{1,9}(\s+[0-9]{1,9})*")
    lines.refuse(~is_numbers, "is not a count followed by document numbers, such as '2 0 5'.")
    rows = [[int(number) for number in line.split()] for line in lines.text]
    has_wrong_count = [row[0] != len(row) - 1 for row in rows]
    lines.refuse(has_wrong_count, "does not have as many documents as its first number says.")
    return [row[1:] for row in rows]


def _terms(file: File) -> list[str]:
    """Each term as one token."""
    terms = _lines(file, "term")
    terms.refuse(terms.is_empty, "is no term, and would shift the number of every term below it.")
    return [re.sub(r"\s+", "_", term.strip('",; ')) for term in terms.text]


def _words(file: File, terms: list[str]) -> pa.Array:
    """Each document's words, between spaces. The line "2 0:1 5:3" has term 0 once, and term 5 three times.

    The real file has millions of such pairs, so Arrow splits them and no Python loop does.
    """
    lines = _lines(file, "counts")
    is_counts = lines.text.str.fullmatch(r"[0-9]+(\s+[0-9]{1,9}:[0-9]{1,6})*")
    lines.refuse(~is_counts, "is not a line of word counts such as '2 0:1 5:3'.")
    n_lines = len(is_counts)

    pairs_by_line = pc.list_slice(pc.ascii_split_whitespace(pa.array(lines.text)), 1)
    line_of_pair = pc.list_parent_indices(pairs_by_line).to_numpy()
    pairs = pc.split_pattern(pc.list_flatten(pairs_by_line), ":")
    numbers = pc.list_flatten(pairs).cast(pa.int32()).to_numpy()
    term_numbers = numbers[0::2]
    counts = numbers[1::2]
    has_unknown_term = np.isin(np.arange(n_lines), line_of_pair[term_numbers >= len(terms)])
    lines.refuse(has_unknown_term, f"counts a term beyond the {len(terms):,} that there are.")

    all_words = pa.array(terms, pa.large_string()).take(np.repeat(term_numbers, counts))
    words_per_line = np.bincount(line_of_pair, weights=counts, minlength=n_lines).astype(np.int64)
    line_starts = np.cumulative_sum(words_per_line, include_initial=True)
    documents = pa.LargeListArray.from_arrays(line_starts, all_words)
    return pc.binary_join(documents, pa.scalar(" ", pa.large_string()))
