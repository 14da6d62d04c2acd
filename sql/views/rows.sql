-- The result: one row for each printed row, in display order. docs/views.md explains the columns.
SELECT
    r.report_id,
    r.depth,
    r.name,
    if(rules.is_list AND r.depth > 0, r.occurrence, NULL) AS occurrence,
    r.* EXCLUDE (
        report_id, depth, name, occurrence, enter, leave, position, last_position,
        total_stays, hidden, lead, total_lead, shown, place
    ),
    if(rules.is_list AND r.depth > 0, r.lead, r.total_lead) / nullif(root.total_lead, 0) AS share,
    row_spreads.spread
FROM report_rows AS r
INNER JOIN report_rows AS root ON r.report_id = root.report_id AND root.depth = 0
LEFT JOIN row_spreads ON r.position = row_spreads.position
CROSS JOIN view_rules AS rules
ORDER BY r.report_id, r.place;
