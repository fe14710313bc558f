"""Prints the tables of docs/performance.md: python -m tests.benchmarks [PART ...]

With no part it runs the races against peers. The full data sets come from TARSLIB_DATA, or are downloaded.
"""

import argparse
import os
from importlib import import_module

import pandas as pd

RACES = ["als", "topics", "ratings", "ranking", "loading", "events"]
# For each table, its module and its function.
TABLES = {
    "features": ("features", "table"),
    "scale": ("scale", "table"),
    "event-models": ("bench_events", "table"),
    "event-scale": ("bench_events", "growth_table"),
}


def race_table(parts):
    races = [race for part in parts for race in import_module(f"tests.benchmarks.bench_{part}").races()]
    return pd.DataFrame(
        {
            "Work": race.work,
            "Peer": race.peer,
            "Ours": f"{race.ours:.3g} s",
            "Theirs": f"{race.theirs:.3g} s",
            "Ratio": f"{race.theirs / race.ours:.1f}x",
            "Accuracy": race.accuracy,
        }
        for race in races
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join([*RACES, *TABLES]))
    parts = parser.parse_args().parts or RACES
    if unknown := set(parts) - {*RACES, *TABLES}:
        parser.error(f"unknown part {unknown.pop()!r}")
    os.environ["TARSLIB_CACHE"] = "off"
    if races := [part for part in parts if part in RACES]:
        print(race_table(races).to_markdown(index=False), end="\n\n", flush=True)
    for part in (part for part in parts if part in TABLES):
        module, function = TABLES[part]
        table = getattr(import_module(f"tests.benchmarks.{module}"), function)()
        print(table.to_markdown(disable_numparse=True), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
