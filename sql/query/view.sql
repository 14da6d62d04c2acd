-- queried_rows: one row for each row of each chosen run's view, as `query` offers it.
-- Reads: chosen_runs, printed_rows
-- Makes: queried_rows
CREATE OR REPLACE TEMP VIEW queried_rows AS
SELECT
    r.series,
    r.name AS run,
    r.time,
    r.run_id,
    v.* EXCLUDE (report_id, row_index)
FROM printed_rows AS v
INNER JOIN chosen_runs AS r ON v.report_id = r.report_id
ORDER BY v.report_id, v.row_index;
