"""Models that multiply a weighted sum of the user's items by an item-by-item matrix."""

from tarslib.models.linear.buy_again import BuyAgain
from tarslib.models.linear.ease import DecayEASE
from tarslib.models.linear.neighbours import DecayItemKNN, RP3beta
from tarslib.models.linear.sequences import Markov, SequenceEASE

__all__ = ["BuyAgain", "DecayEASE", "DecayItemKNN", "Markov", "RP3beta", "SequenceEASE"]
