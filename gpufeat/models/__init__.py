"""Trained models: their files, what they need of an image, and what they refuse."""
