"""Checks and times the CUDA backend: `python -m bench.gpu IMAGES -o DIR`."""
