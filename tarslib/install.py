"""Builds a virtual environment in which every notebook runs: `python -m tarslib.install`.

The topic models need gensim, and pip has no build of it for current versions of Python. conda-forge has
one. So Python and gensim come from conda-forge, and pip installs tarslib and all the rest on top of them.

`make` runs this file before anything is installed. It therefore imports only the standard library, and keeps
to syntax that an old Python can read.
"""

import argparse
import asyncio
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.version_info < (3, 10):
    sys.exit(
        f"The set-up needs Python 3.10 or later, and this is Python {platform.python_version()}. "
        "Install a newer one, and name it if make does not find it: make PYTHON=python3.15"
    )

from importlib import metadata

CLONE = Path(__file__).resolve().parents[1]
IN_CLONE = (CLONE / ".python-version").is_file()
# This file marks a folder as built here, and says what was installed in it.
STATE_FILE = "tarslib-install.json"
# The client for conda-forge. Its interface still changes from one release to the next.
RATTLER = "py-rattler~=0.30.2"
# The libraries that gensim needs. Their latest releases reach pip first.
LEFT_TO_PIP = ("numpy", "scipy", "six", "smart_open", "wrapt")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tarslib.install",
        description="Build an environment with tarslib and gensim, or bring it up to date.",
    )
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=CLONE / ".venv" if IN_CLONE else Path("tarslib-env"),
        help="where to build it (default: %(default)s)",
    )
    parser.add_argument("--extra", default="", help="more of tarslib's extras, such as dask or test,dask")
    parser.add_argument("--quiet", action="store_true", help="do not say how to use the environment")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    extras = {"topics", *arguments.extra.replace(",", " ").split()}
    try:
        install(folder, extras)
    except subprocess.CalledProcessError:
        sys.exit("The set-up stopped at the error above. Fix its cause, and run the same command again.")
    except OSError as error:
        sys.exit(f"The set-up stopped: {error}\nFix the cause, and run the same command again.")
    except KeyboardInterrupt:
        sys.exit("The set-up was interrupted. Run the same command again to finish it.")
    if not arguments.quiet:
        python = python_of(folder)
        print(f'Ready. Run the notebooks with:  "{python}" -m tarslib run')
        print(f'Or open JupyterLab with:        "{python}" -m jupyterlab')


def install(folder: Path, extras: set[str]) -> None:
    """Do whichever steps the environment in `folder` still needs."""
    claim(folder)
    state_file = folder / STATE_FILE
    with locked(state_file):
        state = read_state(state_file)

        # An environment holds its own full path in many files, so it breaks when it is moved.
        base = {"folder": str(folder), "python": python_version()}
        if state.get("base") != base or not python_of(folder).exists():
            install_python(folder, base["python"])
            state = {"base": base}
            write_state(state_file, state)

        project = project_digest()
        installed_extras = set(state["extras"]) if state.get("project") == project else set()
        if extras <= installed_extras:
            return
        # If pip is killed, it can leave half a package. With no state, the next run starts afresh.
        write_state(state_file, {})
        try:
            install_tarslib(folder, extras)
        except subprocess.CalledProcessError as error:
            if error.returncode == 1:  # pip stopped by itself, and has cleaned up
                write_state(state_file, state)
            raise
        all_extras = sorted(extras | installed_extras)
        write_state(state_file, {"base": base, "project": project, "extras": all_extras})


