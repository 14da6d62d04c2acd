-- Copies and memsets that host_device_copies.sql leaves, while the accelerator does nothing else: within a
-- GPU, between two, and all of a TPU's. README.md describes the columns.
--
-- Evidence: the five largest kinds.
-- Includes: advice/shared/macros
-- Reads: advised_reports, practices, report_parts
WITH exposed AS (
    SELECT
        report_id,
        sum(share) AS part,
        list(named_target(part, name) ORDER BY name) AS target,
        list({ 'name': label, 'time_micros': micros, 'share': share } ORDER BY micros DESC, label ASC)[:5]
            AS evidence
    FROM report_parts
    WHERE part = 'copy' AND copy_direction(name) IS NULL
    GROUP BY report_id
)

SELECT
    r.report_id,
    coalesce(r.no_kernels, r.no_account, r.lossy) AS unchecked,
    loss_severity(e.part, r) AS severity,
    e.part AS share,
    e.target,
    'The accelerator only moves or clears memory for ' || percent_text(coalesce(e.part, 0))
    || ' of the step.' AS finding,
    e.evidence,
    '`report --view layer` shows whose copies they are. Look for tensors that are cloned, change their '
    || 'layout or device, or are offloaded to the host.' || by_framework(
        r.framework,
        ' Keep a variable on the device that uses it.',
        ' Let jax.jit reuse the parameters'' buffers (donate_argnums).',
        if(job.uses_ddp, ' DistributedDataParallel copies less with gradient_as_bucket_view=True.', '')
    ) AS suggestion
FROM advised_reports AS r
INNER JOIN practices AS job ON r.report_id = job.report_id
LEFT JOIN exposed AS e ON r.report_id = e.report_id;
