"""Seeded drawings that look like dermoscopy, for the demo and the tests. They show no patient."""

from gpufeat.synthetic.hair import draw_hair
from gpufeat.synthetic.lesion import SyntheticImage, draw_lesion

__all__ = ["SyntheticImage", "draw_hair", "draw_lesion"]
