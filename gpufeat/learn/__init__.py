"""Scaling, selectors, classifiers and models."""
