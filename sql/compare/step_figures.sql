-- One row for each run in view: its typical step, and what it ran on.
--
-- Columns
--   period         in microseconds. A run that has no periods gives the length of its steps.
--   spread         the standard deviation of one step's period, from the quartiles, as a share of it
--   peak           the most bytes in use
--   visible        its row of visible_memory, if it has one
--   parts          a list of `part`, `name`, `label`, `micros` and `calls`, as in typical_parts
--   hosts, accelerators, ranks        as in run_hardware
--   waited_for     the device that spends least time on communication
--   waiting        how much longer the average device spends on it
--   counted_steps         how many steps count, as in step_periods
--   compiling_steps       how many steps after the first compile, as in step_periods
--   graph_breaks, recompilations      lists of `identity` and `words`, as in compile_places
-- Reads: compile_places, run_hardware, runs, step_parts, step_periods, typical_parts, visible_memory
WITH periods AS (
    SELECT
        run_id,
        nullif(avg(wall_ps / 1e6) FILTER (WHERE typical), 0) AS period,
        quantile_cont(wall_ps / 1e6, [0.25, 0.75]) FILTER (WHERE counts AND NOT recompiles_once) AS quartiles,
        nullif(max(peak_bytes_in_use), 0)::DOUBLE AS peak,
        count(*) FILTER (WHERE counts) AS counted_steps,
        count(*) FILTER (WHERE compiles AND NOT is_first) AS compiling_steps
    FROM step_periods
    GROUP BY run_id
),

part_lists AS (
    SELECT
        run_id,
        list({ 'part': part, 'name': name, 'label': label, 'micros': duration_ps / 1e6, 'calls': calls })
            AS parts
    FROM typical_parts
    GROUP BY run_id
),

compiler AS (
    SELECT
        runs.run_id,
        p.kind,
        list({ 'identity': p.identity, 'words': p.words } ORDER BY p.words) AS places
    FROM compile_places AS p
    INNER JOIN runs ON p.graph_id = runs.graph_id
    GROUP BY runs.run_id, p.kind
),

device_communication AS (
    SELECT
        p.run_id,
        device_name(p.host, p.device) AS device,
        sum(if(p.part = 'communication', p.duration_ps, 0)) / count(DISTINCT p.step) / 1e6 AS micros
    FROM step_parts AS p
    SEMI JOIN step_periods AS s ON p.run_id = s.run_id AND p.step = s.step AND s.typical
    GROUP BY p.run_id, p.host, p.device
),

stragglers AS (
    SELECT
        run_id,
        arg_min(device, (micros, device)) AS waited_for,
        avg(micros) - min(micros) AS waiting
    FROM device_communication
    GROUP BY run_id
)

SELECT
    periods.run_id,
    periods.period,
    (periods.quartiles[2] - periods.quartiles[1]) / 1.349 / periods.period AS spread,
    periods.peak,
    if(visible_memory.run_id IS NULL, NULL, visible_memory) AS visible,  -- noqa: RF02
    coalesce(part_lists.parts, []) AS parts,
    coalesce(hardware.hosts, 0) AS hosts,
    coalesce(hardware.accelerators, 0) AS accelerators,
    hardware.ranks,
    stragglers.waited_for,
    coalesce(stragglers.waiting, 0) AS waiting,
    periods.counted_steps,
    periods.compiling_steps,
    coalesce(breaks.places, []) AS graph_breaks,
    coalesce(recompiled.places, []) AS recompilations
FROM periods
LEFT JOIN visible_memory ON periods.run_id = visible_memory.run_id
LEFT JOIN part_lists ON periods.run_id = part_lists.run_id
LEFT JOIN run_hardware AS hardware ON periods.run_id = hardware.run_id
LEFT JOIN compiler AS breaks ON periods.run_id = breaks.run_id AND breaks.kind = 'graph break'
LEFT JOIN compiler AS recompiled ON periods.run_id = recompiled.run_id AND recompiled.kind = 'recompilation'
LEFT JOIN stragglers ON periods.run_id = stragglers.run_id;
