-- The op view: one row for each op type, summing its accounted nodes.
--
-- Rows are sorted by their own figure, and a row's total is its own figure plus all later rows'. That is the
-- total of a tree in which each row is the only child of the one before, so the view is built as that chain.
--
-- Parameters
--   $by_name       whether to sort by name, rising, in place of the lead figure, falling
-- Makes view_rules, tree and node_places; README.md describes them.
CREATE OR REPLACE TEMP VIEW view_rules AS
SELECT
    TRUE AS is_list,
    FALSE AS trim_keeps_match,
    FALSE AS least_own,
    TRUE AS ranks_by_own,
    FALSE AS prefers_outer;

CREATE OR REPLACE TEMP TABLE tree AS
WITH op_types AS (
    SELECT
        report_id,
        op AS name,
        sum(lead) AS lead
    FROM node_figures
    WHERE accounted
    GROUP BY report_id, op
)

SELECT
    report_id,
    name,
    row_number() OVER (PARTITION BY report_id ORDER BY if($by_name, 0, lead) DESC, name ASC) AS enter,
    2 * count(*) OVER (PARTITION BY report_id) + 1 - enter AS leave,
    FALSE AS always_stays,
    FALSE AS hidden
FROM op_types;

CREATE OR REPLACE TEMP VIEW node_places AS
SELECT
    node_figures.*,
    tree.enter
FROM node_figures
INNER JOIN tree ON node_figures.report_id = tree.report_id AND node_figures.op = tree.name
WHERE node_figures.accounted;
