-- One row for each printed row of a report that covers several runs.
--
-- It takes the figure by which the row was ranked in each run on its own. The printed rows' ticks cut the
-- walk into stretches, so a row's figure in a run is again a difference of running sums.
--
-- Columns
--   spread     the standard deviation over the runs, as a share of the mean; NULL for an exact metric
-- Reads: node_rows, report_rows, report_runs, reports, run_figures, tree_rows, view_rules
SET VARIABLE lead_columns = (SELECT '^(' || string_agg(sort_column, '|') || '|exec_ps)$' FROM reports);

WITH bounds AS (
    SELECT
        r.report_id,
        r.row_index,
        ends.sign,
        CASE
            WHEN ends.sign = -1 THEN r.preorder
            WHEN rules.ranks_by_own AND r.preorder > 0 THEN r.preorder + 1
            ELSE r.postorder
        END AS tick
    FROM report_rows AS r
    INNER JOIN reports ON r.report_id = reports.report_id
    CROSS JOIN (VALUES (1), (-1)) AS ends (sign)
    CROSS JOIN view_rules AS rules
    WHERE reports.runs > 1
),

stretches AS (
    SELECT DISTINCT
        report_id,
        tick
    FROM bounds
),

members AS (
    SELECT DISTINCT
        n.report_id,
        n.graph_id,
        n.node_id,
        stretches.tick
    FROM node_rows AS n
    INNER JOIN tree_rows ON n.report_id = tree_rows.report_id AND n.preorder = tree_rows.preorder
    ASOF INNER JOIN stretches ON n.report_id = stretches.report_id AND n.preorder >= stretches.tick
    WHERE n.sort_metric > 0 AND tree_rows.counts
),

measured_runs AS (
    SELECT
        report_runs.*,
        reports.sort_column
    FROM report_runs
    INNER JOIN reports ON report_runs.report_id = reports.report_id
    INNER JOIN metrics() AS metrics ON reports.lead_figure = metrics.name
    WHERE reports.lead_figure IN report_runs.given AND NOT metrics.exact
),

sums AS (
    SELECT
        f.run_id,
        members.tick,
        sum(coalesce(unpack(if(
            alias(COLUMNS(getvariable('lead_columns'))) = r.sort_column,
            COLUMNS(getvariable('lead_columns')),
            NULL
        )))) AS amount
    FROM run_figures AS f
    INNER JOIN measured_runs AS r ON f.run_id = r.run_id
    -- An outer join keeps its place. DuckDB would else pair every member with every run first.
    LEFT JOIN members
        ON r.report_id = members.report_id AND r.graph_id = members.graph_id AND f.node_id = members.node_id
    GROUP BY f.run_id, members.tick
),

running AS (
    SELECT
        r.report_id,
        r.run_id,
        stretches.tick,
        coalesce(sum(sums.amount) OVER (
            PARTITION BY r.run_id ORDER BY stretches.tick ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ), 0) AS before_tick
    FROM measured_runs AS r
    INNER JOIN stretches ON r.report_id = stretches.report_id
    LEFT JOIN sums ON r.run_id = sums.run_id AND stretches.tick = sums.tick
),

by_run AS (
    SELECT
        bounds.report_id,
        bounds.row_index,
        sum(bounds.sign * running.before_tick) AS amount
    FROM bounds
    INNER JOIN running ON bounds.report_id = running.report_id AND bounds.tick = running.tick
    GROUP BY bounds.report_id, bounds.row_index, running.run_id
)

SELECT
    report_id,
    row_index,
    stddev_samp(amount) / nullif(avg(amount), 0) AS spread
FROM by_run
GROUP BY report_id, row_index;
