"""Parquet files and commits. No other package knows their paths; docs/store.md describes the format."""
