"""The files in a folder or an archive, as bytes. Nothing is ever extracted to disk."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import pyarrow as pa

from tarslib.core.checks import check_memory

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    # pandas gives the plain file inside x.csv.tar.gz that same name, ending included.
    ".gz": lambda packed: gzip.decompress(packed) if packed.startswith(b"\x1f\x8b") else packed,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zst": lambda packed: pa.input_stream(pa.py_buffer(packed), compression="zstd").read(),
}
_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


@dataclass
class File:
    """A file on disk or in an archive."""

    name: str
    stored: Callable[[], bytes]

    @property
    def plain_name(self) -> str:
        """In lower case, and without the ending that compression added."""
        name = PurePosixPath(self.name.lower())
        return name.stem if name.suffix in _DECOMPRESS else name.name

    def read(self) -> bytes:
        """The content, decompressed."""
        decompress = _DECOMPRESS.get(PurePosixPath(self.name.lower()).suffix)
        with unreadable_as_error(self.name):
            content = self.stored()
            return decompress(content) if decompress else content


def files_at(path: Path) -> list[File]:
    """The file itself, those in an archive, or those in a folder (in its sub-folders, if it has none)."""
    if path.is_dir():
        paths = _visible_files(path, "*") or _visible_files(path, "*/*")
        if len(paths) == 1:
            return files_at(paths[0])
        return [File(file.name, file.read_bytes) for file in paths]
    with unreadable_as_error(path.name):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            sizes = {entry.filename: entry.file_size for entry in entries}
            read = _from_zip
        elif path.name.lower().endswith(_TAR_ENDINGS):
            with tarfile.open(path) as tar:
                sizes = {entry.name: entry.size for entry in tar if entry.isfile()}
            read = _from_tar
        else:
            return [File(path.name, path.read_bytes)]
    check_memory(max(sizes.values(), default=0), f"The largest file in {path.name}", "Load a part of it.")
    files = [File(PurePosixPath(entry).name, partial(read, path, entry)) for entry in sizes]
    return [file for file in files if _is_visible(file.name)]


@contextmanager
def unreadable_as_error(name: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file; this makes them one that names the file."""
    try:
        yield
    except FileNotFoundError, PermissionError:
        raise
    except (*_DAMAGE, KeyError, SyntaxError, zipfile.BadZipFile, tarfile.TarError) as error:
        raise ValueError(f"{name} is damaged, or is not what its ending says: {error}") from error


def _visible_files(folder: Path, pattern: str) -> list[Path]:
    return [path for path in sorted(folder.glob(pattern)) if path.is_file() and _is_visible(path.name)]


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$"))  # macOS's and Excel's companion files


def _from_zip(path: Path, entry: str) -> bytes:
    with zipfile.ZipFile(path) as archive:
        return archive.read(entry)


def _from_tar(path: Path, entry: str) -> bytes:
    with tarfile.open(path) as archive:
        return archive.extractfile(entry).read()  # type: ignore[union-attr]
