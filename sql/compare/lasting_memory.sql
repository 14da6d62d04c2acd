-- One row for each run in view that has allocations. They must be PyTorch's, and without an accelerator.
--
-- On a CPU, PyTorch sees only what is allocated while it traces. So what a job allocates once, such as
-- optimizer state, is in the peak of a trace of its first step, and not in that of a trace of later steps.
-- A block is lasting if it is never released, and was allocated by the optimizer, outside the steps, or by
-- an op that leaves no such block in the last step, as a leak would. So is what `capture` counts.
--
-- Columns
--   bytes       how much lower the peak would be without the lasting blocks
--   origins     the phases that allocated over 1% of the peak in such blocks; or only `counted`
-- Reads: allocations, node_layers, runs, step_periods
WITH newest_events AS (
    SELECT
        run_id,
        host,
        kind,
        arg_max_null(COLUMNS('^(step|node_id|time_ns|bytes)$'), time_ns),  -- noqa: AL03
        max(max(step) FILTER (WHERE bytes > 0)) OVER (PARTITION BY run_id, host) AS last_step
    FROM allocations
    WHERE allocator = 'cpu' AND (address IS NOT NULL OR kind IS NOT NULL)
    GROUP BY run_id, host, address, kind
),

lasting_blocks AS (
    SELECT
        e.*,
        CASE
            WHEN e.kind IS NOT NULL THEN 'counted'
            WHEN e.step IS NULL THEN 'no step'
            ELSE coalesce(layers.phase, 'no phase')
        END AS origin
    FROM newest_events AS e
    INNER JOIN runs ON e.run_id = runs.run_id
    LEFT JOIN node_layers AS layers ON runs.graph_id = layers.graph_id AND e.node_id = layers.node_id
    WHERE e.bytes > 0
    QUALIFY
        origin IN ('counted', 'no step', 'optimizer')
        OR max(e.step) OVER (PARTITION BY e.run_id, e.host, e.node_id) < e.last_step
),

lasting_sums AS (
    SELECT
        *,
        sum(bytes) OVER (PARTITION BY run_id, host ORDER BY time_ns) AS so_far,
        sum(bytes) OVER (PARTITION BY run_id, host, origin) AS of_origin
    FROM lasting_blocks
),

peaks AS (
    SELECT
        a.run_id,
        max(a.bytes_in_use) AS whole,
        max(a.bytes_in_use - coalesce(b.so_far, 0)) AS without_lasting
    FROM allocations AS a
    SEMI JOIN step_periods AS s ON a.run_id = s.run_id AND a.step = s.step
    ASOF LEFT JOIN lasting_sums AS b ON a.run_id = b.run_id AND a.host = b.host AND a.time_ns >= b.time_ns
    WHERE a.allocator = 'cpu' AND a.bytes > 0 AND a.address IS NOT NULL
    GROUP BY a.run_id
)

SELECT
    peaks.run_id,
    (peaks.whole - peaks.without_lasting)::DOUBLE AS bytes,
    if(bool_or(b.origin = 'counted'), ['counted'], list_sort(list_distinct(list(b.origin)))) AS origins
FROM peaks
LEFT JOIN lasting_sums AS b
    ON peaks.run_id = b.run_id AND (b.of_origin > peaks.whole / 100 OR b.origin = 'counted')
GROUP BY peaks.run_id, peaks.whole, peaks.without_lasting;
