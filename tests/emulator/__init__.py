"""Runs the real CUDA backend, kernels and host code, without a GPU."""
