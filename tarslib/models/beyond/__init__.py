"""Models that go past both papers."""

__all__: list[str] = []
