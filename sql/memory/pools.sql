-- One row for each pool of each report's newest run: one that ran out first, then accelerators, by peak.
-- A plan names what an allocator cannot, so it comes first where it is nearly all of the peak.
--
-- Parameters
--   $capacity              the bytes of a device, in place of what was recorded; or NULL
--   $usable                the share of the capacity that the estimates may fill
-- Columns
--   source                 as in memory_readings, or `plan` for an XLA program, whose name is in `allocator`
--   peak_op, peak_layer, peak_line     the allocation with which the peak came
--   reserved_bytes         the most that the allocator had taken from the device
--   room_bytes             the capacity less the peak; NULL for a `sum`, which lacks all that lasts
--   growth_bytes           the median rise of the level from one step's end to the next's
--   rising_steps           how many such rises were seen, if the level rose every time; else 0
--   most_long_lived        {bytes, op, layer, line} of what holds the most long-lived memory at the peak
--   out_of_memory          {requested_bytes, in_use_bytes, reserved_bytes, line} of the last request to fail
--   double_batch_bytes     an estimate of the peak with twice the batch
--   batch_factor           an estimate of how many times the batch would fit, and largest_batch likewise
-- Reads: allocations, chosen_runs, memory_blocks, memory_holders, memory_levels, memory_peaks
-- Reads: memory_plans, planned_blocks, stack_lines, steps
WITH listed AS (
    SELECT
        pool,
        run_id,
        host,
        device,
        allocator,
        source,
        step,
        bytes AS peak_bytes
    FROM memory_peaks
    UNION ALL BY NAME
    SELECT
        pool,
        run_id,
        name AS allocator,
        'plan' AS source,
        peak_bytes
    FROM memory_plans
),

pools AS (
    SELECT
        listed.*,
        coalesce(listed.device, '') NOT ILIKE '%cpu%' AND coalesce(listed.allocator, '') NOT ILIKE '%_host_%'
            AS is_accelerator,
        max(a.reserved_bytes) AS reserved_bytes,
        is_accelerator = bool_or(is_accelerator) OVER (PARTITION BY listed.run_id) AS runs_the_model,
        -- The limit of a host's allocator is a setting, whatever memory the machine has.
        if(is_accelerator, max(a.capacity_bytes), NULL) AS recorded_bytes,
        -- A plan, and a snapshot beside a trace, are of the devices whose allocators were traced.
        coalesce(
            if(runs_the_model, $capacity::BIGINT, NULL),
            recorded_bytes,
            min(recorded_bytes) OVER (PARTITION BY listed.run_id, is_accelerator)
        ) AS whole_bytes,
        -- What did fit is usable, even above that share.
        greatest($usable * whole_bytes, if(listed.peak_bytes <= whole_bytes, listed.peak_bytes, 0))
            AS usable_bytes,
        arg_max(a, a.time_ns) FILTER (WHERE a.failed_bytes IS NOT NULL) AS failure
    FROM listed
    LEFT JOIN allocations AS a
        ON
            listed.run_id = a.run_id
            AND listed.host IS NOT DISTINCT FROM a.host
            AND listed.device = a.device
            AND listed.allocator = a.allocator
    GROUP BY
        listed.pool, listed.run_id, listed.host, listed.device, listed.allocator, listed.source, listed.step,
        listed.peak_bytes
),

main_steps AS (
    SELECT
        steps.run_id,
        steps.step
    FROM steps
    INNER JOIN chosen_runs ON steps.run_id = chosen_runs.run_id
    WHERE coalesce(steps.kind = chosen_kind(chosen_runs.step_kinds), TRUE)
),

-- A snapshot's last step ends wherever it was dumped, and what follows a trace's last step is no step's.
step_ends AS (
    SELECT
        l.pool,
        l.turn,
        if(p.source = 'snapshot', l.turn, max(l.step)) AS number,
        arg_max(l.bytes, l.time_ns) AS bytes
    FROM memory_levels AS l
    INNER JOIN memory_peaks AS p ON l.pool = p.pool
    LEFT JOIN main_steps AS m ON p.run_id = m.run_id AND l.step = m.step
    WHERE p.source = 'snapshot' OR (p.source != 'sum' AND m.step IS NOT NULL)
    GROUP BY l.pool, p.source, l.turn
    QUALIFY p.source != 'snapshot' OR l.turn < max(l.turn) OVER (PARTITION BY l.pool)
),

rises AS (
    SELECT
        pool,
        (bytes - lag(bytes) OVER in_turn) / greatest(number - lag(number) OVER in_turn, 1) AS bytes
    FROM step_ends
    WINDOW in_turn AS (PARTITION BY pool ORDER BY turn)
),

growth AS (
    SELECT
        pool,
        round(median(bytes))::BIGINT AS growth_bytes,
        if(min(bytes) > 0, count(bytes), 0) AS rising_steps
    FROM rises
    GROUP BY pool
),

per_example_changes AS (
    SELECT
        pool,
        unnest([since_ns, until_ns]) AS time_ns,
        unnest([bytes, -bytes]) AS bytes
    FROM memory_blocks
    WHERE per_example
),

