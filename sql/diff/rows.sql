-- One row for each row of either side, side by side, in display order.
--
-- There is one report for each run. A side's figure is the median of its runs, in which an absent row is 0,
-- and it has the row if at least half of them do. Runs that do not record the metric have no say.
--
-- Two rows are the same if they and their ancestors have the same lasting names (../staging/names.sql).
-- Lines of code that moved are matched in order, if their function has as many lines in all runs. Siblings
-- sort by the size of their change. The op and graph views are flat lists of own figures, since their totals
-- depend on an order that differs between runs.
--
-- Parameters
--   $after_ids     the reports of the second side
--   $view, $metric the view, and the figure to compare
--   $top           keep only so many of the rows that changed most; NULL for all
--   $min_change, $min_share   keep only rows whose `change`, and whose `share`, is as large, up or down
-- Columns
--   only                    `before` or `after` for a row that one side alone has
--   before, after           totals in a tree, own figures in a list; NULL where the row is absent
--   own_before, own_after   own figures
--   delta, change, share    the difference; that over `before`; that over the larger of the two roots
--   left_out                how many rows were not kept
-- Includes: staging/names
-- Reads: nodes, report_rows
WITH RECURSIVE figures AS (
    SELECT
        report_id,
        list_contains($after_ids::INTEGER[], report_id) AS is_after,
        row_index,
        name,
        $view::VARCHAR IN ('op', 'graph') AND depth > 0 AS is_flat,
        if(is_flat, 1, depth) AS level,
        COLUMNS('^' || $metric || '$') AS own,
        if(is_flat, own, COLUMNS('^total_' || $metric || '$')) AS total
    FROM report_rows
    QUALIFY count(total) OVER (PARTITION BY report_id) > 0
),

sides AS (
    SELECT
        is_after,
        count(DISTINCT report_id) AS runs
    FROM figures
    GROUP BY is_after
),

counted_frames AS (
    SELECT
        report_id,
        name,
        regexp_replace(name, ':[0-9]+:', '::') AS routine,
        try_cast(regexp_extract(name, ':([0-9]+):', 1) AS BIGINT) AS line,
        count(*) OVER (PARTITION BY report_id, routine) AS lines
    FROM figures
    WHERE $view::VARCHAR = 'code'
    GROUP BY report_id, name
),

moved_lines AS (
    SELECT
        report_id,
        name,
        routine || row_number() OVER (PARTITION BY report_id, routine ORDER BY line) AS stem
    FROM counted_frames
    QUALIFY min(lines) OVER (PARTITION BY routine) = max(lines) OVER (PARTITION BY routine)
),

node_names AS (
    SELECT
        name,
        stable_name(name, op := min(op)) AS stem
    FROM nodes
    WHERE $view::VARCHAR IN ('scope', 'graph')
    GROUP BY name
),

linked AS MATERIALIZED (
    SELECT
        f.*,
        parent.row_index AS parent_row_index,
        coalesce(moved_lines.stem, CASE $view::VARCHAR
            WHEN 'code' THEN f.name
            WHEN 'layer' THEN f.name
            WHEN 'op' THEN stable_name(f.name)
            ELSE coalesce(node_names.stem, stable_scope(f.name))
        END) AS stem
    FROM figures AS f
    ASOF LEFT JOIN figures AS parent
        ON f.report_id = parent.report_id AND f.level - 1 = parent.level AND f.row_index > parent.row_index
    LEFT JOIN moved_lines ON f.report_id = moved_lines.report_id AND f.name = moved_lines.name
    LEFT JOIN node_names ON f.name = node_names.name
),

keyed AS (
    SELECT
        report_id,
        row_index,
        hash('') AS row_key,
        NULL::UBIGINT AS parent_key
    FROM linked
    WHERE level = 0
    UNION ALL
    SELECT
        linked.report_id,
        linked.row_index,
        hash(keyed.row_key || '/' || linked.stem) AS row_key,
        keyed.row_key AS parent_key
    FROM linked
    INNER JOIN keyed ON linked.report_id = keyed.report_id AND linked.parent_row_index = keyed.row_index
),

