"""Checks and times the CUDA backend. docs/benchmarks.md has the commands."""
