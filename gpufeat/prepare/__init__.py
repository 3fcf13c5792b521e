"""Cleaning and segmentation, written once on backend operations."""
