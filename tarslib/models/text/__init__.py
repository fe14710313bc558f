"""From item text to terms, topics and content profiles."""

from tarslib.models.text.profile import ContentProfile, tfidf_matrix
from tarslib.models.text.terms import count_labels
from tarslib.models.text.topics import Topics, topic_matrix

__all__ = ["ContentProfile", "Topics", "count_labels", "tfidf_matrix", "topic_matrix"]