def claim(folder: Path) -> None:
    """Mark `folder` as ours to rebuild. What someone else put there is never deleted."""
    if (folder / STATE_FILE).exists():
        return
    is_environment = (folder / "pyvenv.cfg").is_file()
    is_from_old_makefile = is_environment and any(folder.glob("installed-*"))
    if folder.exists() and any(folder.iterdir()) and not is_from_old_makefile:
        # Editors make a .venv unasked, and that must not stop `make`.
        if not is_environment or folder != CLONE / ".venv":
            sys.exit(f"{folder} holds files that tarslib did not put there. Move it away, and try again.")
        kept = Path(tempfile.mkdtemp(prefix=".venv-old-", dir=CLONE))
        kept.rmdir()
        folder.rename(kept)
        print(f"tarslib did not build .venv, so it has moved that folder to {kept.name}.", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / STATE_FILE).touch()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make a second set-up wait for the first. Windows and some network drives have no such lock."""
    with path.open("rb") as file:
        with suppress(ImportError, OSError):
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def read_state(state_file: Path) -> dict:
    try:
        return json.loads(state_file.read_bytes())
    except ValueError:  # new, or cut off while it was written
        return {}


def write_state(state_file: Path, state: dict) -> None:
    state_file.write_text(json.dumps(state), encoding="utf-8")


def python_version() -> str:
    if IN_CLONE:
        return (CLONE / ".python-version").read_text(encoding="utf-8").strip()
    return metadata.metadata("tarslib")["Requires-Python"].removeprefix(">=")


def project_digest() -> str:
    """Changes whenever tarslib has to be installed again."""
    if IN_CLONE:
        return hashlib.sha256((CLONE / "pyproject.toml").read_bytes()).hexdigest()
    file_hashes = [file.hash.value for file in installed_files() if file.hash]
    return hashlib.sha256("".join(file_hashes).encode()).hexdigest()


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install_python(folder: Path, version: str) -> None:
    """Replace all that `folder` holds by a new environment that has only Python, pip and gensim."""
    print(f"Installing Python {version} and gensim from conda-forge into {folder}", flush=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary)
        # A virtual environment has pip even where the system's Python has none.
        subprocess.run([sys.executable, "-I", "-m", "venv", scratch / "venv"], check=True)
        pip_install(scratch / "venv", "--quiet", "--only-binary=:all:", "--target", scratch / "lib", RATTLER)
        sys.path.insert(0, str(scratch / "lib"))
        asyncio.run(fill_from_conda_forge(folder, version, cache=scratch / "cache"))
    python = folder / "conda" / ("python.exe" if os.name == "nt" else "bin/python")
    subprocess.run([python, "-I", "-m", "venv", "--system-site-packages", folder], check=True)


async def fill_from_conda_forge(folder: Path, version: str, cache: Path) -> None:
    import rattler

    wanted = [f"python={version}", "gensim"]
    if rattler.Subdir.current() == rattler.Subdir("osx-64"):
        wanted.append("numba")  # pip has no build of it for Intel Macs
    try:
        packages = await rattler.solve(
            ["conda-forge"],
            wanted,
            gateway=rattler.Gateway(cache_dir=cache),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        packages = [package for package in packages if package.name.normalized not in LEFT_TO_PIP]
        empty(folder)  # only now, so that a missing network does not cost a working environment
        await rattler.install(packages, folder / "conda", cache_dir=cache, show_progress=sys.stderr.isatty())
    except Exception as error:  # rattler's errors have no common base class
        raise OSError(f"could not get {' and '.join(wanted)} from conda-forge: {error}") from error


def empty(folder: Path) -> None:
    """The state file stays, so that the folder is still known as ours if this is interrupted."""
    write_state(folder / STATE_FILE, {})
    for path in list(folder.iterdir()):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != STATE_FILE:
            path.unlink()


def install_tarslib(folder: Path, extras: set[str]) -> None:
    print("Installing tarslib and its libraries with pip. This can take a few minutes.", flush=True)
    extra_list = ",".join(sorted(extras))
    if IN_CLONE:
        pip_install(folder, "--editable", f"{CLONE}[{extra_list}]")
        return
    with tempfile.TemporaryDirectory() as scratch:
        wheel = pack_wheel(Path(scratch))
        # Without this step, pip would keep other code that has the same version number.
        pip_install(folder, "--force-reinstall", "--no-deps", wheel)
        pip_install(folder, f"{wheel}[{extra_list}]")


def pack_wheel(folder: Path) -> Path:
    """The installed tarslib as a wheel again. The file or address that it came from may be gone."""
    wheel = folder / f"tarslib-{metadata.version('tarslib')}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as archive:
        for file in installed_files():
            archive.write(file.locate(), file.as_posix())
    return wheel


def installed_files() -> list[metadata.PackagePath]:
    """The files of the installed tarslib, without those that the installer added."""
    added = {"..", "__pycache__", "INSTALLER", "REQUESTED", "direct_url.json"}
    return [file for file in metadata.files("tarslib") or [] if added.isdisjoint(file.parts)]


def pip_install(environment: Path, *arguments: str | Path) -> None:
    # -I hides the user's own packages, which pip would otherwise count as installed.
    pip = [str(python_of(environment)), "-I", "-m", "pip", "--disable-pip-version-check"]
    # A slightly older wheel is better than a source archive that needs a compiler.
    subprocess.run([*pip, "install", "--prefer-binary", *map(str, arguments)], check=True)


if __name__ == "__main__":
    main()
