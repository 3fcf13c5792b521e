"""The CUDA backend: CuPy raw kernels and cuCIM."""
