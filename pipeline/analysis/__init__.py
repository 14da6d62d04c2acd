"""Binds options, runs the files of sql/, and returns typed results."""
