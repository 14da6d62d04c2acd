"""Judges a run by the runs before it. docs/compare.md gives the method, and sql/compare/ does the sums."""
