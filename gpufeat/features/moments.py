"""Statistics from the sums that `Backend.moments` returns."""

from dataclasses import dataclass

import numpy as np

from gpufeat.backends.planes import Counts
from gpufeat.features.family import Floats, ratio

# How many of the sums are needed for means alone, and for all but magnitudes and skews.
FIRST_ORDER, SECOND_ORDER = 4, 10


@dataclass(frozen=True)
class Moments:
    """`sums` is (..., terms). Each statistic is (..., 3), for the three planes or their pairs."""

    sums: Counts

    @property
    def count(self) -> Counts:
        return self.sums[..., :1]

    def _mean_of(self, first: int) -> Floats:
        return self.sums[..., first : first + 3] / self.count

    def mean(self) -> Floats:
        return self._mean_of(1)

    def variance(self) -> Floats:
        return np.maximum(self._mean_of(4) - self.mean() ** 2, 0)

    def sd(self) -> Floats:
        return np.sqrt(self.variance())

    def covariance(self) -> Floats:
        mean = self.mean()
        return self._mean_of(7) - mean[..., [0, 0, 1]] * mean[..., [1, 2, 2]]

    def correlation(self) -> Floats:
        sd = self.sd()
        return ratio(self.covariance(), sd[..., [0, 0, 1]] * sd[..., [1, 2, 2]])

    def magnitude(self) -> Floats:
        """The mean absolute value."""
        return self._mean_of(10)

    def skew(self) -> Floats:
        mean, variance = self.mean(), self.variance()
        central = self._mean_of(13) - mean * (3 * variance + mean * mean)
        return ratio(central, variance * np.sqrt(variance))

    def over(self, zones: slice) -> "Moments":
        """The moments of a range of zones together. Zones are the last axis but one."""
        return Moments(np.einsum("...zk->...k", self.sums[..., zones, :]))  # thrice as fast as sum
