-- chosen_runs: one row for each run that a command covers.
--
-- Parameters
--   $series, $run_globs      lists of names or globs; empty for any
--   $names                   a list of exact run names; empty for any
--   $labels                  a list of [key, value] pairs that a run must all have
--   $since, $until           the earliest and the latest time, or NULL
--   $last                    how many of each series' newest matching runs; NULL for all
--   $per_run                 whether each run gets a report of its own
-- Columns: those of `runs`, the format's traits, and
--   report_id                the report, from 1, in order of series and time. It has one kind of step
--   newest_of_report         whether it is the last of its report's runs
--   series_runs              how many runs the series has in the store
-- Reads: runs
-- Makes: chosen_runs
CREATE OR REPLACE TEMP TABLE chosen_runs AS
WITH counted AS (
    SELECT
        run_id,
        name,
        series,
        ordinal,
        unusual_kind(step_kinds) AS kind,
        count(*) OVER (PARTITION BY series) AS series_runs,
        (len($series::VARCHAR[]) = 0 OR matches_any(series, $series::VARCHAR[]))
        AND (len($run_globs::VARCHAR[]) = 0 OR matches_any(name, $run_globs::VARCHAR[]))
        AND (len($names::VARCHAR[]) = 0 OR name IN (SELECT unnest($names::VARCHAR[])))
        AND has_labels(labels, $labels)
        AND (chosen_kind(step_kinds) IS NULL OR chosen_kind(step_kinds) IN step_kinds)
        AND coalesce(time >= $since::TIMESTAMP, TRUE)
        AND coalesce(time <= $until::TIMESTAMP, TRUE) AS matches
    FROM runs
),

matching AS (
    SELECT *
    FROM counted
    WHERE matches
    QUALIFY coalesce(row_number() OVER (PARTITION BY series ORDER BY ordinal DESC) <= $last::BIGINT, TRUE)
),

-- Each window would cost milliseconds with all columns of `runs` in it.
numbered AS (
    SELECT
        run_id,
        series_runs,
        -- Two runs of a series have the same ordinal if they come from two stores, as in a diff of two paths.
        dense_rank() OVER (ORDER BY series, if($per_run, ordinal, 0), if($per_run, name, ''), kind)::INTEGER
            AS report_id,
        $per_run OR ordinal = max(ordinal) OVER (PARTITION BY series, kind) AS newest_of_report
    FROM matching
)

SELECT
    runs.*,
    unnest(traits(runs.format)),  -- noqa: AL03
    numbered.* EXCLUDE (run_id)
FROM runs
INNER JOIN numbered ON runs.run_id = numbered.run_id;
