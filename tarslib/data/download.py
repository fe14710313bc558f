"""Finds the files of a named data set under TARSLIB_DATA, and downloads them once if they are not there."""

import os
from pathlib import Path

from platformdirs import user_data_path

from tarslib.core.progress import is_watched

_GROUPLENS = "https://files.grouplens.org/datasets/movielens"
_SNAP = "https://snap.stanford.edu/data"
# Each file's address and checksum. A zip without one is still checked by its own CRC when it is read.
DOWNLOADS: dict[str, dict[str, str | None]] = {
    "ml-100k": {
        f"{_GROUPLENS}/ml-100k.zip": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229"
    },
    "ml-1m": {f"{_GROUPLENS}/ml-1m.zip": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20"},
    "ml-10m": {f"{_GROUPLENS}/ml-10m.zip": "md5:ce571fd55effeba0271552578f2648bd"},
    "ml-25m": {
        f"{_GROUPLENS}/ml-25m.zip": "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa"
    },
    "ml-32m": {f"{_GROUPLENS}/ml-32m.zip": None},
    "ml-latest-small": {f"{_GROUPLENS}/ml-latest-small.zip": None},
    "hep-th": {
        f"{_SNAP}/cit-HepTh-abstracts.tar.gz": (
            "d4f33c10ebae1d504328e62b5232ea67ac43ebaa1bd58fda13385ae29e610026"
        ),
        f"{_SNAP}/cit-HepTh.txt.gz": "7df944b502bd7b687b0e7e94ba9b0a87f202693254558ae5f8ea45657697eb32",
    },
    "citeulike": {},
}
_CITEULIKE = "http://dbis.informatik.uni-freiburg.de/forschung/projekte/SciPRec/"


def fetch(name: str) -> Path:
    """The folder or zip that holds a named set. A copy that is already there needs no checksum."""
    root = Path(os.environ.get("TARSLIB_DATA") or user_data_path("tarslib")).expanduser()
    folder = root / name
    if name == "citeulike":
        if not folder.is_dir():
            raise FileNotFoundError(
                f"citeulike is not downloaded for you. Put the files of {_CITEULIKE} in {folder}."
            )
        return folder
    if name == "hep-th":
        for url, checksum in DOWNLOADS[name].items():
            _download(url, checksum, folder)
        return folder
    for unpacked in (folder, root / "ml-10M100K") if name == "ml-10m" else (folder,):
        for pattern in ("u.data", "ratings.*", "*/u.data", "*/ratings.*"):
            if log := next(unpacked.glob(pattern), None):
                return log.parent
    if (beside := root / f"{name}.zip").is_file():
        return beside
    [(url, checksum)] = DOWNLOADS[name].items()
    return _download(url, checksum, folder)


def _download(url: str, checksum: str | None, folder: Path) -> Path:
    path = folder / url.rpartition("/")[2]
    if path.is_file():
        return path
    import pooch

    by_hand = (
        f"Download {url} yourself and put it in {folder}, "
        f"or point TARSLIB_DATA at the folder that holds {folder.name}/."
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # pooch gives the file its name only once all of it has come and the checksum agrees.
        downloader = pooch.HTTPDownloader(progressbar=is_watched(), timeout=30)
        pooch.retrieve(url, checksum, path.name, folder, downloader=downloader)
    except OSError as error:
        raise FileNotFoundError(
            f"Could not download {path.name} ({type(error).__name__}). {by_hand}"
        ) from error
    except ValueError as error:
        raise ValueError(
            f"The download of {path.name} has the wrong checksum, and was discarded. {by_hand}"
        ) from error
    return path
