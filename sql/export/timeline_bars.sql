-- One row: a Chrome trace's events for the one report in report_rows, as nested bars. Reads lineage too.
--
-- A bar is as long as its row's total time, and its children stand side by side from its left end. So it
-- starts after the rests of all earlier rows but its ancestors, a row's rest being what none of its children
-- has.
--
-- Parameters
--   $title       the name of the track
-- Columns
--   events       JSON objects with commas between them
WITH sized AS (
    SELECT
        *,
        round(coalesce(total_exec_micros, 0) * 1e6)::HUGEINT // 1000 AS total_ns
    FROM report_rows
),

rests AS (
    SELECT
        lineage.ancestor AS place,
        sum(if(lineage.distance = 0, sized.total_ns, -sized.total_ns)) AS rest_ns
    FROM sized
    INNER JOIN lineage ON sized.place = lineage.place
    WHERE lineage.distance <= 1
    GROUP BY lineage.ancestor
),

starts AS (
    SELECT
        lineage.place,
        sum(sum(if(lineage.distance = 0, rests.rest_ns, 0))) OVER (ORDER BY lineage.place)
        - sum(rests.rest_ns) AS start_ns
    FROM lineage
    INNER JOIN rests ON lineage.ancestor = rests.place
    GROUP BY lineage.place
),

events AS (
    SELECT
        0 AS place,
        to_json({ 'ph': 'M', 'name': 'process_name', 'pid': 1, 'args': { 'name': $title::VARCHAR } }) AS event
    UNION ALL
    SELECT
        r.place,
        to_json({
            'ph': 'X',
            'cat': 'Total',
            'name': r.name,
            'pid': 1,
            'tid': 1,
            'ts': starts.start_ns / 1000,
            'dur': r.total_ns / 1000,
            'args': json_merge_patch('{}', to_json({
                'accelerator_micros': r.total_accelerator_exec_micros,
                'cpu_micros': r.total_cpu_exec_micros,
                'requested_bytes': r.total_requested_bytes,
                'calls': r.total_run_count
            }))
        }) AS event
    FROM sized AS r
    INNER JOIN starts ON r.place = starts.place
    WHERE r.total_ns > 0
)

SELECT string_agg(event, ',' || chr(10) ORDER BY place) AS events
FROM events;
