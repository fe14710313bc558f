"""The models. Each works with no argument and follows scikit-learn's conventions."""

# ruff: noqa: F401, F403
from tarslib.models.base import Recommender
from tarslib.models.baselines import Popularity, Random
from tarslib.models.beyond import *
from tarslib.models.ctr import *
from tarslib.models.factors import *
from tarslib.models.neighbourhood import *
from tarslib.models.text import *
