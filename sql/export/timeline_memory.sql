-- traced_memory: one row for each point of each memory counter of the one chosen run.
--
-- Each pool of memory_readings is a counter, but for a whole device whose allocators report their own levels.
--
-- Parameters
--   $step        one step, or -1 for all
--   $device      a regex for the devices that count, or NULL for all
-- Reads: memory_readings, steps, traced_clocks
-- Makes: traced_memory
CREATE OR REPLACE TEMP TABLE traced_memory AS
WITH counters AS (
    SELECT *
    FROM memory_readings
    QUALIFY source != 'device' OR source = min(source) OVER (PARTITION BY host, device)
)

SELECT
    c.step,
    c.host,
    c.device,
    c.time_ns - coalesce(k.skew_ns, 0) AS start_ns,
    concat_ws(' ', c.allocator, if(c.source = 'sum', 'allocated in the step', 'in use')) AS name,
    c.bytes::BIGINT AS bytes
FROM counters AS c
INNER JOIN steps AS s ON c.run_id = s.run_id AND c.step = s.step AND on_the_clock(c.time_ns, s.start_ns)
LEFT JOIN traced_clocks AS k ON c.host = k.host
WHERE $step IN (-1, c.step) AND on_device(c.host, c.device, $device);
