-- path_pieces: one row for each run, host, part, name and node on the critical path of its typical step.
-- path_gaps: one row for each of a run's longest idle gaps, in which an accelerator computes nothing.
-- The result lists those, the longest first.
--
-- $pieces and $gaps are JSON lists of what pipeline/replay/ found. A run's pieces add up to its period.
--
-- Columns of path_pieces
--   part, name      NULL for unexplained time. Compute is named by its op type
--   op, layer       of a piece that computes
-- Columns of path_gaps
--   start_micros               from the start of the step's period
--   before_op, before_layer    of the kernel that ends it
--   waited_for_*               what fills most of the chain that leads to that kernel, and its share of the
--                              gap. The part and the name are NULL if that is unexplained
-- Reads: chosen_runs, node_layers, nodes
-- Makes: path_gaps, path_pieces
CREATE OR REPLACE TEMP VIEW _run_nodes AS
SELECT
    r.run_id,
    n.node_id,
    n.op,
    l.layer
FROM chosen_runs AS r
INNER JOIN nodes AS n ON r.graph_id = n.graph_id
INNER JOIN node_layers AS l ON n.graph_id = l.graph_id AND n.node_id = l.node_id;

CREATE OR REPLACE TEMP TABLE path_pieces AS
WITH pieces AS (
    SELECT unnest(from_json($pieces::JSON, '[{
        "run_id": "BIGINT", "host": "VARCHAR", "part": "VARCHAR", "name": "VARCHAR", "node_id": "INTEGER",
        "micros": "DOUBLE"
    }]'), recursive := TRUE)
)

SELECT
    p.run_id,
    p.host,
    p.part,
    coalesce(n.op, p.name) AS name,
    n.op,
    n.layer,
    p.micros
FROM pieces AS p
LEFT JOIN _run_nodes AS n ON p.run_id = n.run_id AND p.node_id = n.node_id AND p.part = 'compute';

CREATE OR REPLACE TEMP TABLE path_gaps AS
WITH gaps AS (
    SELECT unnest(from_json($gaps::JSON, '[{
        "run_id": "BIGINT", "host": "VARCHAR", "device": "VARCHAR", "step": "BIGINT",
        "start_micros": "DOUBLE", "micros": "DOUBLE", "node_id": "INTEGER",
        "cause": {"host": "VARCHAR", "part": "VARCHAR", "name": "VARCHAR", "micros": "DOUBLE"}
    }]'), max_depth := 2)
)

SELECT
    g.* EXCLUDE (node_id, cause),
    n.op AS before_op,
    n.layer AS before_layer,
    g.cause.host AS waited_for_host,
    g.cause.part AS waited_for_part,
    g.cause.name AS waited_for_name,
    g.cause.micros / g.micros AS waited_for_share
FROM gaps AS g
LEFT JOIN _run_nodes AS n ON g.run_id = n.run_id AND g.node_id = n.node_id;

SELECT * FROM path_gaps
ORDER BY run_id ASC, micros DESC, start_micros ASC;
