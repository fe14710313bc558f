"""The folder that comes with the T-CTR paper: citeulike bookmarks, and each paper's word counts."""

import re
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tarslib.data.archives import File
from tarslib.data.dataset import Dataset
from tarslib.data.delimited import decode, read_delimited
from tarslib.data.table import Column, Table
from tarslib.data.values import read_numbers

FILES = ("ratings.csv", "citeulike_id_doc_id_map.csv", "userhash_user_id_map.csv", "mult.dat", "terms.csv")


def read_citeulike(files: Mapping[str, File], name: str) -> Dataset:
    """Users keep their hashes and papers their citeulike ids. A pair has a row a tag: the first stays."""
    ratings, paper_map, user_map, counts, terms = (files[part] for part in FILES)
    log = _by_position(ratings, ["user", "item", "time"])
    papers, users = _by_position(paper_map, ["item", "document"]), _by_position(user_map, ["user"])
    words = _words(counts, _terms(terms))
    document = read_numbers(papers.column(1), ".")
    papers.column(1).refuse(~np.isin(document, np.arange(len(words))), f"is not a line of {counts.name}.")
    papers.frame["words"] = words.take(document.astype(int)).to_pandas().array
    is_mapped = log.column(0).text.isin(users.column(0).text) & log.column(1).text.isin(papers.column(0).text)
    if not is_mapped.any():
        raise ValueError(f"No row of {ratings.name} has its user and its paper in the two map files.")
    if n_unmapped := (~is_mapped).sum():
        message = f"{n_unmapped:,} rows are left out, as their user or paper is not in the map files."
        warnings.warn(f"{ratings.name}: {message}", stacklevel=2)
    log.frame = log.frame[is_mapped]
    data = Dataset(log, papers, name=name)
    return data.subset(~data.interactions.duplicated(["user", "item"]))


def _by_position(file: File, names: list[str]) -> Table:
    """The first columns, below a header that could say anything."""
    table = read_delimited(decode(file.read(), file.name, None), file.name, None, None)
    if table.frame.shape[1] < len(names):
        raise ValueError(f"{file.name} needs the columns {names}, in that order.")
    table.frame = table.frame.iloc[1:, : len(names)].set_axis(names, axis="columns")
    return table.without_empty_rows()


def _lines(file: File, name: str) -> Column:
    lines = pd.Series(decode(file.read(), file.name, None).rstrip().split("\n"), name=name)
    return Column(lines.set_axis(lines.index + 1), Table(pd.DataFrame(), file.name))


def _terms(file: File) -> list[str]:
    """Each term as one token."""
    terms = _lines(file, "term")
    terms.refuse(terms.is_empty, "is no term, and would shift the number of every term below it.")
    return [re.sub(r"\s+", "_", term.strip('",; ')) for term in terms.text]


def _words(counts: File, terms: list[str]) -> pa.Array:
    """For each line "2 0:1 5:3" of an LDA-C file: term 0 once and term 5 three times, between spaces."""
    column = _lines(counts, "counts")
    shape = r"[0-9]+(\s+[0-9]{1,9}:[0-9]{1,6})*"
    column.refuse(~column.text.str.fullmatch(shape), "is not a line of word counts such as '2 0:1 5:3'.")
    pairs = pc.list_slice(pc.ascii_split_whitespace(pa.array(column.text)), 1)
    line = pc.list_parent_indices(pairs).to_numpy()
    numbers = pc.list_flatten(pc.split_pattern(pc.list_flatten(pairs), ":"))
    term, times = numbers.cast(pa.int32()).to_numpy().reshape(-1, 2).T
    beyond = np.bincount(line[term >= len(terms)], minlength=len(pairs))
    column.refuse(beyond > 0, f"counts a term beyond the {len(terms):,} that there are.")
    vocabulary = pa.array(terms, pa.large_string())
    starts = np.append(0, np.bincount(line, times, len(pairs)).cumsum()).astype(np.int64)
    documents = pa.LargeListArray.from_arrays(starts, vocabulary.take(np.repeat(term, times)))
    return pc.binary_join(documents, pa.scalar(" ", pa.large_string()))
