"""Models that multiply a user's items by an item-by-item matrix."""

from tarslib.models.linear.decay import DecayEASE, DecayItemKNN

__all__ = ["DecayEASE", "DecayItemKNN"]
