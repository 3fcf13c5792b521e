"""Which files count: their classes, groups, subsets and splits."""
