"""`gpufeat.extract`, and writing its table to a file: checkpoints, and what a rerun may keep."""
