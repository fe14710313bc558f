"""From item text to words, topics and content profiles."""

from tarslib.models.text.matrices import tfidf_matrix as tfidf_matrix
from tarslib.models.text.matrices import topic_matrix as topic_matrix
from tarslib.models.text.profile import ContentProfile
from tarslib.models.text.topics import Topics

__all__ = ["ContentProfile", "Topics"]
