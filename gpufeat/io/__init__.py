"""Finding, reading and writing images, masks, labels and tables."""
