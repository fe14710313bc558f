"""Offsets and factors that predict ratings, static and time-aware."""

from tarslib.models.factors.bias import Bias, TimeAwareBias
from tarslib.models.factors.mf import MF, TimeAwareMF

__all__ = ["MF", "Bias", "TimeAwareBias", "TimeAwareMF"]
