-- run_hardware: one row for each run in view that lists a device or records its ranks.
--
-- Columns
--   hosts, accelerators     those that the profile lists, busy or not
--   ranks                   the job's, traced or not, by its files or its process groups; NULL if unknown
-- Reads: collectives, devices, tracks
-- Makes: run_hardware
CREATE OR REPLACE TEMP VIEW run_hardware AS
WITH listed_devices AS (
    SELECT
        run_id,
        count(DISTINCT host) AS hosts,
        count(*) FILTER (WHERE accelerator) AS accelerators
    FROM devices
    GROUP BY run_id
),

group_sizes AS (
    SELECT
        run_id,
        group_size
    FROM collectives
    UNION ALL
    SELECT
        run_id,
        world_size AS group_size
    FROM tracks
),

worlds AS (
    SELECT
        run_id,
        max(group_size) AS ranks
    FROM group_sizes
    GROUP BY run_id
)

SELECT
    coalesce(listed_devices.run_id, worlds.run_id) AS run_id,
    listed_devices.hosts,
    listed_devices.accelerators,
    worlds.ranks
FROM listed_devices
FULL JOIN worlds ON listed_devices.run_id = worlds.run_id;
