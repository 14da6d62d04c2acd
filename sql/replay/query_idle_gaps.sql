-- queried_rows: each chosen run's path_gaps.
-- Reads: chosen_runs, path_gaps
-- Makes: queried_rows
CREATE OR REPLACE TEMP VIEW queried_rows AS
SELECT
    r.series,
    r.name AS run,
    r.time,
    g.*
FROM path_gaps AS g
INNER JOIN chosen_runs AS r ON g.run_id = r.run_id
ORDER BY run ASC, g.micros DESC;
