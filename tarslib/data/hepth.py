"""arXiv's hep-th as a log: a user is an author, and a row is the first time that they cite a paper."""

import hashlib
import io
import re
import tarfile
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

import pandas as pd

from tarslib.core.cache import remember
from tarslib.core.progress import progress
from tarslib.core.times import DAY
from tarslib.data.archives import File, unreadable_as_error
from tarslib.data.dataset import Dataset

ABSTRACTS, CITATIONS = "cit-HepTh-abstracts.tar.gz", "cit-HepTh.txt.gz"

_FIELD = re.compile(r"^(Date|Title|Author)s?: *(.*(?:\n[ \t].*)*)", re.MULTILINE)
_AFFILIATION = re.compile(r"\([^()]*\)")
_ACCENT = re.compile(r"""\\[bcdHkruv](?: +|(?=[{\\]))|\\[^a-zA-Z]|[\\{}'"`^]""")
_NOT_NAMES = {"jr", "sr", "ii", "iii", "iv", "et", "al"}


def read_hepth(abstracts: File, citations: File) -> Dataset:
    """From the publisher's two files, which are parsed once and then come from the cache."""
    key = ("hep-th", [hashlib.sha256(file.stored()).hexdigest() for file in (abstracts, citations)])
    return remember(key, lambda: _build(_papers(abstracts), _citations(citations)), ("core", "data"))


def _build(papers: pd.DataFrame, citations: pd.DataFrame) -> Dataset:
    authorships = papers["authors"].explode().dropna().rename("author").reset_index()
    dates = papers["released"]
    citations = citations.assign(time=dates.reindex(citations["citing"]).array)
    cites_earlier_paper = citations["time"] > dates.reindex(citations["item"]).array
    rows = citations[cites_earlier_paper].merge(authorships.rename(columns={"item": "citing"}), on="citing")
    rows = rows.groupby(["author", "item"], as_index=False)["time"].min()
    rows = rows.merge(authorships, on=["author", "item"], how="left_anti")  # not the author's own papers
    # Numbered in the order of a hash, so that a number tells nothing of the name.
    hashes = pd.util.hash_array(rows["author"].to_numpy(object))
    rows["user"] = pd.factorize(hashes, sort=True)[0] + 1
    return Dataset(rows[["user", "item", "time"]], papers.drop(columns="authors"), name="hep-th")


def _citations(file: File) -> pd.DataFrame:
    lines = io.BytesIO(file.read())
    with unreadable_as_error(file.name):
        edges = pd.read_csv(lines, sep=r"\s+", comment="#", names=["citing", "item"], dtype=int)
    return edges.astype(str).apply(lambda ids: ids.str.zfill(7))


def _papers(file: File) -> pd.DataFrame:
    records = {}
    content = io.BytesIO(file.read())
    with unreadable_as_error(file.name), tarfile.open(fileobj=content) as archive:
        for member in progress(archive, "Reading hep-th"):
            if re.search(r"(^|/)\d{7}\.abs$", member.name) and (record := archive.extractfile(member)):
                records[Path(member.name).stem] = _paper(record.read().decode("latin-1"))
        if not records:
            raise ValueError("it holds no abstracts")
    papers = pd.DataFrame.from_dict(records, orient="index").rename_axis("item")
    # An id starts with the year and month. A stated date far from that month is a misspelt one.
    mid_month = pd.to_datetime(papers.index.str[:4] + "15", format="%y%m%d", utc=True)
    mid_month = pd.Series(mid_month, papers.index)
    stated = pd.to_datetime(papers["released"], unit="s", utc=True, errors="coerce")
    is_believable = (stated - mid_month).abs() <= 25 * DAY
    return papers.assign(released=stated.where(is_believable, mid_month))


def _paper(record: str) -> dict[str, object]:
    _, header, abstract = record.split("\n\\\\", 2)
    fields = dict(reversed(_FIELD.findall(header)))  # the first of a repeated field stands
    date = parsedate_tz(fields.get("Date", "").partition("(")[0])
    return {
        "title": " ".join(fields.get("Title", "").split()),
        "text": " ".join(abstract.rstrip().removesuffix("\\\\").split()),
        "released": mktime_tz(date) if date and 1990 < date[0] < 2010 else None,
        "authors": _authors(fields.get("Author", "")),
    }


def _authors(line: str) -> list[str]:
    """Each author as first initial and surname, without accents or affiliations."""
    while _AFFILIATION.search(line):
        line = _AFFILIATION.sub(",", line)
    line = _ACCENT.sub("", line.partition("(")[0]).lower()
    keys = set()
    for name in re.split(r"[,;&]|\band\b", line):
        words = [word for word in re.findall(r"[a-z]+(?:-+[a-z]+)*", name) if word not in _NOT_NAMES]
        if len(words) > 1:
            initial = words[0][0]
            surname = words[-1].replace("-", "")
            keys.add(f"{initial} {surname}")
    return sorted(keys)
