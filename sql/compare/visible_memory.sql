-- visible_memory: one row for each PyTorch run in view that records memory and has no accelerator.
--
-- On a CPU, PyTorch sees only what is allocated while it traces. These facts tell which of the job's older
-- memory a peak holds. They come from roll-ups, which are small and outlive `prune`.
--
-- Columns
--   counts_older      as `runs.counts_older_tensors`
--   from_step_zero    whether its first step is marked as step 0. NULL if the numbers are inferred.
--   makes_state       whether the optimizer asks for more memory in its first step than in any later one
--   optimizer_calls   the ops of its last step. Both are NULL unless the optimizer took two steps.
-- Reads: node_layers, node_steps, run_hardware, runs
-- Makes: visible_memory
CREATE OR REPLACE TEMP TABLE visible_memory AS
WITH cpu_runs AS (
    SELECT runs.*
    FROM runs
    SEMI JOIN run_hardware AS hardware ON runs.run_id = hardware.run_id AND hardware.accelerators = 0
    WHERE traits(runs.format)['written_by'] = 'pytorch' AND 'requested_bytes' IN runs.recorded
),

by_host AS (
    SELECT
        s.run_id,
        s.step,
        sum(coalesce(s.requested_bytes, 0)) FILTER (WHERE layers.phase = 'optimizer') AS optimizer_bytes,
        sum(s.run_count) FILTER (WHERE layers.phase = 'optimizer') AS optimizer_calls
    FROM node_steps AS s
    INNER JOIN cpu_runs AS r ON s.run_id = r.run_id
    LEFT JOIN node_layers AS layers ON r.graph_id = layers.graph_id AND s.node_id = layers.node_id
    GROUP BY s.run_id, s.host, s.step
),

by_step AS (
    SELECT
        run_id,
        step,
        max(COLUMNS('_bytes|_calls'))  -- noqa: AL03
    FROM by_host
    GROUP BY run_id, step
),

by_run AS (
    SELECT
        s.run_id,
        list(s.optimizer_bytes ORDER BY s.step) FILTER (WHERE s.optimizer_calls > 0) AS requests,
        arg_max(s.optimizer_calls, s.step) FILTER (WHERE s.optimizer_calls > 0) AS optimizer_calls
    FROM by_step AS s
    GROUP BY s.run_id
)

SELECT
    r.run_id,
    r.counts_older_tensors AS counts_older,
    if(r.step_source = 'markers', r.steps[1] = 0, NULL) AS from_step_zero,
    s.requests[1] > list_max(s.requests[2:]) AS makes_state,
    if(makes_state IS NULL, NULL, s.optimizer_calls) AS optimizer_calls
FROM cpu_runs AS r
INNER JOIN by_run AS s ON r.run_id = s.run_id;
