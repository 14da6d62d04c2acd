-- traced_path: one row for each piece of each step's critical path in the one chosen run.
--
-- Parameters
--   $paths       a JSON list with each step's pieces, as pipeline/replay/tracks.py gives them
--   $labels      a JSON list with each label's part and name
-- Reads: tracks
-- Makes: traced_path
CREATE OR REPLACE TEMP TABLE traced_path AS
WITH paths AS (
    SELECT unnest(from_json($paths::JSON, '[{
        "step": "BIGINT", "starts": "BIGINT[]", "ends": "BIGINT[]", "tracks": "INTEGER[]", "labels": "INTEGER[]"
    }]'), max_depth := 2)
),

pieces AS (
    SELECT
        step,
        unnest(starts) AS start_ns,
        unnest(ends) AS stop_ns,
        unnest(tracks) AS track_id,
        list_extract(from_json($labels::JSON, '[["VARCHAR"]]'), unnest(labels) + 1) AS label
    FROM paths
)

SELECT
    p.step,
    p.start_ns,
    p.stop_ns,
    p.label[1] AS part,
    p.label[2] AS name,
    t.host,
    t.device,
    t.name AS track
FROM pieces AS p
INNER JOIN tracks AS t ON p.track_id = t.track_id;
