-- One row for each run of the store, oldest first within its series: what can be told without reading its
-- figures.
--
-- Parameters
--   $baseline      names or globs of the runs to judge against
--   $labels        a list of [key, value] pairs
-- Columns: those of `runs` that the comparison uses, and
--   kind, kinds    the kind of step that is judged, and all that it has. `capture` times only the first
--   read_by        the versions of the reader and the rules; figures of others may mean something else
--   setup          what it ran on and how it was recorded, in words; two setups' times cannot be compared
--   flaw           why its sums are not those of whole steps, or NULL
--   in_baseline    whether $baseline names it
--   selected       whether it has all of $labels
-- Includes: staging/setups
-- Reads: runs
SELECT
    run_id,
    name,
    series,
    time,
    if(
        chosen_kind(step_kinds) IS NOT DISTINCT FROM step_kinds[1],
        labels,
        map_from_entries(list_filter(map_entries(labels), LAMBDA l: NOT starts_with(l['key'], 'untraced_')))
    ) AS labels,
    notes,
    chosen_kind(step_kinds) AS kind,
    coalesce(step_kinds, []) AS kinds,
    concat_ws('.', reader_version, rules_version) AS read_by,
    coalesce(ingested_at, time) AS ingested_at,
    graph_id,
    segment,
    graph_segment,
    coalesce(node_count, 0) AS node_count,
    setup_of(devices, labels, device_models, recorded, losses, format, step_kinds) AS setup,
    CASE
        WHEN list_contains(losses, 'events') THEN 'lost events'
        WHEN list_contains(losses, 'hosts') THEN 'lacks a host''s file'
        WHEN step_source = 'none' THEN 'has no steps'
    END AS flaw,
    matches_any(name, $baseline::VARCHAR[]) AS in_baseline,
    has_labels(labels, $labels) AS selected
FROM runs
WHERE chosen_kind(step_kinds) IS NULL OR chosen_kind(step_kinds) IN step_kinds
ORDER BY series, ordinal;
