"""Moved to gpufeat.association."""

from gpufeat.association.effects import predictor as predictor
from gpufeat.association.effects import scored as scored
