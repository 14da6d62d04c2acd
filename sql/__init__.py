"""The analysis, as SQL files that DuckDB runs."""
