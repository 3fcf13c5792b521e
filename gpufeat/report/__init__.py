"""Pages, charts, printed commands, and an evaluation's lines for the terminal."""
