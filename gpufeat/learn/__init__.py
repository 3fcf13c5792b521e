"""Selectors, classifiers, evaluation and model files."""
