"""Trained models: their files, and what they need of an image."""

NOTICE = "For research, not for diagnosis."
