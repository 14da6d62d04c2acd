-- trace_events: one row for each event of each step's Chrome trace of the graph view.
--
-- A device is a process, and a lane a thread. Times count from the step's first event. For each edge, an
-- arrow leads from a call of the producer to the next call of the consumer: between their host calls, and
-- between their kernels on one device. Its ends lie inside the calls. Each of traced_flows is an arrow too.
--
-- The critical path is the last process. Its pieces are pairs of B and E events, so that the X events are the
-- calls and nothing else.
--
-- Columns
--   part, time_ns, place    the order within a file
--   event                   a JSON object
-- Reads: chosen_runs, edges, traced_calls, traced_flows, traced_lanes, traced_memory, traced_path
-- Makes: trace_events
CREATE OR REPLACE TEMP TABLE trace_events AS
WITH moments AS (
    SELECT * FROM traced_calls
    UNION ALL BY NAME
    SELECT * FROM traced_memory
    UNION ALL BY NAME
    SELECT * REPLACE (NULL AS host, 'critical path' AS device) FROM traced_path
),

processes AS (
    SELECT
        step,
        host,
        device,
        min(min(start_ns)) OVER (PARTITION BY step) AS zero_ns,
        row_number() OVER (PARTITION BY step ORDER BY host, device) AS pid,
        count(*) OVER (PARTITION BY step) AS last_pid
    FROM moments
    GROUP BY step, host, device
),

threads AS (
    SELECT
        c.step,
        c.call_id AS lane_id,
        p.pid,
        p.zero_ns,
        p.last_pid + row_number() OVER (PARTITION BY c.step ORDER BY c.call_id) AS tid,
        concat_ws(
            ' ',
            if(c.accelerator, 'accelerator', 'host'),
            c.lane,
            if(count(*) OVER track > 1, '(' || row_number() OVER (track ORDER BY c.call_id) || ')', NULL)
        ) AS name
    FROM traced_calls AS c
    SEMI JOIN traced_lanes ON c.call_id = traced_lanes.lane_id
    INNER JOIN processes AS p
        ON c.step = p.step AND c.host IS NOT DISTINCT FROM p.host AND c.device IS NOT DISTINCT FROM p.device
    WINDOW track AS (PARTITION BY c.track_id)
),

slices AS (
    SELECT
        c.* REPLACE (c.start_ns - threads.zero_ns AS start_ns, c.stop_ns - threads.zero_ns AS stop_ns),
        threads.zero_ns,
        threads.pid,
        threads.tid,
        if(c.accelerator, threads.pid, 0) AS channel
    FROM traced_calls AS c
    INNER JOIN traced_lanes ON c.call_id = traced_lanes.call_id
    INNER JOIN threads ON traced_lanes.lane_id = threads.lane_id
),

links AS (
    SELECT DISTINCT
        edges.node_id,
        edges.input_id
    FROM edges
    SEMI JOIN chosen_runs ON edges.graph_id = chosen_runs.graph_id
    WHERE edges.node_id != edges.input_id
),

consumers AS (
    SELECT
        slices.*,
        links.input_id
    FROM slices
    INNER JOIN links ON slices.node_id = links.node_id
),

arrows AS (
    SELECT
        c.step,
        'DataFlow' AS category,
        'input' AS name,
        p.call_id AS producer_id,
        c.call_id AS consumer_id,
        [
            { 'ph': 's', 'pid': p.pid, 'tid': p.tid, 'time_ns': least(p.stop_ns, c.start_ns) - 1 },
            { 'ph': 'f', 'pid': c.pid, 'tid': c.tid, 'time_ns': least(c.start_ns + 1, c.stop_ns - 1) }
        ] AS tips
    FROM consumers AS c
    ASOF INNER JOIN slices AS p
        ON c.step = p.step AND c.channel = p.channel AND c.input_id = p.node_id AND c.start_ns > p.start_ns
    QUALIFY row_number() OVER (PARTITION BY p.call_id, c.node_id ORDER BY c.start_ns, c.call_id) = 1
    UNION ALL
    SELECT
        f.step,
        'Flow' AS category,
        f.kind AS name,
        f.from_call AS producer_id,
        f.to_call AS consumer_id,
        [
            { 'ph': 's', 'pid': p.pid, 'tid': p.tid, 'time_ns': f.from_ns - p.zero_ns },
            { 'ph': 'f', 'pid': c.pid, 'tid': c.tid, 'time_ns': f.to_ns - c.zero_ns }
        ] AS tips
    FROM traced_flows AS f
    INNER JOIN slices AS p ON f.from_call = p.call_id
    INNER JOIN slices AS c ON f.to_call = c.call_id
),

