-- printed_rows: one row for each row that a report prints. docs/guides/views.md explains the columns.
-- Reads: report_rows, view_rules
-- Makes: printed_rows
CREATE OR REPLACE TEMP VIEW printed_rows AS
WITH roots AS (
    SELECT
        report_id,
        total_sort_metric
    FROM report_rows
    WHERE depth = 0
)

SELECT
    r.report_id,
    r.row_index,
    r.depth,
    r.name,
    if(rules.is_list AND r.depth > 0, r.occurrence, NULL) AS occurrence,
    COLUMNS(shown_figures()),
    COLUMNS(shown_figures('total_')),
    if(rules.is_list AND r.depth > 0, r.sort_metric, r.total_sort_metric)
    / nullif(roots.total_sort_metric, 0) AS share
FROM report_rows AS r
INNER JOIN roots ON r.report_id = roots.report_id
CROSS JOIN view_rules AS rules;
