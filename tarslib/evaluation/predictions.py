"""What a pipeline returned, read as predictions and set against those of another run."""

from typing import Any

import numpy as np
import pandas as pd

_KEYS = ["user", "item", "time"]
_ADVICE = "Return rows of user, item and score, such as rows.assign(score=model.predict(rows))."


def labelled(predictions: Any, unseen: pd.Index) -> pd.Series | np.ndarray:
    """One number for each label, less those of unseen items; or a bare array, where there are no labels."""
    if isinstance(predictions, dict):
        predictions = pd.Series(predictions)
    try:
        if isinstance(predictions, pd.Series | pd.DataFrame):
            return _from_table(predictions.to_frame() if predictions.ndim == 1 else predictions, unseen)
        return np.array(predictions, float)
    except (TypeError, ValueError) as error:
        kind = type(predictions).__name__
        raise ValueError(f"The pipeline's {kind} cannot be read as predictions: {error}. {_ADVICE}") from None


def moves(expected: Any, found: Any, tolerance: float) -> dict[str, float]:
    """How many predictions both runs have, how many of those moved, and the largest move."""
    if isinstance(expected, pd.Series):
        at = found.index.get_indexer(expected.index)
        expected, found = expected.to_numpy()[at >= 0], found.to_numpy()[at[at >= 0]]
    if expected.shape != found.shape:  # honest predictions for the test rows do this too
        raise ValueError(
            f"The pipeline's predictions have no labels, and their shape went from {expected.shape} to "
            f"{found.shape} with the future, so they cannot be matched. {_ADVICE}"
        )
    size = np.abs(expected).max(initial=0, where=np.isfinite(expected))
    moved = ~np.isclose(found, expected, rtol=0, atol=tolerance * size, equal_nan=True)
    largest = np.nan_to_num(np.abs(found[moved] - expected[moved]), nan=np.inf).max(initial=0)
    return {"compared": expected.size, "moved": int(moved.sum()), "largest": largest}


def _from_table(table: pd.DataFrame, unseen: pd.Index) -> pd.Series | np.ndarray:
    if "leaks" in table.attrs:  # the mark of Results.table()
        raise ValueError("metrics depend on the test rows, leak or no leak")
    if keys := [key for key in _KEYS if key in table]:
        table = table.set_index(keys, append=any(name in _KEYS for name in table.index.names))
    elif isinstance(table.index, pd.RangeIndex) and table.index.name is None:
        return table.to_numpy(float, copy=True)  # row numbers are no labels
    if "item" in table.index.names:
        table = table[~table.index.get_level_values("item").isin(unseen)]
    elif not keys and table.shape[1] > 1:
        table = table.loc[:, ~table.columns.isin(unseen)]
    elif table.index.names == [None]:
        table = table[~table.index.isin(unseen)]
    if keys == ["user", "item"] and "rank" in table:
        # Unseen items may shift a list, but the order of the others must stand.
        places = 1 / table.groupby("user")["rank"].rank()
        table = table[_score_column(table)].assign(rank=places)
    elif keys or table.index.nlevels > 1:
        table = table[_score_column(table)]
    return table[~table.index.duplicated(keep=False)].astype(float).stack()


def _score_column(rows: pd.DataFrame) -> list[Any]:
    """Beside a score, `rating` is the truth and `rank` is a place in a list."""
    numbers = list(rows.select_dtypes("number"))
    scores = ["score"] if "score" in numbers else [name for name in numbers if name not in ("rating", "rank")]
    if len(scores := scores or numbers) != 1:
        raise ValueError(f"it needs one column of scores, and has {scores or 'none'}")
    return scores
