"""The kNN family of the first paper."""

__all__: list[str] = []
