"""Judging methods and models, and training them."""
