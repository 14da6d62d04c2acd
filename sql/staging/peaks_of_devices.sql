-- step_peaks: as in peaks_of_steps.sql, on the devices that the regex $device takes in.
--
-- An XLA program's planned peak holds on each device that runs it. A pruned run no longer tells its devices'
-- levels apart, so it gives a peak only if all of its devices count.
-- Reads: allocations, memory, node_steps, programs, steps
-- Makes: step_peaks
CREATE OR REPLACE TEMP TABLE step_peaks AS
WITH levels AS (
    SELECT * FROM allocations
    UNION ALL BY NAME
    SELECT * FROM memory
),

measured AS (
    SELECT
        run_id,
        step,
        max(bytes_in_use) FILTER (WHERE on_device(host, device, $device)) AS bytes
    FROM levels
    WHERE bytes_in_use > 0
    GROUP BY run_id, step
),

choices AS (
    SELECT
        run_id,
        bool_and(on_device(host, device, $device)) AS has_all,
        bool_or(on_device(host, device, $device) AND float_ops > 0) AS computes
    FROM node_steps
    GROUP BY run_id
),

planned AS (
    SELECT DISTINCT
        run_id,
        peak_bytes
    FROM programs
)

SELECT
    steps.run_id,
    steps.step,
    CASE
        WHEN measured.run_id IS NOT NULL THEN measured.bytes
        WHEN choices.has_all THEN steps.peak_bytes_in_use
        WHEN choices.computes THEN planned.peak_bytes
    END AS bytes
FROM steps
INNER JOIN choices ON steps.run_id = choices.run_id
LEFT JOIN measured ON steps.run_id = measured.run_id AND steps.step = measured.step
LEFT JOIN planned ON steps.run_id = planned.run_id AND steps.peak_bytes_in_use = planned.peak_bytes;
