"""From inputs to a table: batching, checkpoints and clusters."""
