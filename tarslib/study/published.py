"""The figures that the papers print."""

import pandas as pd

from tarslib.data.bundled import bundled_folder


def published_table() -> pd.DataFrame:
    """Table 2 of Campos, Díez and Cantador, with our labels: its MF has no offsets.

    >>> float(published_table().loc["MF without offsets", "rmse"])
    0.8842
    """
    return pd.read_csv(bundled_folder("data") / "published" / "campos_table2.csv", index_col="model")
