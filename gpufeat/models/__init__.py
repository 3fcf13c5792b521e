"""Trained models: their files, what they need of an image, and what they refuse."""

NOTICE = "For research, not for diagnosis."
