"""The descriptor families."""
