"""Judging models, and judging the protocols that judge them."""

__all__: list[str] = []
