-- What the timelines of the chosen runs show. Times are nanoseconds from the start of a step's period.
--
-- timeline_steps: one row for each of $windows, a JSON list: a step's stretch of time and its critical path.
-- timeline_pieces: one row for each piece of those paths.
-- timeline_tracks: one row for each of those steps and each track of its run.
-- timeline_zooms: one row for each of $places, a JSON list of what the page links to, and each host that it
--   concerns: the stretch that the link shows, three times as long as the place.
--
-- Columns
--   detail           how much a nanosecond counts where slices compete to be drawn: 1 in the first group of
--                    the first step, 1/N in the Nth, and in a zoom as much more as that magnifies
--   group_name       the host. One with several accelerators has a group for each, and one for its threads
--   group_order      from 1: the hosts by their time on the path, and each one's groups likewise
--   shown            whether the group is among the first `most_groups`, or a link leads to it
--   aligned          whether collectives tie its clock to the other hosts'
--   shift_ns         from the track's clock to the step's
-- Reads: tracks
-- Makes: timeline_pieces, timeline_steps, timeline_tracks, timeline_zooms
CREATE OR REPLACE TEMP TABLE timeline_steps AS
SELECT unnest(from_json($windows::JSON, '[{
    "run_id": "BIGINT", "step": "BIGINT", "zero_ns": "BIGINT", "period": "BIGINT", "start": "BIGINT",
    "end": "BIGINT", "detail": "DOUBLE", "most_groups": "INTEGER",
    "ends": "BIGINT[]", "tracks": "INTEGER[]", "labels": "INTEGER[]", "parts": "VARCHAR[]"
}]'), max_depth := 2);

CREATE OR REPLACE TEMP TABLE timeline_pieces AS
WITH pieces AS (
    SELECT
        run_id,
        step,
        unnest(ends) AS end_ns,
        unnest(tracks) AS track_id,
        unnest(labels) AS label,
        unnest(list_transform(labels, LAMBDA label: parts[label + 1])) AS part
    FROM timeline_steps
)

SELECT
    *,
    lag(end_ns, 1, 0) OVER (PARTITION BY run_id, step ORDER BY end_ns) AS start_ns
FROM pieces;

CREATE OR REPLACE TEMP TABLE timeline_zooms AS
WITH places AS (
    SELECT unnest(from_json($places::JSON, '[{
        "run_id": "BIGINT", "step": "BIGINT", "start": "BIGINT", "end": "BIGINT", "track": "INTEGER",
        "host": "VARCHAR", "cause_host": "VARCHAR"
    }]'), recursive := TRUE)
)

SELECT DISTINCT
    p.run_id,
    p.step,
    2 * p.start - p.end AS start_ns,
    2 * p.end - p.start AS end_ns,
    s.period / greatest(3 * (p.end - p.start), 1) AS detail,
    unnest([coalesce(p.host, t.host), p.cause_host]) AS host
FROM places AS p
INNER JOIN timeline_steps AS s ON p.run_id = s.run_id AND p.step = s.step
LEFT JOIN tracks AS t ON p.run_id = t.run_id AND p.track = t.track_id;

CREATE OR REPLACE TEMP TABLE timeline_tracks AS
WITH grouped_tracks AS (
    SELECT
        *,
        device != '/device:cpu:0' AS accelerator,
        count(DISTINCT device) FILTER (WHERE accelerator) OVER (PARTITION BY run_id, host) > 1 AS by_device,
        concat_ws(' ', host, if(by_device AND accelerator, replace(device, '/device:', ''), NULL))
            AS group_name
    FROM tracks
),

path_times AS (
    SELECT
        run_id,
        step,
        track_id,
        sum(end_ns - start_ns)::BIGINT AS path_ns
    FROM timeline_pieces
    GROUP BY ALL
),

step_tracks AS (
    SELECT
        t.*,
        s.step,
        s.detail,
        s.most_groups,
        t.offset_ns - coalesce(t.skew_ns, 0) - s.zero_ns AS shift_ns,
        coalesce(sum(p.path_ns) OVER same_host, 0)::BIGINT AS host_path_ns,
        coalesce(sum(p.path_ns) OVER same_group, 0)::BIGINT AS group_path_ns,
        min(t.rank) OVER same_host AS host_rank,
        min(t.track_id) OVER same_host AS host_track,
        min(t.track_id) OVER same_group AS group_track
    FROM grouped_tracks AS t
    INNER JOIN timeline_steps AS s ON t.run_id = s.run_id
    LEFT JOIN path_times AS p ON s.run_id = p.run_id AND s.step = p.step AND t.track_id = p.track_id
    WINDOW
        same_host AS (PARTITION BY t.run_id, s.step, t.host),
        same_group AS (PARTITION BY t.run_id, s.step, t.group_name)
),

ordered_tracks AS (
    SELECT
        *,
        dense_rank() OVER (
            PARTITION BY run_id, step
            ORDER BY
                host_path_ns DESC, host_rank ASC, host_track ASC,
                group_path_ns DESC, by_device AND accelerator ASC, group_track ASC
        ) AS group_order
    FROM step_tracks
)

SELECT
    t.run_id,
    t.step,
    t.track_id,
    t.host,
    t.device,
    t.accelerator,
    t.kind,
    t.name,
    t.group_name,
    t.group_order,
    t.group_path_ns,
    t.shift_ns,
    t.skew_ns IS NOT NULL AS aligned,
    t.detail / t.group_order AS detail,
    t.group_order <= t.most_groups OR EXISTS (
        SELECT 1 FROM timeline_zooms AS z
        WHERE z.run_id = t.run_id AND z.step = t.step AND z.host = t.host
    ) AS shown
FROM ordered_tracks AS t;
