"""Measuring and testing an installation."""
