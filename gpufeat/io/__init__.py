"""Finding, reading and writing images, masks and tables."""
