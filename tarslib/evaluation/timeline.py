"""The audit's timeline, as a small picture that needs no plotting library."""

from base64 import b64encode
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.times import DAY, SECOND

_LEFT, _PLOT, _RIGHT, _TOP, _LANE, _BAR = 150, 520, 60, 26, 46, 19
_N_BINS, _N_TICKS, _MAX_NAME = 130, 5, 22
_TRAIN, _TEST = "#0072b2", "#d55e00"


class Lane(NamedTuple):
    """The times of one fold's rows."""

    name: str
    train: pd.Series
    test: pd.Series


def timeline_html(lanes: list[Lane]) -> str:
    """An image element: unlike inline SVG, it also shows in a notebook that is not trusted."""
    picture = b64encode(timeline_svg(lanes).encode()).decode()
    return f'<img alt="Training and test rows over time" src="data:image/svg+xml;base64,{picture}">'


def timeline_svg(lanes: list[Lane]) -> str:
    """Training rows above each fold's line and test rows below it, so that a leak shows as an overlap."""
    start = min(times.min() for lane in lanes for times in lane[1:])
    span = max(times.max() for lane in lanes for times in lane[1:]) - start + SECOND
    width, bottom = _LEFT + _PLOT + _RIGHT, _TOP + _LANE * len(lanes)
    parts = [
        f'<rect width="{width}" height="{bottom + 22}" fill="white"/>',
        _text(_LEFT, 16, "▲ training rows", "start", _TRAIN),
        _text(_LEFT + 110, 16, "▼ test rows", "start", _TEST),
        _text(_LEFT + _PLOT, 16, "height: square root of the rows per unit of time", "end", "#666"),
    ]
    for share in np.linspace(0, 1, _N_TICKS):
        x, time = _LEFT + _PLOT * share, start + span * share
        parts.append(f'<path d="M{x:g} {_TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(
            _text(x, bottom + 15, f"{time:%Y-%m-%d}" if span > 5 * DAY else f"{time:%m-%d %H:%M}", "middle")
        )
    for index, lane in enumerate(lanes):
        y = _TOP + _LANE * (index + 0.5)
        train, test = (_bins((times - start) / span) for times in lane[1:])
        tallest = max(train[0].max(), test[0].max())
        name = lane.name if len(lane.name) <= _MAX_NAME else lane.name[: _MAX_NAME - 1] + "…"
        parts += [_bars(*train, y, -1, tallest, _TRAIN), _bars(*test, y, 1, tallest, _TEST)]
        parts += [
            f'<path d="M{_LEFT} {y:g}h{_PLOT}" stroke="#888" stroke-width="0.5"/>',
            _text(_LEFT - 8, y + 4, name, "end"),
        ]
    style = f'width="{width}" height="{bottom + 22}" font-family="sans-serif" font-size="12"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {style}>{"".join(parts)}</svg>'


def _bins(positions: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    # Each part has bins of its own, from its first row to its last, so that none straddles a cutoff.
    low, high = positions.min(), max(positions.max(), positions.min() + 1 / _PLOT)
    counts, edges = np.histogram(positions, max(1, round((high - low) * _N_BINS)), (low, high))
    return counts / np.maximum(np.diff(edges), 0.5 / _N_BINS), _LEFT + _PLOT * edges


def _bars(rates: np.ndarray, edges: np.ndarray, y: float, side: int, tallest: float, colour: str) -> str:
    heights = np.where(rates > 0, np.maximum(_BAR * np.sqrt(rates / tallest), 1.5), 0)
    steps = "".join(f"V{y + side * height:.1f}H{x:.1f}" for height, x in zip(heights, edges[1:], strict=True))
    return f'<path d="M{edges[0]:.1f} {y:g}{steps}V{y:g}Z" fill="{colour}"/>'


def _text(x: float, y: float, text: str, anchor: str, colour: str = "#222") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'
