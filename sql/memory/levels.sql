-- memory_levels: the memory_readings from each device's best source. They are many, so they hold no names.
-- memory_peaks: one row for each pool: the last moment at which it was fullest, within a step if it has any.
-- Any kind of step may run out of memory, so all count unless one is chosen.
--
-- Parameters
--   $step, $device   as in staging/figures_from_steps.sql. $step only chooses the peak
-- Columns: those of memory_readings, and
--   pool             the pool's number
--   turn             counts the steps begun. In a snapshot, a forward pass after a backward one begins a step
-- Reads: memory_readings, steps
-- Makes: memory_levels, memory_peaks
CREATE OR REPLACE TEMP TABLE _pools AS
SELECT
    run_id,
    host,
    device,
    allocator,
    source,
    row_number() OVER (ORDER BY run_id, host, device, allocator, source) AS pool
FROM memory_readings
WHERE on_device(host, device, $device)
GROUP BY run_id, host, device, allocator, source
QUALIFY source = min(source) OVER (PARTITION BY run_id, host, device);

CREATE OR REPLACE TEMP TABLE memory_levels AS
WITH readings AS (
    SELECT
        p.pool,
        r.step,
        r.time_ns,
        r.bytes::BIGINT AS bytes,
        p.source = 'snapshot' AS is_snapshot,
        if(is_snapshot, (r.phase = 'forward')::BIGINT, r.step) AS stage
    FROM memory_readings AS r
    INNER JOIN _pools AS p
        ON
            (r.run_id, r.host, r.device, r.allocator, r.source)
            IS NOT DISTINCT FROM (p.run_id, p.host, p.device, p.allocator, p.source)
),

marked AS (
    SELECT
        *,
        stage != lag(stage IGNORE NULLS) OVER in_time AND (stage = 1 OR NOT is_snapshot) AS begins_step
    FROM readings
    WINDOW in_time AS (PARTITION BY pool ORDER BY time_ns, step)
)

SELECT
    * EXCLUDE (is_snapshot, stage, begins_step),
    (sum(if(begins_step, 1, 0)) OVER (PARTITION BY pool ORDER BY time_ns, step))::INTEGER AS turn
FROM marked;

CREATE OR REPLACE TEMP TABLE memory_peaks AS
SELECT
    p.* EXCLUDE (pool),
    unnest(arg_max(levels, (levels.step IS NOT NULL, levels.bytes, levels.time_ns)))  -- noqa: AL03, RF02
FROM memory_levels AS levels
INNER JOIN _pools AS p ON levels.pool = p.pool
LEFT JOIN steps ON p.run_id = steps.run_id AND levels.step = steps.step
WHERE
    levels.bytes > 0
    AND $step IN (-1, levels.step)
    AND coalesce(getvariable('step_kind')::VARCHAR = coalesce(steps.kind, 'train'), TRUE)
GROUP BY p.run_id, p.host, p.device, p.allocator, p.source;
