"""Figures that several notebooks share, and the look that all of them share."""

from tarslib.plots.comparisons import by_metric, differences, lines, per_fold, rankings, scores, staleness
from tarslib.plots.explorer import explore
from tarslib.plots.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    date_axis,
    label,
    legend_below,
    log_axis,
    look,
    metric_name,
    panels,
    use_style,
)
from tarslib.plots.timelines import timeline, windows

__all__ = [
    "BLACK",
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PALETTE",
    "RED",
    "by_metric",
    "date_axis",
    "differences",
    "explore",
    "label",
    "legend_below",
    "lines",
    "log_axis",
    "look",
    "metric_name",
    "panels",
    "per_fold",
    "rankings",
    "scores",
    "staleness",
    "timeline",
    "use_style",
    "windows",
]
