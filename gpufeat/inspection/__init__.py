"""Pictures for which images are read and outlined again: `inspect` and `explain`."""
