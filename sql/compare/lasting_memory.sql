-- lasting_memory: one row for each PyTorch run in view that has allocations and no accelerator.
--
-- On a CPU, PyTorch sees only what is allocated while it traces. So what a job allocates once, such as
-- optimizer state, is in the peak of a trace of its first step, and not in that of a trace of later steps.
-- A block is lasting if it is never released, and was allocated by the optimizer, outside the steps, or by
-- an op that leaves no such block in the last step, as a leak would. So is what `capture` counts.
--
-- Columns
--   bytes       how much lower the peak would be without the lasting blocks
--   origins     the phases that allocated over 1% of the peak in such blocks; or only `counted`
-- Reads: allocations, node_layers, run_hardware, runs, step_periods
-- Makes: lasting_memory
CREATE OR REPLACE TEMP TABLE lasting_memory AS
WITH events AS (
    SELECT
        a.run_id,
        a.host,
        a.step,
        a.node_id,
        a.time_ns,
        a.address,
        a.kind,
        a.bytes,
        a.bytes_in_use,
        runs.graph_id
    FROM allocations AS a
    INNER JOIN runs ON a.run_id = runs.run_id AND traits(runs.format)['written_by'] = 'pytorch'
    SEMI JOIN run_hardware AS hardware ON a.run_id = hardware.run_id AND hardware.accelerators = 0
    WHERE a.allocator = 'cpu'
),

last_steps AS (
    SELECT
        run_id,
        host,
        max(step) AS step
    FROM events
    WHERE bytes > 0
    GROUP BY run_id, host
),

newest_events AS (
    SELECT unnest(arg_max(events, time_ns))  -- noqa: AL03, RF02
    FROM events
    WHERE address IS NOT NULL OR kind IS NOT NULL
    GROUP BY run_id, host, address, kind
),

unreleased AS (
    SELECT
        e.*,
        max(e.step) OVER (PARTITION BY e.run_id, e.host, e.node_id) = last_steps.step AS recurs
    FROM newest_events AS e
    INNER JOIN last_steps ON e.run_id = last_steps.run_id AND e.host = last_steps.host
    WHERE e.bytes > 0
),

lasting_blocks AS (
    SELECT
        u.run_id,
        u.host,
        u.time_ns,
        u.bytes,
        CASE
            WHEN u.kind IS NOT NULL THEN 'counted'
            WHEN u.step IS NULL THEN 'no step'
            ELSE coalesce(layers.phase, 'no phase')
        END AS origin,
        sum(u.bytes) OVER (PARTITION BY u.run_id, u.host ORDER BY u.time_ns) AS so_far,
        sum(u.bytes) OVER (PARTITION BY u.run_id, u.host, origin) AS of_origin
    FROM unreleased AS u
    LEFT JOIN node_layers AS layers ON u.graph_id = layers.graph_id AND u.node_id = layers.node_id
    WHERE NOT u.recurs OR origin IN ('counted', 'no step', 'optimizer')
),

peaks AS (
    SELECT
        e.run_id,
        max(e.bytes_in_use) AS whole,
        max(e.bytes_in_use - coalesce(b.so_far, 0)) AS without_lasting
    FROM events AS e
    SEMI JOIN step_periods AS s ON e.run_id = s.run_id AND e.step = s.step
    ASOF LEFT JOIN lasting_blocks AS b ON e.run_id = b.run_id AND e.host = b.host AND e.time_ns >= b.time_ns
    GROUP BY e.run_id
)

SELECT
    peaks.run_id,
    (peaks.whole - peaks.without_lasting)::DOUBLE AS bytes,
    if(bool_or(b.origin = 'counted'), ['counted'], list_sort(list_distinct(list(b.origin)))) AS origins
FROM peaks
LEFT JOIN lasting_blocks AS b
    ON peaks.run_id = b.run_id AND (b.of_origin > peaks.whole / 100 OR b.origin = 'counted')
GROUP BY peaks.run_id, peaks.whole, peaks.without_lasting;
