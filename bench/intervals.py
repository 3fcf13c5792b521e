"""These have moved to bench.simulations."""

from bench.simulations import World, coverage, false_findings, false_findings_after_fitting

__all__ = ["World", "coverage", "false_findings", "false_findings_after_fitting"]
