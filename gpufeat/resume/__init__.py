"""Moved to `gpufeat.extraction`."""
