-- Many GPU kernels that take less time than their launch. README.md describes the columns.
--
-- A kernel under 10 microseconds is tiny, and a launch is taken to cost 5. Fires when a GPU runs 100 tiny
-- kernels a step, they are half of its kernels, and both their launches and its idle time come to 10% of the
-- step: on a GPU that is never idle, launches are hidden. 25% is a warning.
--
-- Evidence: the five op types with the most tiny kernels, counted for one GPU.
-- Includes: advice/shared/macros
-- Reads: advised_calls, advised_reports, busy_devices, nodes, practices
WITH kernels AS MATERIALIZED (
    SELECT
        report_id,
        run_id,
        graph_id,
        node_id,
        host,
        device,
        count(*) AS kernels,
        count_if(duration_ps < 10e6) AS tiny_kernels,
        sum(duration_ps) FILTER (WHERE duration_ps < 10e6) AS tiny_ps
    FROM advised_calls
    WHERE accelerator
    GROUP BY ALL
),

by_run AS (
    SELECT
        report_id,
        run_id,
        count(DISTINCT struct_pack(host, device)) AS gpus,
        sum(kernels) / gpus AS kernels,
        sum(tiny_kernels) / gpus AS tiny_kernels
    FROM kernels
    GROUP BY report_id, run_id
),

idle AS (
    SELECT
        report_id,
        1 - avg(share) AS part
    FROM busy_devices
    WHERE device IS NOT NULL
    GROUP BY report_id
),

overall AS (
    SELECT
        b.report_id,
        sum(b.tiny_kernels) / r.call_steps AS tiny_a_step,
        sum(b.tiny_kernels) / sum(b.kernels) AS tiny_part,
        least(5 * tiny_a_step / r.period_micros, idle.part) AS part
    FROM by_run AS b
    INNER JOIN advised_reports AS r ON b.report_id = r.report_id
    INNER JOIN idle ON b.report_id = idle.report_id
    GROUP BY b.report_id, r.call_steps, r.period_micros, idle.part
),

op_types AS (
    SELECT
        k.report_id,
        nodes.op,
        sum(k.tiny_kernels / b.gpus) / r.call_steps AS kernels,
        sum(k.tiny_ps) / (1e6 * sum(k.tiny_kernels)) AS micros
    FROM kernels AS k
    INNER JOIN nodes ON k.graph_id = nodes.graph_id AND k.node_id = nodes.node_id
    INNER JOIN by_run AS b ON k.report_id = b.report_id AND k.run_id = b.run_id
    INNER JOIN advised_reports AS r ON k.report_id = r.report_id
    WHERE k.tiny_kernels > 0
    GROUP BY k.report_id, nodes.op, r.call_steps
),

listed AS (
    SELECT
        report_id,
        list({
            'op_type': op, 'tiny_kernels': kernels, 'each_micros': micros
        } ORDER BY kernels DESC, op ASC)[:5] AS evidence
    FROM op_types
    GROUP BY report_id
)

SELECT
    r.report_id,
    coalesce(
        r.no_gpu, r.no_kernels, r.no_account, r.lossy, r.no_calls,
        if(o.part IS NULL, 'no kernel ran within a step', NULL)
    ) AS unchecked,
    if(o.tiny_a_step >= 100 AND o.tiny_part >= 0.5, loss_severity(o.part, r), NULL) AS severity,
    o.part AS share,
    if(
        o.tiny_a_step = 0,
        'No GPU kernel takes under 10 µs.',
        'A GPU runs ' || count_text(ceil(o.tiny_a_step), 'kernel')
        || ' under 10 µs each step; their launches cost up to ' || percent_text(o.part) || ' of it.'
    ) AS finding,
    listed.evidence,
    CASE
        WHEN r.framework = 'pytorch' OR NOT job.compiles THEN compile_text(job) || ' '
        WHEN r.framework = 'tensorflow' AND NOT job.uses_xla THEN 'Have XLA fuse them: jit_compile=True. '
        ELSE ''
    END || 'Replace loops over small tensors with one batched op, or raise the batch size.' AS suggestion
FROM advised_reports AS r
INNER JOIN practices AS job ON r.report_id = job.report_id
LEFT JOIN overall AS o ON r.report_id = o.report_id
LEFT JOIN listed ON r.report_id = listed.report_id;
