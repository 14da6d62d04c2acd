-- node_work: one row for each accounted node that took time where its report's arithmetic runs: on the
-- accelerators if any ran, else on the host. Figures are means over the report's runs.
--
-- Parameters
--   $peaks               JSON: the reports whose accelerator is known, with its rates
-- Columns
--   seconds, float_ops, bytes_accessed
--   arithmetic_seconds   the least time that its arithmetic could take; NULL without a peak for its dtype
--   memory_seconds       the same for its bytes
-- Reads: node_figures, nodes, reports
-- Makes: node_work
CREATE OR REPLACE TEMP TABLE node_work AS
WITH peaks AS (
    SELECT  -- noqa: LT09
        unnest(from_json($peaks, '[{
            "report_id": "INTEGER", "bytes_per_second": "DOUBLE", "flops_per_second": "MAP(VARCHAR, DOUBLE)"
        }]'), recursive := TRUE)  -- noqa: AL03
),

located AS (
    SELECT
        *,
        bool_or(accelerator_ps > 0) OVER (PARTITION BY report_id) AS on_accelerator
    FROM node_figures
    WHERE exec_ps > 0 OR accelerator_ps > 0
),

means AS (
    SELECT
        f.report_id,
        f.graph_id,
        f.node_id,
        f.on_accelerator,
        f.uncounted,
        if(f.on_accelerator, f.accelerator_ps, f.exec_ps)
        / reports.divisors[if(f.on_accelerator, 'accelerator_ps', 'exec_ps')] / 1e6 AS seconds,
        f.float_ops / reports.divisors['float_ops'] AS float_ops,
        f.bytes_accessed / reports.divisors['bytes_accessed'] AS bytes_accessed
    FROM located AS f
    INNER JOIN reports ON f.report_id = reports.report_id
    WHERE f.accounted AND if(f.on_accelerator, f.accelerator_ps, f.exec_ps) > 0
)

SELECT
    means.*,
    regexp_replace(nodes.dtype, '^(float[48])_.*', '\1') AS rate_dtype,
    means.float_ops / peaks.flops_per_second[rate_dtype] AS arithmetic_seconds,
    means.bytes_accessed / peaks.bytes_per_second AS memory_seconds
FROM means
INNER JOIN nodes ON means.graph_id = nodes.graph_id AND means.node_id = nodes.node_id
LEFT JOIN peaks ON means.report_id = peaks.report_id;