per_example_levels AS (
    SELECT
        pool,
        time_ns,
        sum(sum(bytes)) OVER (PARTITION BY pool ORDER BY time_ns) AS bytes
    FROM per_example_changes
    WHERE time_ns IS NOT NULL
    GROUP BY pool, time_ns
),

-- With another batch the peak may come at another moment, so each one counts. A plan shows only its peak.
moments AS (
    SELECT
        levels.pool,
        levels.bytes,
        growing.bytes AS per_example_bytes
    FROM memory_levels AS levels
    ASOF INNER JOIN per_example_levels AS growing
        ON levels.pool = growing.pool AND levels.time_ns >= growing.time_ns
    SEMI JOIN memory_peaks AS peaks
        ON levels.pool = peaks.pool AND levels.turn = peaks.turn AND peaks.source IN ('allocator', 'snapshot')
    UNION ALL
    SELECT
        plans.pool,
        plans.peak_bytes AS bytes,
        sum(blocks.bytes) AS per_example_bytes
    FROM memory_plans AS plans
    INNER JOIN planned_blocks AS blocks ON plans.pool = blocks.pool AND blocks.per_example
    GROUP BY plans.pool, plans.peak_bytes
),

unclear AS (
    SELECT pool FROM memory_blocks
    WHERE kind = 'gradients and temporaries'
    UNION
    SELECT pool FROM memory_levels  -- a snapshot without a history shows no peak
    GROUP BY pool
    HAVING count(*) = 1
    UNION
    SELECT holders.pool FROM memory_holders AS holders
    INNER JOIN pools ON holders.pool = pools.pool
    WHERE holders.kind = 'unknown' OR pools.failure IS NOT NULL
    GROUP BY holders.pool, pools.peak_bytes
    HAVING sum(holders.bytes) > pools.peak_bytes / 10
),

estimates AS (
    SELECT
        moments.pool,
        max(moments.bytes + moments.per_example_bytes)::BIGINT AS double_batch_bytes,
        1 + min((pools.usable_bytes - moments.bytes) / nullif(moments.per_example_bytes, 0))
        FILTER (WHERE pools.whole_bytes IS NOT NULL) AS batch_factor
    FROM moments
    INNER JOIN pools ON moments.pool = pools.pool
    ANTI JOIN unclear ON moments.pool = unclear.pool
    GROUP BY moments.pool
    HAVING max(moments.per_example_bytes) > 0
),

long_lived AS (
    SELECT
        pool,
        { 'bytes': sum(bytes)::BIGINT, 'op': op, 'layer': nullif(layer, '(unnamed)'), 'line': line } AS holder
    FROM memory_holders
    WHERE kind = 'long-lived'
    GROUP BY pool, op, layer, line
    QUALIFY row_number() OVER (PARTITION BY pool ORDER BY holder DESC) = 1
),

newest AS (
    SELECT *
    FROM memory_holders
    WHERE is_newest
    QUALIFY count(*) OVER (PARTITION BY pool) = 1
)

SELECT
    runs.report_id,
    pools.* EXCLUDE (run_id, is_accelerator, runs_the_model, whole_bytes, usable_bytes, failure),
    pools.whole_bytes AS capacity_bytes,
    newest.op AS peak_op,
    nullif(newest.layer, '(unnamed)') AS peak_layer,
    newest.line AS peak_line,
    if(pools.source = 'sum', NULL, pools.whole_bytes - pools.peak_bytes) AS room_bytes,
    growth.growth_bytes,
    coalesce(growth.rising_steps, 0) AS rising_steps,
    long_lived.holder AS most_long_lived,
    if(pools.failure IS NULL, NULL, {
        'requested_bytes': pools.failure['failed_bytes'],
        'in_use_bytes': pools.failure['bytes_in_use'],
        'reserved_bytes': pools.failure['reserved_bytes'],
        'line': stack_lines.line
    }) AS out_of_memory,
    coalesce(try_cast(runs.labels['batch_size'] AS UINTEGER), runs.batch_size) AS batch_size,
    estimates.double_batch_bytes,
    if(estimates.batch_factor < 0, 0, estimates.batch_factor) AS batch_factor,
    try_cast(floor(
        if(estimates.batch_factor < 0, 0, estimates.batch_factor)
        * coalesce(try_cast(runs.labels['batch_size'] AS UINTEGER), runs.batch_size)
    ) AS BIGINT) AS largest_batch
FROM pools
INNER JOIN chosen_runs AS runs ON pools.run_id = runs.run_id
LEFT JOIN newest ON pools.pool = newest.pool
LEFT JOIN growth ON pools.pool = growth.pool
LEFT JOIN long_lived ON pools.pool = long_lived.pool
LEFT JOIN estimates ON pools.pool = estimates.pool
LEFT JOIN stack_lines
    ON runs.graph_id = stack_lines.graph_id AND pools.failure['stack_id'] = stack_lines.stack_id
ORDER BY
    runs.report_id ASC, pools.failure IS NULL, pools.is_accelerator DESC,
    pools.peak_bytes / if(pools.source = 'plan', 0.95, 1) DESC, pools.pool ASC;
