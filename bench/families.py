"""This has moved to bench.accuracy."""

from bench.accuracy import contributions

__all__ = ["contributions"]
