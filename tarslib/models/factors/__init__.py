"""Offsets and factors that predict ratings, static and time-aware."""

from tarslib.models.factors.bias import Bias
from tarslib.models.factors.mf import MF, TimeAwareMF
from tarslib.models.factors.time_aware_bias import TimeAwareBias

__all__ = ["MF", "Bias", "TimeAwareBias", "TimeAwareMF"]
