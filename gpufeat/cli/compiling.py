"""The root command now gives the first run's notice."""

from contextlib import nullcontext as compile_notice

__all__ = ["compile_notice"]
