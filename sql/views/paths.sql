-- Builds the tree of the scope or code view from its paths, which hold `/` between their parts.
--
-- All of a path's descendants sort between `path/` and `path0`, because `0` is the character after `/`.
-- So one sort of those two keys is a depth-first walk.
--
-- Reads paths (tree_id, path, name, always_stays, hidden), which holds every prefix of every path, and
-- node_paths (tree_id, graph_id, node_id, path). Makes tree and node_places; README.md describes them.
CREATE OR REPLACE TEMP TABLE path_ticks AS
WITH ticks AS (
    SELECT
        paths.rowid AS path_id,
        row_number() OVER (ORDER BY paths.tree_id, paths.path || ends.mark) AS tick
    FROM paths
    CROSS JOIN (VALUES ('/'), ('0')) AS ends (mark)
),

spans AS (
    SELECT
        path_id,
        min(tick) AS enter,
        max(tick) AS leave
    FROM ticks
    GROUP BY path_id
)

SELECT
    paths.*,
    spans.enter,
    spans.leave
FROM paths
INNER JOIN spans ON paths.rowid = spans.path_id;

CREATE OR REPLACE TEMP TABLE tree AS
SELECT
    reports.report_id,
    path_ticks.name,
    path_ticks.enter,
    path_ticks.leave,
    path_ticks.always_stays,
    path_ticks.hidden
FROM path_ticks
INNER JOIN reports ON path_ticks.tree_id = reports.tree_id;

CREATE OR REPLACE TEMP TABLE node_ticks AS
SELECT
    reports.report_id,
    node_paths.graph_id,
    node_paths.node_id,
    path_ticks.enter
FROM node_paths
INNER JOIN path_ticks ON node_paths.tree_id = path_ticks.tree_id AND node_paths.path = path_ticks.path
INNER JOIN reports ON node_paths.tree_id = reports.tree_id;

CREATE OR REPLACE TEMP VIEW node_places AS
SELECT
    f.*,
    node_ticks.enter
FROM node_figures AS f
INNER JOIN node_ticks
    ON
        f.report_id = node_ticks.report_id
        AND f.graph_id = node_ticks.graph_id
        AND f.node_id = node_ticks.node_id
WHERE f.accounted;
