"""Writing a table to a file: checkpoints, and what a rerun may keep."""