tips AS (
    SELECT
        step,
        category,
        name,
        row_number() OVER (PARTITION BY step ORDER BY category, producer_id, consumer_id, name, tips) AS id,
        unnest(tips, recursive := TRUE)  -- noqa: AL03
    FROM arrows
),

pieces AS (
    SELECT
        t.* REPLACE (t.start_ns - p.zero_ns AS start_ns, t.stop_ns - p.zero_ns AS stop_ns),
        p.pid
    FROM traced_path AS t
    INNER JOIN processes AS p ON t.step = p.step AND p.host IS NULL AND p.device = 'critical path'
)

SELECT
    step,
    1 AS part,
    0::BIGINT AS time_ns,
    pid AS place,
    to_json({
        'ph': 'M', 'name': 'process_name', 'pid': pid, 'args': { 'name': concat_ws(' ', host, device) }
    }) AS event
FROM processes
UNION ALL
SELECT
    step,
    1 AS part,
    0 AS time_ns,
    tid AS place,
    to_json({ 'ph': 'M', 'name': 'thread_name', 'pid': pid, 'tid': tid, 'args': { 'name': name } }) AS event
FROM threads
UNION ALL
SELECT
    step,
    2 AS part,
    start_ns AS time_ns,
    call_id AS place,
    to_json({
        'ph': 'X',
        'cat': 'Op',
        'name': name,
        'pid': pid,
        'tid': tid,
        'ts': start_ns / 1000,
        'dur': (stop_ns - start_ns) / 1000,
        'args': if(kernel IS NULL, to_json({ 'type': op }), to_json({ 'type': op, 'kernel': kernel }))
    }) AS event
FROM slices
UNION ALL
SELECT
    step,
    3 AS part,
    time_ns,
    id AS place,
    to_json({
        'ph': ph,
        'cat': category,
        'name': name,
        'id': id,
        'pid': pid,
        'tid': tid,
        'ts': time_ns / 1000,
        'bp': 'e'
    }) AS event
FROM tips
UNION ALL
SELECT
    step,
    5 AS part,
    start_ns AS time_ns,
    1 AS place,
    to_json({
        'ph': 'B',
        'cat': 'CriticalPath',
        'name': name,
        'pid': pid,
        'tid': pid,
        'ts': start_ns / 1000,
        'args': { 'part': pieces.part, 'host': host, 'device': device, 'track': track }
    }) AS event
FROM pieces
UNION ALL
SELECT
    step,
    5 AS part,
    stop_ns AS time_ns,
    0 AS place,
    to_json({ 'ph': 'E', 'cat': 'CriticalPath', 'name': name, 'pid': pid, 'tid': pid, 'ts': stop_ns / 1000 })
        AS event
FROM pieces
UNION ALL
SELECT
    m.step,
    4 AS part,
    m.start_ns AS time_ns,
    p.pid AS place,
    to_json({
        'ph': 'C',
        'cat': 'Memory',
        'name': 'memory: ' || m.name,
        'pid': p.pid,
        'ts': (m.start_ns - p.zero_ns) / 1000,
        'args': { 'bytes': m.bytes }
    }) AS event
FROM traced_memory AS m
INNER JOIN processes AS p
    ON m.step = p.step AND m.host IS NOT DISTINCT FROM p.host AND m.device IS NOT DISTINCT FROM p.device
ORDER BY step, part, time_ns, place, event;
