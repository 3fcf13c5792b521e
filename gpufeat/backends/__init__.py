"""Backends turn pixels into integer counts."""
