"""Trains the segmentation network. `python -m training.segmenter --help` says how."""
