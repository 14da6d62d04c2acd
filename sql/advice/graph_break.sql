-- Places at which torch.compile splits its graph. README.md describes the columns.
--
-- Any break is a hint. No trace shows what one graph would take, so the rule gives no share or saving.
--
-- Evidence: the first ten, with their places and reasons if any is known.
-- Includes: advice/shared/macros
-- Reads: advised_nodes, advised_reports, chosen_runs, compile_places, practices
WITH breaks AS (
    SELECT
        newest.report_id,
        count(*) AS places,
        min(p.words) AS words,
        bool_or(p.reason IS NOT NULL) AS has_reason,
        list({ 'place': p.place, 'reason': p.reason } ORDER BY p.words ASC)
        FILTER (WHERE p.place IS NOT NULL)[:10] AS evidence
    FROM compile_places AS p
    INNER JOIN chosen_runs AS newest ON p.graph_id = newest.graph_id AND newest.newest_of_report
    WHERE p.kind = 'graph break'
    GROUP BY newest.report_id
),

regions AS (
    SELECT DISTINCT report_id
    FROM advised_nodes
    WHERE starts_with(op, 'Torch-Compiled Region')
)

SELECT
    r.report_id,
    CASE
        WHEN breaks.places > 0 THEN NULL
        WHEN r.only_kernels THEN r.no_operators
        WHEN r.framework != 'pytorch' OR NOT job.compiles THEN 'nothing ran under torch.compile'
        WHEN regions.report_id IS NULL THEN 'this version of PyTorch does not record its compiled regions'
    END AS unchecked,
    if(breaks.places > 0, 'hint', NULL) AS severity,
    NULL::DOUBLE AS share,
    CASE
        WHEN breaks.places IS NULL THEN 'The profile shows no break in the compiled code.'
        WHEN breaks.places = 1 THEN 'torch.compile has a graph break' || breaks.words || '.'
        ELSE
            'torch.compile has ' || count_text(breaks.places, 'graph break')
            || coalesce(', one' || nullif(breaks.words, ''), '') || '.'
    END AS finding,
    breaks.evidence,
    'Nothing is fused across a break. Move prints, .item() and branches on a tensor''s value out of the '
    || 'compiled code, or use torch.where; fullgraph=True makes a break an error.'
    || if(breaks.has_reason, '', ' tfprof_etl.capture or TORCH_LOGS=graph_breaks gives each line and reason.')
        AS suggestion
FROM advised_reports AS r
INNER JOIN practices AS job ON r.report_id = job.report_id
LEFT JOIN breaks ON r.report_id = breaks.report_id
LEFT JOIN regions ON r.report_id = regions.report_id;
