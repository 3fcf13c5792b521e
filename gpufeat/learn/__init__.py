"""Scaling, selectors, classifiers and regressors."""
