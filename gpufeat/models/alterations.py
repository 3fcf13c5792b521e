"""Moved to gpufeat.cohort.alterations."""

from gpufeat.cohort.alterations import with_telling_families as with_telling_families
