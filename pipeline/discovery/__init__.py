"""Paths to runs: what each file is, which belong together, and their names, times and labels."""
