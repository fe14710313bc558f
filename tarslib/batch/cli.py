"""The command line. Each command imports what it needs late, so that help and errors come quickly."""

import argparse
import signal
import sys
import time
from importlib.metadata import version
from pathlib import Path

from tarslib.batch.copies import copy_notebooks
from tarslib.batch.folder import INDEX, MANIFEST, read_manifest
from tarslib.batch.manifest import differences, jobs_to_repeat
from tarslib.batch.notebooks import find_notebooks
from tarslib.batch.plan import Job, check_data_exists, plan
from tarslib.core.checks import check_number
from tarslib.data.bundled import bundled_folder

_EXAMPLES = """examples:
  tarslib run                                all notebooks, on the bundled data
  tarslib run 6 --list                       the parameters of notebook 06
  tarslib run 12 -p ratings_data log.csv     one notebook, on your own log
  tarslib run --preset paper                 the full data and the papers' settings
  tarslib run --repeat results               the same run again"""


def main(argv: list[str] | None = None) -> int:
    """Exit with 0 if all went well, 1 if a notebook failed, 2 for a bad request and 130 if interrupted."""
    args = parse(argv)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return args.command(args) or 0
    except (ValueError, OSError) as error:
        print(f"tarslib: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("tarslib: Interrupted. The finished work is kept.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)


def parse(argv: list[str] | None) -> argparse.Namespace:
    """The arguments. Notebooks may be named on both sides of an option, which argparse alone refuses."""
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    if rest:
        if "notebooks" not in args or any(word.startswith("-") for word in rest):
            parser.error(f"unrecognized arguments: {' '.join(rest)}")
        args.notebooks += rest
    return args


def _run(args: argparse.Namespace) -> int:
    check_number("--jobs", args.jobs, 1)
    first = None
    if args.repeat:
        if args.notebooks or args.preset:
            raise ValueError(
                "--repeat takes its notebooks and values from the manifest; only -p can add to it."
            )
        first = read_manifest(args.repeat / MANIFEST if args.repeat.is_dir() else args.repeat)
        jobs = jobs_to_repeat(first, dict(args.values))
    else:
        jobs = plan(find_notebooks(args.notebooks), args.preset, dict(args.values))
    if args.list:
        print(*map(_listing, jobs), sep="\n\n")
        return 0
    check_data_exists(jobs)

    from tarslib.batch.run import failures, run

    start = time.perf_counter()
    manifest = run(jobs, args.out, args.jobs)
    if first and (changes := differences(first, manifest)):
        print("This run differs from the one that it repeats:", *changes, sep="\n  ")
    return _conclude(failures(manifest), args.out / INDEX, start)


def _sweep(args: argparse.Namespace) -> int:
    from tarslib.batch.sweep import TABLE, sweep

    start = time.perf_counter()
    return _conclude(sweep(args.file, args.out), args.out / TABLE, start)


def _init(args: argparse.Namespace) -> None:
    copy_notebooks(args.folder, args.student)


def _tune(args: argparse.Namespace) -> None:
    jobs = plan(find_notebooks([]), args.preset, dict(args.values))
    check_data_exists(jobs)
    # Tuning takes long, so find out now whether its result can be written.
    args.out.parent.mkdir(parents=True, exist_ok=True)
    if args.out.is_dir():
        raise ValueError(f"--out must be a file, such as {args.out / 'tuned.json'}.")

    from tarslib.study.tuning import write_tuned

    write_tuned({name: value for job in jobs for name, value in job.values.items()}, args.out)
    print(f"Wrote {args.out}.")


def _replication(args: argparse.Namespace) -> None:
    from tarslib.study.replication import write_report

    write_report(args.results, args.out)
    print(f"Wrote the replication report to {args.out}.")


def _conclude(failed: list[str], result: Path, start: float) -> int:
    print(f"Finished in {time.perf_counter() - start:.0f} s. See {result}", flush=True)
    if failed:
        print(f"tarslib: {len(failed)} failed.", *failed, sep="\n", file=sys.stderr)
    return 1 if failed else 0


def _listing(job: Job) -> str:
    lines = [f"{job.notebook.name}: {job.notebook.title}"]
    for name, value in job.parameters.items():
        kind, _, comment = job.notebook.parameters[name]
        lines.append(f"  {name}: {kind} = {value!r}" + (f"  # {comment}" if comment else ""))
    return "\n".join(lines)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tarslib", description="Notebooks on time-aware recommender systems.")
    parser.add_argument("--version", action="version", version=version("tarslib"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: object, summary: str, epilog: str = "") -> argparse.ArgumentParser:
        layout = argparse.RawDescriptionHelpFormatter
        own = commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, formatter_class=layout
        )
        own.set_defaults(command=command)
        return own

    run = add("run", _run, "run notebooks, and write their results as pages", _EXAMPLES)
    init = add("init", _init, "copy the notebooks for you to edit, overwriting nothing")
    sweep = add("sweep", _sweep, "run every combination of values in a YAML file, into one table")
    tune = add("tune", _tune, "tune the models' parameters on validation windows")
    replication = add("replication", _replication, "write the replication report from a run's results")

    run.add_argument(
        "notebooks", nargs="*", metavar="NOTEBOOK", help="number, name, file or folder (default: all)"
    )
    for own in (run, tune):
        own.add_argument(
            "-p",
            "--parameter",
            dest="values",
            nargs=2,
            action="append",
            default=[],
            metavar=("NAME", "VALUE"),
            help="set a parameter in each notebook that declares it",
        )
        own.add_argument("--preset", metavar="NAME", help="a set of values: `paper`, or a YAML file")
    for own in (run, sweep):
        own.add_argument("--out", type=_path, default="results", metavar="DIR", help="default: results")
    run.add_argument("--jobs", type=int, default=1, metavar="N", help="notebooks to run at once (default: 1)")
    run.add_argument(
        "--repeat", type=_path, metavar="MANIFEST", help="repeat a run from its manifest or folder"
    )
    run.add_argument(
        "--list", action="store_true", help="show the notebooks and their values, and run nothing"
    )
    init.add_argument("folder", type=_path, metavar="DIR")
    init.add_argument("--student", action="store_true", help="blank the solutions and clear the outputs")
    sweep.add_argument(
        "file", type=_path, metavar="FILE", help="YAML with notebooks, preset, parameters and grid"
    )
    tuned = bundled_folder("notebooks") / "parameters" / "tuned.json"
    tune.add_argument(
        "--out", type=_path, default=tuned, metavar="FILE", help="default: the notebooks' tuned.json"
    )
    replication.add_argument(
        "results", type=_path, metavar="RESULTS_DIR", help="of `tarslib run --preset paper`"
    )
    replication.add_argument("--out", type=_path, default="docs", metavar="DIR", help="default: docs")
    return parser
