"""Runs discovery, the readers and `enrich` over many runs at once, and commits what they give."""
