"""The command line. Commands import Jupyter only when they need it, so help and errors come quickly."""

import argparse
import io
import logging
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path

from tarslib.batch.manifest import differences, jobs_to_repeat, read_run_to_repeat
from tarslib.batch.notebooks import copy_notebooks, find_notebooks
from tarslib.batch.plan import Job, check_data_exists, plan
from tarslib.core.checks import check_number
from tarslib.data.bundled import bundled_folder

EXAMPLES = """examples:
  tarslib run                                all notebooks, on the bundled data
  tarslib run 6 --list                       the parameters of notebook 06
  tarslib run 12 -p ratings_data log.csv     one notebook, on your own log
  tarslib run --preset paper                 the full data and the papers' settings
  tarslib run --repeat results               the same run again"""


def main(argv: list[str] | None = None) -> int:
    """Exit with 0 if all went well, 1 if a notebook failed, 2 for a bad request and 130 if interrupted."""
    with command_line_settings():
        args = parse(argv)
        try:
            return args.command(args) or 0
        except (ValueError, OSError) as error:
            print(f"tarslib: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("tarslib: Interrupted. The finished work is kept.", file=sys.stderr)
            return 130


@contextmanager
def command_line_settings() -> Iterator[None]:
    """The settings of the whole process that a command needs. They are undone when the block ends."""
    with ExitStack() as undo:
        # These signals stop a run as cleanly as Ctrl-C does. SIGBREAK is Ctrl-Break on Windows.
        for name in ("SIGTERM", "SIGBREAK"):
            if hasattr(signal, name):
                number = getattr(signal, name)
                previous_handler = signal.signal(number, signal.default_int_handler)
                undo.callback(signal.signal, number, previous_handler)

        # Redirected output on Windows has a narrow encoding. Escape the letters that it lacks.
        if isinstance(sys.stdout, io.TextIOWrapper):
            undo.callback(sys.stdout.reconfigure, errors=sys.stdout.errors)
            sys.stdout.reconfigure(errors="backslashreplace")

        # A run reports each failure itself, so papermill's log would only repeat it.
        papermill_log = logging.getLogger("papermill")
        undo.callback(papermill_log.setLevel, papermill_log.level)
        papermill_log.setLevel(logging.CRITICAL)
        yield


def parse(argv: list[str] | None) -> argparse.Namespace:
    """The arguments. Notebooks may be named on both sides of an option, which argparse alone refuses."""
    parser = _parser()
    args, unparsed = parser.parse_known_args(argv)
    if unparsed:
        if "notebooks" not in args or any(word.startswith("-") for word in unparsed):
            parser.error(f"unrecognized arguments: {' '.join(unparsed)}")
        args.notebooks += unparsed
    return args


def _run(args: argparse.Namespace) -> int:
    _check_jobs_option(args)
    first_run = None
    if args.repeat:
        if args.notebooks or args.preset:
            raise ValueError(
                "--repeat takes its notebooks and values from the manifest; only -p can change them."
            )
        first_run = read_run_to_repeat(args.repeat)
        jobs = jobs_to_repeat(first_run, dict(args.values))
    else:
        jobs = plan(find_notebooks(args.notebooks), args.preset, dict(args.values))
    if args.list:
        print("\n\n".join(_listing(job) for job in jobs))
        return 0
    check_data_exists(jobs)

    from tarslib.batch.pages import INDEX
    from tarslib.batch.run import failures, run

    start = time.perf_counter()
    manifest = run(jobs, args.out, args.jobs)
    changes = differences(first_run, manifest) if first_run else []
    if changes:
        print("This run differs from the one that it repeats:", *changes, sep="\n  ")
    return _conclude(failures(manifest), args.out / INDEX, start)


def _sweep(args: argparse.Namespace) -> int:
    _check_jobs_option(args)

    from tarslib.batch.sweep import TABLE, sweep

    start = time.perf_counter()
    failed = sweep(args.file, args.out, args.jobs)
    return _conclude(failed, args.out / TABLE, start)


def _init(args: argparse.Namespace) -> None:
    copy_notebooks(args.folder, args.student)


def _tune(args: argparse.Namespace) -> None:
    jobs = plan(find_notebooks([]), args.preset, dict(args.values))
    check_data_exists(jobs)
    # Tuning takes long, so find out now whether its result can be written.
    args.out.parent.mkdir(parents=True, exist_ok=True)
    if args.out.is_dir():
        raise ValueError(f"--out must be a file, such as {args.out / 'tuned.json'}.")

    from tarslib.study.lineup import write_tuned

    write_tuned({name: value for job in jobs for name, value in job.values.items()}, args.out)
    print(f"Wrote {args.out}.")


def _replication(args: argparse.Namespace) -> None:
    from tarslib.study.replication import write_report

    write_report(args.results, args.out)
    print(f"Wrote the replication report to {args.out}.")


def _check_jobs_option(args: argparse.Namespace) -> None:
    if args.jobs is not None:
        check_number("--jobs", args.jobs, 1)


def _conclude(failed: list[str], result: Path, start: float) -> int:
    print(f"Finished in {time.perf_counter() - start:.0f} s. See {result}", flush=True)
    if not failed:
        return 0
    print(f"tarslib: {len(failed)} failed.", *failed, sep="\n", file=sys.stderr)
    return 1


def _listing(job: Job) -> str:
    lines = [f"{job.notebook.name}: {job.notebook.title}"]
    for name, value in job.parameters.items():
        parameter = job.notebook.parameters[name]
        line = f"  {name}: {parameter.kind} = {value!r}"
        if parameter.comment:
            line += f"  # {parameter.comment}"
        lines.append(line)
    return "\n".join(lines)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tarslib", description="Notebooks on time-aware recommender systems.")
    parser.add_argument("--version", action="version", version=version("tarslib"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, command: Callable[..., int | None], summary: str) -> argparse.ArgumentParser:
        layout = argparse.RawDescriptionHelpFormatter
        subparser = commands.add_parser(name, help=summary, description=summary, formatter_class=layout)
        subparser.set_defaults(command=command)
        return subparser

    run = add_command("run", _run, "run notebooks, and write their results as pages")
    run.epilog = EXAMPLES
    run.add_argument(
        "notebooks", nargs="*", metavar="NOTEBOOK", help="number, name, file or folder (default: all)"
    )
    _add_value_options(run)
    _add_run_options(run)
    run.add_argument(
        "--repeat", type=_path, metavar="MANIFEST", help="repeat a run from its manifest or folder"
    )
    run.add_argument(
        "--list", action="store_true", help="show the notebooks and their values, and run nothing"
    )

    init = add_command("init", _init, "copy the notebooks for you to edit, overwriting nothing")
    init.add_argument("folder", type=_path, metavar="DIR")
    init.add_argument("--student", action="store_true", help="blank the solutions and clear the outputs")

    sweep = add_command("sweep", _sweep, "run every combination of values in a YAML file, into one table")
    sweep.add_argument(
        "file", type=_path, metavar="FILE", help="YAML with notebooks, preset, parameters and grid"
    )
    _add_run_options(sweep)

    tune = add_command("tune", _tune, "tune the models' parameters on validation windows")
    _add_value_options(tune)
    tuned = bundled_folder("notebooks") / "parameters" / "tuned.json"
    tune.add_argument(
        "--out", type=_path, default=tuned, metavar="FILE", help="default: the notebooks' tuned.json"
    )

    replication = add_command("replication", _replication, "write the replication report from a run")
    replication.add_argument(
        "results", type=_path, metavar="RESULTS_DIR", help="of `tarslib run --preset paper`"
    )
    replication.add_argument("--out", type=_path, default="docs", metavar="DIR", help="default: docs")
    return parser


def _add_value_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-p",
        "--parameter",
        dest="values",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter in each notebook that declares it",
    )
    parser.add_argument("--preset", metavar="NAME", help="a set of values: `paper`, or a YAML file")


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=_path, default="results", metavar="DIR", help="default: results")
    parser.add_argument(
        "--jobs",
        type=int,
        metavar="N",
        help="notebooks to run at once (default: up to 4 of tarslib's own on their default data, else 1)",
    )
