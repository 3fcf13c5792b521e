"""Moved to gpufeat.association."""

from gpufeat.association.associate import associate as associate