by_run AS (
    SELECT
        keyed.row_key,
        keyed.parent_key,
        f.report_id,
        f.is_after,
        any_value(f.stem) AS stem,
        any_value(f.name) AS name,
        count(*) > 1 AS is_merged,
        sum(f.total) AS total,
        sum(f.own) AS own
    FROM keyed
    INNER JOIN linked AS f ON keyed.report_id = f.report_id AND keyed.row_index = f.row_index
    GROUP BY keyed.row_key, keyed.parent_key, f.report_id, f.is_after
),

by_side AS (
    SELECT
        r.row_key,
        r.parent_key,
        r.is_after,
        any_value(r.stem) AS stem,
        arg_max(r.name, r.report_id) AS name,
        bool_or(r.is_merged) AS is_merged,
        list_median(list_resize(list(r.total), sides.runs, 0)) AS total,
        list_median(list_resize(list(r.own), sides.runs, 0)) AS own
    FROM by_run AS r
    INNER JOIN sides ON r.is_after = sides.is_after
    GROUP BY r.row_key, r.parent_key, r.is_after, sides.runs
    HAVING 2 * count(*) >= sides.runs
),

paired AS MATERIALIZED (
    SELECT
        row_key,
        parent_key,
        -- Several rows of one run that share a lasting name go by that name.
        if(bool_or(is_merged), any_value(stem), arg_max(name, is_after)) AS name,
        CASE WHEN bool_and(is_after) THEN 'after' WHEN NOT bool_or(is_after) THEN 'before' END AS side,
        any_value(total) FILTER (WHERE NOT is_after) AS before,
        any_value(total) FILTER (WHERE is_after) AS after,
        any_value(own) FILTER (WHERE NOT is_after) AS own_before,
        any_value(own) FILTER (WHERE is_after) AS own_after,
        coalesce(after, 0) - coalesce(before, 0) AS delta
    FROM by_side
    GROUP BY row_key, parent_key
),

-- A new row's change is beyond any threshold.
measured AS MATERIALIZED (
    SELECT
        p.*,
        if(p.delta = 0, 0, relative_change(p.before, coalesce(p.after, 0))) AS change,
        p.delta / nullif(greatest(root.before, root.after), 0) AS share,
        abs(p.delta) >= $min_change::DOUBLE * coalesce(p.before, 0)
        AND abs(p.delta) >= $min_share::DOUBLE * greatest(root.before, root.after)
        AND (p.delta != 0 OR $min_change::DOUBLE = 0) AS is_large
    FROM paired AS p
    INNER JOIN paired AS root ON root.parent_key IS NULL
),

-- A short table leaves out rows that did not change, and rows that only repeat one child.
telling AS (
    SELECT p.row_key
    FROM measured AS p
    ANTI JOIN paired AS child
        ON
            p.row_key = child.parent_key
            AND p.before IS NOT DISTINCT FROM child.before AND p.after IS NOT DISTINCT FROM child.after
    WHERE p.parent_key IS NOT NULL AND p.delta != 0 AND p.is_large
    QUALIFY row_number() OVER (ORDER BY abs(p.delta) DESC, p.name ASC, p.row_key ASC) <= $top::BIGINT
),

ranked AS MATERIALIZED (
    SELECT
        *,
        row_number() OVER (ORDER BY abs(delta) DESC, after DESC NULLS LAST, name ASC, row_key ASC) AS rank,
        parent_key IS NULL
        OR if($top::BIGINT IS NULL, is_large, row_key IN (SELECT t.row_key FROM telling AS t)) AS kept
    FROM measured
),

walked AS (
    SELECT
        row_key,
        [rank] AS trail,
        0 AS depth
    FROM ranked
    WHERE parent_key IS NULL
    UNION ALL
    SELECT
        ranked.row_key,
        list_append(walked.trail, ranked.rank) AS trail,
        walked.depth + ranked.kept::INTEGER AS depth
    FROM ranked
    INNER JOIN walked ON ranked.parent_key = walked.row_key
)

SELECT
    walked.depth,
    r.name,
    r.side AS "only",
    r.before,
    r.after,
    r.delta,
    r.change,
    r.share,
    r.own_before,
    r.own_after,
    count(*) FILTER (WHERE NOT r.kept) OVER () AS left_out
FROM ranked AS r
INNER JOIN walked ON r.row_key = walked.row_key
QUALIFY r.kept
ORDER BY walked.trail;
