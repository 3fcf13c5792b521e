"""Fingerprints to pairs of images that show one lesion."""
