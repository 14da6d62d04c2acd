-- One row for each chosen run, by series: the size of its job, and whether its step can stand for the job's.
--
-- Columns
--   period_micros        the typical step's
--   traced_accelerators, traced_hosts      those that the profile lists, busy or not
--   ranks                the job's processes, traced or not, where that is recorded; else 0
--   on_accelerator       whether it uses one, even if no stream was traced
--   flaw                 why its step cannot stand for the job's, or NULL
-- Reads: chosen_runs, run_hardware, typical_steps
SELECT
    r.series,
    r.run_id,
    r.name,
    r.time,
    r.labels,
    nullif(t.period_ps, 0) / 1e6 AS period_micros,
    coalesce(hardware.accelerators, 0) AS traced_accelerators,
    greatest(hardware.hosts, 1) AS traced_hosts,
    coalesce(hardware.ranks, 0) AS ranks,
    traced_accelerators > 0 OR coalesce(list_contains(r.losses, 'streams'), FALSE) AS on_accelerator,
    CASE
        WHEN period_micros IS NULL THEN 'no step has a period'
        WHEN r.step_source = 'none' THEN 'the trace has no steps, and may hold start-up'
        WHEN t.only_warm_up THEN 'its only step is a warm-up'
        WHEN list_has_any(r.losses, ['events', 'streams']) THEN 'the profiler lost events'
    END AS flaw
FROM chosen_runs AS r
LEFT JOIN typical_steps AS t ON r.run_id = t.run_id
LEFT JOIN run_hardware AS hardware ON r.run_id = hardware.run_id
ORDER BY r.series;
