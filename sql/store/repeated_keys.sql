-- One row for each run or graph that has two rows with the same key in one Parquet file.
--
-- Parameters
--   $path       the file
--   $key        the columns of its table's key. The first is `run_id` or `graph_id`; NULLs count as equal
--   $slices     how many slices the ids are dealt into, which bounds the memory
--   $slice      the one to check, from 0
-- Columns
--   owner_id    the run's or graph's id
WITH repeated AS (
    SELECT
        COLUMNS(LAMBDA c: list_contains($key::VARCHAR[], c)),
        count(*) AS copies
    FROM read_parquet($path, hive_partitioning = FALSE)
    WHERE (COLUMNS('^(run|graph)_id$') + $slice) % $slices = 0
    GROUP BY ALL
    HAVING count(*) > 1
)

SELECT DISTINCT COLUMNS('^(run|graph)_id$') AS owner_id
FROM repeated;
