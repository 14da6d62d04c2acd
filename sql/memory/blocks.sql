-- memory_blocks: one row for each allocation that is held in a pool's fullest step, or within two of it.
--
-- A block's kind follows from the phase that allocated it and from how long it is held.
-- docs/guides/memory.md gives the rules in words.
--
-- Columns
--   since_ns, until_ns   when it was allocated and released; NULL if it outlasts those steps
--   kind                 weights, gradients, optimizer state, activations, temporaries ...
--   layer, op, stack_id  who allocated it. `op` is NULL where the block has a node
--   per_example          whether it is taken to grow with the batch
-- Reads: allocations, chosen_runs, memory_levels, memory_peaks, node_layers, nodes, slices, tracks
-- Makes: memory_blocks
CREATE OR REPLACE TEMP TABLE memory_blocks AS
-- What happens between two recordings of a host is not known.
WITH recordings AS (
    SELECT
        peaks.pool,
        max(tracks.offset_ns) FILTER (WHERE tracks.offset_ns <= peaks.time_ns) AS since_ns,
        min(tracks.offset_ns) FILTER (WHERE tracks.offset_ns > peaks.time_ns) AS until_ns
    FROM memory_peaks AS peaks
    LEFT JOIN tracks ON peaks.run_id = tracks.run_id AND peaks.host = tracks.host
    GROUP BY peaks.pool
),

far_steps AS (
    SELECT
        l.pool,
        max(l.time_ns) FILTER (WHERE l.turn < peaks.turn - 2) AS earlier_end_ns,
        min(l.time_ns) FILTER (WHERE l.turn > peaks.turn + 2) AS later_start_ns
    FROM memory_levels AS l
    INNER JOIN memory_peaks AS peaks ON l.pool = peaks.pool AND peaks.source IN ('allocator', 'snapshot')
    GROUP BY l.pool
),

-- An allocator's own record runs on from step to step. The other sources trace each step by itself.
recorded AS NOT MATERIALIZED (
    SELECT
        a.*,
        peaks.pool,
        peaks.source,
        coalesce(a.address IS NOT NULL AND a.time_ns <= far_steps.earlier_end_ns, FALSE) AS is_early
    FROM allocations AS a
    INNER JOIN memory_peaks AS peaks
        ON
            a.run_id = peaks.run_id
            AND a.host IS NOT DISTINCT FROM peaks.host
            AND a.device IS NOT DISTINCT FROM peaks.device
    INNER JOIN recordings ON peaks.pool = recordings.pool
    LEFT JOIN far_steps ON peaks.pool = far_steps.pool
    WHERE
        a.bytes != 0
        AND a.time_ns >= coalesce(recordings.since_ns - 1, a.time_ns)
        AND coalesce(a.time_ns < least(recordings.until_ns, far_steps.later_start_ns), TRUE)
        AND (peaks.source = 'device' OR a.allocator IS NOT DISTINCT FROM peaks.allocator)
        AND (peaks.source IN ('allocator', 'snapshot') OR a.step IS NOT DISTINCT FROM peaks.step)
),

-- The sorts below are costly, so of a long history they get only the early blocks that are still held.
held_early AS (
    SELECT
        pool,
        address,
        max(time_ns) AS time_ns
    FROM recorded
    WHERE is_early
    GROUP BY pool, address
    HAVING arg_max(bytes, time_ns) > 0
),

events AS (
    SELECT
        a.pool,
        runs.graph_id,
        a.time_ns,
        a.bytes,
        a.address,
        a.node_id,
        a.kind,
        a.op,
        owners.layer,
        a.source = 'snapshot' AS is_snapshot,
        coalesce(runs.written_by = 'pytorch', FALSE) AS is_eager,
        coalesce(a.stack_id, nodes.code_stack_id) AS stack_id,
        coalesce(a.phase, if(a.bytes > 0, owners.phase, releasers.phase)) AS phase,
        coalesce(levels.turn, 0) AS turn,
        threads.offset_ns + slices.start_ps // 1000 AS op_began_ns,  -- of a release
        -- Without addresses, a node's releases of one size are taken in the order of its allocations.
        if(a.address IS NULL, [
            a.node_id, abs(a.bytes),
            row_number() OVER (PARTITION BY a.pool, a.node_id, a.bytes ORDER BY a.time_ns)
        ], NULL) AS likeness
    FROM recorded AS a
    LEFT JOIN held_early AS held
        ON a.pool = held.pool AND a.address = held.address AND a.time_ns = held.time_ns
    INNER JOIN chosen_runs AS runs ON a.run_id = runs.run_id
    LEFT JOIN memory_levels AS levels
        ON a.pool = levels.pool AND a.time_ns = levels.time_ns AND a.step IS NOT DISTINCT FROM levels.step
    LEFT JOIN nodes ON runs.graph_id = nodes.graph_id AND a.node_id = nodes.node_id
    LEFT JOIN node_layers AS owners ON runs.graph_id = owners.graph_id AND a.node_id = owners.node_id
    LEFT JOIN slices ON a.run_id = slices.run_id AND if(a.bytes < 0, a.slice_id, NULL) = slices.slice_id
    LEFT JOIN tracks AS threads ON slices.run_id = threads.run_id AND slices.track_id = threads.track_id
    LEFT JOIN node_layers AS releasers
        ON runs.graph_id = releasers.graph_id AND slices.node_id = releasers.node_id
    WHERE NOT a.is_early OR held.pool IS NOT NULL
),

