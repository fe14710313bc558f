"""Loading a million rows, against pandas bringing a clean file to the same state: UTC times, in order."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tarslib as tl
from tests.benchmarks.harness import Race, median_seconds

N_ROWS = 1_000_000


def by_pandas(path, unit):
    rows = pd.read_csv(path)
    rows["time"] = pd.to_datetime(rows["time"], unit=unit, utc=True)
    return rows.sort_values(["time", "item", "user"])


def races() -> list[Race]:
    rng = np.random.default_rng(0)
    ranges = {"user": (1, 6_000), "item": (1, 4_000), "rating": (1, 6), "time": (9 * 10**8, 10**9)}
    log = pd.DataFrame({column: rng.integers(*bounds, N_ROWS) for column, bounds in ranges.items()})
    files = {"epoch seconds": (log, "s"), "ISO times": (log.astype({"time": "datetime64[s]"}), None)}
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for kind, (rows, unit) in files.items():
            rows.to_csv(path := Path(folder) / "log.csv", index=False)
            (ours, data), (theirs, frame) = median_seconds(
                partial(tl.load, path), partial(by_pandas, path, unit)
            )
            same = (data.interactions["time"].array == frame["time"].array).mean()
            work = f"Load a million CSV rows, {kind}"
            results.append(Race(work, "pandas", ours, theirs, f"{same:.0%} of the times agree"))
    return results
