"""The offset and factor models of the first paper."""

__all__: list[str] = []
