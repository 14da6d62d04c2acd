-- Transfers that run while nothing computes. README.md describes the columns.
--
-- The finding divides all of the step's communication. Waiting for late ranks is left to straggler.sql, and
-- a bubble to pipeline_bubble.sql. Where calls were not matched, waiting cannot be told from the transfer.
--
-- Evidence: the five most exposed, without that waiting.
-- Includes: advice/shared/macros
-- Reads: advised_parts, advised_reports, exposed_collectives, pipelines, practices
WITH divided AS (
    SELECT
        c.*,
        if(c.is_send, p.bubble_micros / (p.bubble_micros + p.transfer_micros) * c.micros, NULL)
            AS bubble_micros,
        bubble_micros IS NOT NULL OR (c.waiting_micros IS NOT NULL AND NOT c.lacks_ranks) AS is_matched,
        greatest(c.micros - coalesce(c.waiting_micros, bubble_micros, 0), 0) AS own_micros
    FROM exposed_collectives AS c
    LEFT JOIN pipelines AS p ON c.report_id = p.report_id
),

exposed AS (
    SELECT
        report_id,
        sum(own_micros) AS micros,
        sum(micros) AS all_micros,
        sum(own_micros) FILTER (WHERE is_matched) AS transfer_micros,
        sum(own_micros) FILTER (WHERE NOT is_matched) AS unmatched_micros,
        sum(waiting_micros) AS waiting_micros,
        sum(bubble_micros) AS bubble_micros,
        arg_max(name, own_micros) AS largest,
        arg_max(lacks_ranks AND NOT is_send, own_micros) AS lacks_ranks,
        arg_max(is_send, own_micros) AS is_send,
        list({
            'collective': name, 'time_micros': own_micros, 'size_bytes': round(bytes)::BIGINT
        } ORDER BY own_micros DESC, name ASC)[:5] AS evidence
    FROM divided
    GROUP BY report_id
),

described AS (
    SELECT
        e.*,
        c.share AS whole_share,
        list_transform(
            list_filter([
                { 'micros': e.transfer_micros, 'words': ' is transfer' },
                { 'micros': e.unmatched_micros, 'words': ' may be transfer or waiting' },
                { 'micros': e.waiting_micros, 'words': ' is waiting for late ranks' },
                { 'micros': e.bubble_micros, 'words': ' is waiting for other stages' },
                { 'micros': c.micros - e.all_micros, 'words': ' is waiting for a slower host' }
            ], LAMBDA item: item.micros >= 0.005 * r.period_micros),
            LAMBDA item: percent_text(item.micros / r.period_micros) || item.words
        ) AS pieces
    FROM exposed AS e
    INNER JOIN advised_parts AS c ON e.report_id = c.report_id AND c.part = 'communication'
    INNER JOIN advised_reports AS r ON e.report_id = r.report_id
)

SELECT
    r.report_id,
    coalesce(r.no_account, r.lossy) AS unchecked,
    e.micros / r.period_micros AS share,
    loss_severity(share, r) AS severity,
    ['communication'] AS target,
    coalesce(
        percent_text(e.whole_share) || ' of the step is communication that no compute hides'
        || CASE len(e.pieces)
            WHEN 0 THEN ''
            WHEN 1 THEN regexp_replace(e.pieces[1], '^\S+', '; it')
            ELSE ': ' || array_to_string(e.pieces, ', ')
        END || '.',
        'No collective runs while nothing computes.'
    ) AS finding,
    e.evidence,
    if(r.ranks = 1 OR e.lacks_ranks, 'Trace every rank, to tell a late rank from a slow transfer. ', '')
    || CASE
        WHEN e.is_send AND e.bubble_micros IS NULL
            THEN 'Look first for a slow stage or a bubble: `steps` gives the parts of each rank''s step.'
        WHEN e.is_send THEN 'Send smaller tensors (16 bits), and put ranks that exchange much on fast links.'
        WHEN e.largest != 'all_reduce'
            THEN 'Send less (16 bits), start it ahead of its use, and keep its group on the fastest links.'
        ELSE
            'Send less and less often (16-bit gradients, a larger batch, gradient accumulation), and overlap '
            || 'it with the backward pass' || by_framework(
                r.framework,
                ': try bytes_per_pack in CommunicationOptions.',
                ': check the shardings'
                || if(job.on_gpu, ', and try --xla_gpu_enable_latency_hiding_scheduler.', '.'),
                if(job.uses_ddp, ': try bucket_cap_mb, and no_sync() while accumulating.', '.')
            )
    END AS suggestion
FROM advised_reports AS r
INNER JOIN practices AS job ON r.report_id = job.report_id
LEFT JOIN described AS e ON r.report_id = e.report_id;
