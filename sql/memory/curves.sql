-- One row for each of memory_peaks: the level over the step of its peak, or over a snapshot's history.
--
-- Parameters
--   $slices        that time is cut into so many slices, each of which keeps its highest and its last level
-- Columns
--   peak_micros    when the peak came, from the start of that time
--   levels         a list of {micros, bytes}
-- Reads: memory_levels, memory_peaks, steps
WITH timed AS (
    SELECT
        l.pool,
        l.bytes,
        l.time_ns = peaks.time_ns AS is_peak,
        (l.time_ns - least(steps.start_ns, min(l.time_ns) OVER (PARTITION BY l.pool))) / 1000 AS micros
    FROM memory_levels AS l
    INNER JOIN memory_peaks AS peaks ON l.pool = peaks.pool AND l.step IS NOT DISTINCT FROM peaks.step
    LEFT JOIN steps ON peaks.run_id = steps.run_id AND l.step = steps.step
),

sliced AS (
    SELECT
        *,
        { 'micros': micros, 'bytes': bytes } AS level,
        floor($slices * micros / nullif(max(micros) OVER (PARTITION BY pool), 0)) AS slice
    FROM timed
),

thinned AS (
    SELECT
        pool,
        max(micros) FILTER (WHERE is_peak) AS peak_micros,
        arg_max(level, (is_peak, bytes, -micros)) AS highest,
        arg_max(level, micros) AS latest
    FROM sliced
    GROUP BY pool, slice
)

SELECT
    pool,
    max(peak_micros) AS peak_micros,
    list_sort(flatten(list(list_distinct([highest, latest])))) AS levels
FROM thinned
GROUP BY pool;
