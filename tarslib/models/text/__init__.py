"""From item text to words, topics and content profiles."""

__all__: list[str] = []
