-- exported_run: the one chosen run, with only the steps that are exported.
-- exported_steps: one row for each of its nodes that has a record in an exported step.
--
-- A ProfileProto holds whole microseconds. Each call's self time is rounded so that the errors do not add up:
-- within a step, a node's sum, an op type's and the whole are each right to a microsecond.
--
-- Parameters
--   $step      one step, or -1 for all. What happened outside every step has no place in the format.
-- Columns
--   execs      `Node.execs` of protos/written_profile.proto
-- Reads: allocations, chosen_runs, executions, memory, node_steps, nodes
-- Makes: exported_run, exported_steps
CREATE OR REPLACE TEMP TABLE exported_run AS
SELECT
    run_id,
    graph_id,
    is_trace,
    recorded,
    list_filter(steps, LAMBDA step: $step IN (-1, step)) AS steps,
    -- tfprof takes a start of 0 for no start, so a profile without a clock is given the run's time.
    coalesce(origin_ns, greatest(epoch_us(time)::HUGEINT, 1000000) * 1000) AS clock_ns,
    (SELECT count(DISTINCT node_steps.host) > 1 FROM node_steps) AS many_hosts
FROM chosen_runs;

CREATE OR REPLACE TEMP MACRO clock_micros(clock_ns, time_ns) AS  -- noqa: CP05
coalesce((clock_ns::HUGEINT + time_ns) // 1000, 0)::BIGINT;

CREATE OR REPLACE TEMP TABLE exported_steps AS
WITH records AS (
    SELECT
        w.node_id,
        w.step,
        coalesce(sum(w.run_count), 0)::BIGINT AS run_count
    FROM node_steps AS w
    INNER JOIN exported_run AS run ON w.run_id = run.run_id
    WHERE w.step IN run.steps
    GROUP BY w.node_id, w.step
),

-- tfprof knows accelerator time by `stream:all` in the device's name.
calls AS (
    SELECT
        e.node_id,
        e.step,
        e.accelerator,
        CASE
            WHEN e.accelerator AND contains(e.lane, 'stream:all') THEN e.lane
            ELSE concat(
                if(run.many_hosts, '/job:' || e.host, ''), e.device, if(e.accelerator, '/stream:all', '')
            )
        END AS device_key,
        clock_micros(run.clock_ns, e.start_ns) AS start_micros,
        e.duration_ps - coalesce(e.nested_ps, 0) AS own_ps,
        sum(own_ps) OVER (
            PARTITION BY e.step, e.accelerator
            ORDER BY nodes.op, e.node_id, e.host, e.device, e.start_ns, e.duration_ps
            ROWS UNBOUNDED PRECEDING
        ) + 500000 AS reached_ps,
        (reached_ps // 1000000 - (reached_ps - own_ps) // 1000000)::BIGINT AS micros
    FROM executions AS e
    INNER JOIN exported_run AS run ON e.run_id = run.run_id
    INNER JOIN nodes ON run.graph_id = nodes.graph_id AND e.node_id = nodes.node_id
    WHERE e.step IN run.steps
),

by_device AS (
    SELECT
        node_id,
        step,
        accelerator,
        device_key,
        min(nullif(start_micros, 0)) AS start_micros,
        max(start_micros + micros) AS end_micros,
        {
            'key': device_key,
            'value': { 'times': list_sort(list({ 'numbers': [start_micros, micros] })) }
        } AS entry
    FROM calls
    GROUP BY node_id, step, accelerator, device_key
),

timed AS (
    SELECT
        node_id,
        step,
        min(start_micros) AS start_micros,
        max(end_micros) AS end_micros,
        list_sort(list(entry) FILTER (WHERE accelerator)) AS accelerator_execs,
        list_sort(list(entry) FILTER (WHERE NOT accelerator)) AS cpu_execs,
        list_sort(list(device_key)) AS devices
    FROM by_device
    GROUP BY node_id, step
),

held AS (
    SELECT
        m.node_id,
        m.step,
        list_sort(list({
            'memory_micros': clock_micros(run.clock_ns, m.time_ns),
            'host_temp_bytes': m.host_temp_bytes,
            'host_persistent_bytes': m.host_persistent_bytes,
            'accelerator_temp_bytes': m.accelerator_temp_bytes,
            'accelerator_persistent_bytes': m.accelerator_persistent_bytes,
            'requested_bytes': m.requested_bytes,
            'peak_bytes': m.peak_bytes,
            'residual_bytes': m.residual_bytes,
            'output_bytes': m.output_bytes,
            'allocator_bytes_in_use': m.bytes_in_use
        })) AS memory_execs
    FROM memory AS m
    INNER JOIN exported_run AS run ON m.run_id = run.run_id
    GROUP BY m.node_id, m.step
),

allocated AS (
    SELECT
        a.node_id,
        a.step,
        list_sort(list({ 'alloc_micros': clock_micros(run.clock_ns, a.time_ns), 'alloc_bytes': a.bytes }))
            AS allocations
    FROM allocations AS a
    INNER JOIN exported_run AS run ON a.run_id = run.run_id
    GROUP BY a.node_id, a.step
)

SELECT
    r.node_id,
    list({
        'key': r.step,
        'value': {
            'run_count': r.run_count,
            'all_start_micros': timed.start_micros,
            'latest_end_micros': timed.end_micros,
            'accelerator_execs': timed.accelerator_execs,
            'cpu_execs': timed.cpu_execs,
            'devices': timed.devices,
            'memory_execs': held.memory_execs,
            'allocations': allocated.allocations
        }
    } ORDER BY r.step) AS execs
FROM records AS r
LEFT JOIN timed ON r.node_id = timed.node_id AND r.step = timed.step
LEFT JOIN held ON r.node_id = held.node_id AND r.step = held.step
LEFT JOIN allocated ON r.node_id = allocated.node_id AND r.step = allocated.step
GROUP BY r.node_id;
