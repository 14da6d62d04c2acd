"""What is worked out once at ingest: node order, the graph's walk, float operations and roll-ups."""