lifetimes AS (
    SELECT
        *,
        lead(time_ns) OVER same_block AS until_ns,
        lead(phase) OVER same_block AS release_phase,
        lead(op_began_ns) OVER same_block <= time_ns AS is_within_op,
        coalesce(lead(turn) OVER same_block, max(turn) OVER (PARTITION BY pool) + 1) - turn AS turns_held,
        min(time_ns) FILTER (WHERE bytes > 0 AND phase = 'backward') OVER later AS next_backward_ns,
        min(time_ns) FILTER (WHERE bytes > 0 AND phase IN ('forward', 'optimizer')) OVER later
            AS next_pass_ns,
        time_ns > max(time_ns) FILTER (WHERE bytes > 0 AND phase = 'backward') OVER (PARTITION BY pool, turn)
            AS follows_backward,
        max(turn) OVER (PARTITION BY pool) = 0
        AND coalesce(time_ns <= min(time_ns) FILTER (WHERE phase = 'forward') OVER (PARTITION BY pool), TRUE)
            AS precedes_only_step
    FROM events
    WINDOW
        same_block AS (PARTITION BY pool, address, likeness ORDER BY time_ns ASC, bytes DESC),
        later AS (PARTITION BY pool ORDER BY time_ns DESC)
    QUALIFY bytes > 0
),

classified AS (
    SELECT
        * EXCLUDE (kind),
        CASE
            WHEN kind IS NOT NULL THEN kind
            WHEN coalesce(phase, 'unknown') = 'unknown' THEN 'unknown'
            WHEN phase = 'optimizer' THEN if(turns_held > 0, 'optimizer state', 'temporaries')
            WHEN phase = 'recompute' THEN 'activations'
            -- A graph's executor releases gradients and temporaries alike, as soon as it can.
            WHEN phase = 'backward' AND NOT is_eager THEN 'gradients and temporaries'
            WHEN phase = 'backward' AND is_snapshot AND until_ns > next_pass_ns THEN 'gradients'
            WHEN phase = 'backward'
                THEN if(release_phase IN ('backward', 'recompute'), 'temporaries', 'gradients')
            WHEN turns_held > 1 THEN 'long-lived'
            WHEN until_ns < next_backward_ns OR (follows_backward AND turns_held = 0) THEN 'temporaries'
            WHEN is_within_op AND next_backward_ns IS NULL THEN 'temporaries'
            -- That may be a batch, or weights that no module made.
            WHEN is_snapshot AND phase = 'other' AND precedes_only_step THEN 'unknown'
            ELSE 'activations'
        END AS kind
    FROM lifetimes
),

-- A batch's tensor may have a weight's size by chance, so the layer must match too, or else the op.
weight_sizes AS (
    SELECT
        pool,
        layer,
        size,
        bool_or(size < bytes) AS is_half,
        list(DISTINCT row(node_id, op)) AS makers
    FROM classified, unnest([bytes, bytes // 2]) AS precisions (size)
    WHERE kind = 'gradients'
    GROUP BY pool, layer, size
)

-- A weight's gradient on its way to the sum, and its copy in half precision, do not grow with the batch.
SELECT
    c.pool,
    c.graph_id,
    c.node_id,
    c.time_ns AS since_ns,
    c.until_ns,
    c.bytes,
    c.kind,
    c.op,
    c.stack_id,
    coalesce(c.layer, if(c.phase = 'optimizer', '(optimizer)', NULL)) AS layer,
    c.kind IN ('activations', 'temporaries')
    AND NOT (c.kind = 'temporaries' AND (c.phase = 'optimizer' OR coalesce(c.follows_backward, FALSE)))
    AND NOT (
        sizes.size IS NOT NULL
        AND if(
            c.phase = 'backward',
            coalesce(c.layer, '(unnamed)') != '(unnamed)' OR list_contains(sizes.makers, (c.node_id, c.op)),
            sizes.is_half AND regexp_matches(coalesce(nodes.name, c.op, ''), 'aten::(to|_to_copy)\b')
        )
    ) AS per_example
FROM classified AS c
LEFT JOIN nodes ON c.graph_id = nodes.graph_id AND c.node_id = nodes.node_id
LEFT JOIN weight_sizes AS sizes
    ON c.pool = sizes.pool AND c.layer IS NOT DISTINCT FROM sizes.layer AND c.bytes = sizes.size;
