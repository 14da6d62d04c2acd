-- One row for each step of each timeline: its critical path.
--
-- Fewer than $slices / 2 pieces of a run stand alone, chosen as in timeline_boxes.sql. The others are joined
-- with their neighbours that begin in the same small share of the period.
--
-- Columns
--   pieces       in order from the period's start, each as [length, track_id, label], or for several with
--                their number after that. Those have the track and a label of the part that fills most
-- Reads: timeline_pieces, timeline_steps, timeline_zooms
WITH sized AS (
    SELECT
        p.*,
        floor(p.start_ns / s.period * s.detail * $slices / 8) AS bucket,
        greatest(s.detail, max(z.detail)) * (p.end_ns - p.start_ns) AS size
    FROM timeline_pieces AS p
    INNER JOIN timeline_steps AS s ON p.run_id = s.run_id AND p.step = s.step
    LEFT JOIN timeline_zooms AS z
        ON p.run_id = z.run_id AND p.step = z.step AND p.start_ns < z.end_ns AND p.end_ns > z.start_ns
    GROUP BY p.run_id, p.step, p.start_ns, p.end_ns, p.track_id, p.label, p.part, s.period, s.detail
),

ranked AS (
    SELECT
        *,
        row_number() OVER (PARTITION BY run_id ORDER BY size DESC, step ASC, start_ns ASC)
        < $slices / 2 AS wins
    FROM sized
),

numbered AS (
    SELECT
        *,
        count(*) FILTER (WHERE wins) OVER (PARTITION BY run_id, step ORDER BY start_ns) AS winners
    FROM ranked
),

shares AS (
    SELECT
        run_id,
        step,
        winners,
        wins,
        bucket,
        track_id,
        part,
        min(label) AS label,
        min(start_ns) AS start_ns,
        sum(end_ns - start_ns) AS length_ns,
        count(*) AS pieces
    FROM numbered
    GROUP BY ALL
),

joined AS (
    SELECT
        run_id,
        step,
        min(start_ns) AS start_ns,
        [sum(length_ns)::BIGINT]
        || first([track_id, label] ORDER BY length_ns DESC, start_ns ASC)
        || if(sum(pieces) > 1, [sum(pieces)::BIGINT], []) AS piece
    FROM shares
    GROUP BY run_id, step, winners, wins, bucket
)

SELECT
    run_id,
    step,
    list(piece ORDER BY start_ns) AS pieces
FROM joined
GROUP BY run_id, step;
