-- keyed_nodes: one row for each node of each graph in view, with the key that it keeps from run to run.
-- The result: one row for each key.
--
-- A key stands for a layer, a phase, an op type and the last piece of the name, without the numbers that a
-- framework hands out afresh in each process. So replicas share a key.
--
-- Columns
--   node_key       the key, from 0
--   waits          whether its time is mostly waiting, for input or for other ranks
--   names          those of its nodes, sorted
-- Includes: staging/names, staging/waiting_ops
-- Reads: node_layers, nodes
-- Makes: keyed_nodes
CREATE OR REPLACE TEMP TABLE keyed_nodes AS
WITH spellings AS (
    SELECT DISTINCT
        name,
        op
    FROM nodes
),

stable_spellings AS (
    SELECT
        name,
        op,
        regexp_extract(stable_name(name, op := op), '[^/]*$') AS leaf,
        stable_name(coalesce(op, '')) AS op_type
    FROM spellings
)

SELECT
    n.graph_id,
    n.node_id,
    (dense_rank() OVER (ORDER BY l.layer, l.phase, s.op_type, s.leaf) - 1)::INTEGER AS node_key,
    n.name,
    l.layer,
    coalesce(l.phase, '') AS phase,
    s.op_type AS op,
    s.leaf,
    is_waiting_op(l.layer, n.op) AS waits,
    n.code_stack_id,
    n.dtype,
    nullif(n.parameters, 0)::DOUBLE AS parameters,
    n.float_ops::DOUBLE AS float_ops,
    n.estimated_float_ops::DOUBLE AS estimated_float_ops,
    list_filter(
        coalesce(n.input_shapes, []) || coalesce(n.output_shapes, []) || [n.shape], LAMBDA item: len(item) > 0
    ) AS shapes
FROM nodes AS n
INNER JOIN node_layers AS l ON n.graph_id = l.graph_id AND n.node_id = l.node_id
INNER JOIN stable_spellings AS s ON n.name = s.name AND n.op IS NOT DISTINCT FROM s.op;

SELECT
    node_key,
    layer,
    phase,
    op,
    leaf,
    bool_or(waits) AS waits,
    list_sort(list_distinct(list(name))) AS names
FROM keyed_nodes
GROUP BY ALL
ORDER BY node_key;
