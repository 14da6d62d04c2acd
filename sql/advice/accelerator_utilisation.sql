-- Accelerators that stand idle. README.md describes the columns.
--
-- Fires when the devices are busy for under 70% of the step on average; under 40% is a warning.
--
-- Evidence: the eight least busy devices.
-- Includes: advice/shared/macros
-- Reads: advised_parts, advised_reports, busy_devices
WITH overall AS (
    SELECT
        report_id,
        count(*) AS device_count,
        avg(share) AS part,
        list({
            'device': name,
            'busy_micros': busy_micros,
            'idle_micros': period_micros - busy_micros,
            'busy_share': share
        } ORDER BY share, name)[:8] AS evidence
    FROM busy_devices
    WHERE device IS NOT NULL
    GROUP BY report_id
)

SELECT
    r.report_id,
    coalesce(r.no_kernels, r.no_account, r.lossy, if(o.part IS NULL, 'no kernel ran within a step', NULL))
        AS unchecked,
    CASE WHEN o.part < 0.4 AND r.step_source != 'none' THEN 'warning' WHEN o.part < 0.7 THEN 'hint' END
        AS severity,
    1 - o.part AS share,
    if(o.device_count = 1, 'The accelerator is', 'The ' || o.device_count || ' accelerators are')
    || ' busy for ' || percent_text(o.part) || ' of the step'
    || if(o.part - c.share >= 0.05, ', with compute in ' || percent_text(c.share) || '.', '.') AS finding,
    o.evidence,
    '`critical-path` shows what each idle gap waits for. A larger batch, and fewer values fetched each step, '
    || 'keep a device fed. Tracing slows the host, so an untraced step '
    || 'idles less.' AS suggestion
FROM advised_reports AS r
LEFT JOIN advised_parts AS c ON r.report_id = c.report_id AND c.part = 'compute'
LEFT JOIN overall AS o ON r.report_id = o.report_id;
