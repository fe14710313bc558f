"""tuned.json: tuned parameters, each stored with the rows and the settings that it was tuned on."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.times import as_time
from tarslib.data.bundled import bundled_folder
from tarslib.data.loading import NAMES
from tarslib.splits import Fold, Folds

_FORMAT = 2


@dataclass(frozen=True)
class StoredTuning:
    """One model's tuned parameters.

    data: the data set's name. It is there for people to read, and plays no part in a match.
    before: the tuner saw no row from this time on.
    rows: `rows_fingerprint` of the rows before that time. None if they are not known, which matches no data.
    protocol: `protocol_of` the fold. settings: what was fixed in the model, such as n_topics.
    """

    model: str
    data: str
    before: pd.Timestamp
    rows: str | None
    protocol: dict[str, Any]
    settings: dict[str, Any]
    parameters: dict[str, Any]
    metric: str
    validation_value: float
    trials: int

    @property
    def purpose(self) -> tuple[Any, ...]:
        """What it was tuned for. A file holds one tuning for each purpose."""
        return self.model, self.before, self.rows, self.protocol, self.settings


def rows_fingerprint(folds: Folds, before: pd.Timestamp) -> str:
    """A digest of the distinct training rows before a time, in any of the folds with the earliest cutoff.

    The first paper's samples count together, so the seed that deals them does not change the digest.
    """
    earliest = min(fold.now for fold in folds)
    rows = pd.concat(fold.train.before(before).interactions for fold in folds if fold.now == earliest)
    # Fixed types, so that the digest does not depend on how a file was read.
    values = rows[["user", "item"]].astype(str)
    values["time"] = rows["time"].dt.as_unit("ns").array.asi8
    if "rating" in rows:
        values["rating"] = rows["rating"].to_numpy(float)
    hashes = np.unique(pd.util.hash_pandas_object(values, index=False))
    return hashlib.sha256(hashes.astype("<u8").tobytes()).hexdigest()[:32]


def protocol_of(fold: Fold) -> dict[str, Any]:
    """The rules of a fold that the tuner follows."""
    return {
        "candidates": fold.candidates,
        "min_rating": fold.min_rating,
        "min_train_interactions": fold.min_train_interactions,
    }


def bundled_tuned_file() -> Path:
    """The file that ships with the notebooks."""
    return bundled_folder("notebooks") / "parameters" / "tuned.json"


def read_tunings(path: Path) -> list[StoredTuning]:
    """Every tuning in a file of either format."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path.absolute()}. `tarslib tune --out FILE` writes one.")
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        if content.get("format") == _FORMAT:
            return [_from_format_2(fields) for fields in content["tunings"]]
        tunings = _from_format_1(content)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a file that this version of `tarslib tune` writes.") from error
    if path.resolve() == bundled_tuned_file().resolve():
        return tunings
    return _with_known_rows(tunings)


def write_tunings(tunings: list[StoredTuning], path: Path) -> None:
    """Write a file of the current format."""
    in_order = sorted(tunings, key=lambda tuning: tuning.data)
    content = {"format": _FORMAT, "tunings": [asdict(tuning) for tuning in in_order]}
    path.write_text(json.dumps(content, indent=1, default=pd.Timestamp.isoformat) + "\n", encoding="utf-8")


def _from_format_2(fields: dict[str, Any]) -> StoredTuning:
    return StoredTuning(**fields | {"before": as_time(fields["before"])})


def _from_format_1(content: dict[str, Any]) -> list[StoredTuning]:
    """Format 1 lists tunings by the data set's name and the model's label, and records no more about them."""
    return [
        StoredTuning(
            model=label,
            data=name,
            before=as_time(fields["before"]),
            rows=None,
            protocol={},
            settings={},
            parameters=fields["parameters"],
            metric=fields["metric"],
            validation_value=fields["validation value"],
            trials=fields["trials"],
        )
        for name, by_label in content.items()
        for label, fields in by_label.items()
    ]


def _with_known_rows(tunings: list[StoredTuning]) -> list[StoredTuning]:
    """Fill in the rows of named data sets at their standard cutoffs, which the bundled file records."""
    known = {(tuning.data, tuning.before): tuning for tuning in read_tunings(bundled_tuned_file())}
    completed = []
    for tuning in tunings:
        bundled = known.get((tuning.data, tuning.before))
        if bundled and tuning.data in NAMES:
            completed.append(replace(tuning, rows=bundled.rows, protocol=bundled.protocol))
        else:
            completed.append(tuning)
    return completed
