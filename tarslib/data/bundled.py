"""Where the files that ship with tarslib are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def bundled_folder(name: str) -> Path:
    """The "data" or "notebooks" folder: inside the package in a wheel, beside it in a checkout.

    >>> (bundled_folder("data") / "movielens-sample.zip").is_file()
    True
    """
    packaged = _PACKAGE / "_bundled" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name
