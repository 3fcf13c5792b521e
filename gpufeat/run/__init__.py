"""Items in, rows out: the engine and its runners."""
