"""Moved to gpufeat.association."""

from gpufeat.association.clustered_regression import regressions as regressions
