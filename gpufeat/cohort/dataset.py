"""The cohort's name in the modules that read labels."""

from gpufeat.cohort.cohort import Cohort as Dataset

__all__ = ["Dataset"]
