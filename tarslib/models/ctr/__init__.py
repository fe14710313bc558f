"""The models of the second paper."""

__all__: list[str] = []
