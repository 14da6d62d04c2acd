-- Copies between host and GPU, while the GPU does nothing else. README.md describes the columns.
--
-- Evidence: the five nodes that copy longest, unless the individual calls were pruned.
-- Includes: advice/shared/macros
-- Reads: advised_calls, advised_reports, nodes, practices, report_parts
WITH exposed AS (
    SELECT
        report_id,
        sum(share) AS part,
        list(named_target(part, name) ORDER BY name) AS target
    FROM report_parts
    WHERE part = 'copy' AND copy_direction(name) IS NOT NULL
    GROUP BY report_id
),

kernels AS (
    SELECT
        report_id,
        graph_id,
        node_id,
        kernel,
        sum(duration_ps) AS duration_ps,
        count(*) AS copies
    FROM advised_calls
    WHERE accelerator AND report_id IN (SELECT e.report_id FROM exposed AS e)
    GROUP BY ALL
),

copies AS (
    SELECT
        k.report_id,
        nodes.name,
        copy_direction(coalesce(k.kernel, nodes.op)) AS direction,
        micros_a_step(sum(k.duration_ps), r.call_steps) AS micros,
        sum(k.copies) / r.call_steps AS copies
    FROM kernels AS k
    INNER JOIN nodes ON k.graph_id = nodes.graph_id AND k.node_id = nodes.node_id
    INNER JOIN advised_reports AS r ON k.report_id = r.report_id
    WHERE direction IS NOT NULL
    GROUP BY k.report_id, nodes.name, direction, r.call_steps
),

listed AS (
    SELECT
        report_id,
        list({
            'node': name, 'direction': direction, 'time_micros': micros, 'copies': copies
        } ORDER BY micros DESC, name ASC, direction ASC)[:5] AS evidence
    FROM copies
    GROUP BY report_id
)

SELECT
    r.report_id,
    coalesce(r.no_gpu, r.no_kernels, r.no_account, r.lossy) AS unchecked,
    loss_severity(exposed.part, r) AS severity,
    exposed.part AS share,
    exposed.target,
    'Copies to and from the host hold up the GPU for ' || percent_text(coalesce(exposed.part, 0))
    || ' of the step.' AS finding,
    listed.evidence,
    'Keep tensors on the GPU: fetch only what you need, look for ops placed on the CPU, and send the '
    || 'next batch ahead ('
    || by_framework(
        r.framework, 'prefetch_to_device', 'jax.device_put',
        if(job.pins_memory, 'on a stream of its own', 'pin_memory, non_blocking=True')
    )
    || ') in its smallest data type.' AS suggestion
FROM advised_reports AS r
INNER JOIN practices AS job ON r.report_id = job.report_id
LEFT JOIN exposed ON r.report_id = exposed.report_id
LEFT JOIN listed ON r.report_id = listed.report_id;
