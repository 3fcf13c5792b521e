"""The CPU backend: Numba and OpenCV."""
