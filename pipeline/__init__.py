"""Turn directories of training profiles into Parquet, and learn what got slower."""
