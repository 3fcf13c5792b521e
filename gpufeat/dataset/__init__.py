"""From tables and label files to what may be learned from."""
