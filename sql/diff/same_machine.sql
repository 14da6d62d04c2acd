-- Brings the times in node_figures to the terms of a finding: on one device, at the machine's usual speed.
--
-- A machine's speed stretches compute: the accelerator's time, or the host's in a run without one. Ops that
-- wait for input or for other ranks are not stretched.
--
-- Parameters
--   $factors       for each report, in order: by what its compute is multiplied
-- Includes: staging/waiting_ops
-- Reads: busy_devices, node_layers
-- Changes: node_figures
WITH device_counts AS (
    SELECT
        report_id,
        count(*) AS devices
    FROM busy_devices
    GROUP BY report_id
),

node_factors AS (
    SELECT
        f.*,
        coalesce(device_counts.devices, 1) AS devices,
        if(is_waiting_op(l.layer, f.op), 1, list_extract($factors::DOUBLE[], f.report_id)) AS factor,
        bool_or(f.accelerator_ps > 0) OVER (PARTITION BY f.report_id) AS on_accelerator
    FROM node_figures AS f
    INNER JOIN node_layers AS l ON f.graph_id = l.graph_id AND f.node_id = l.node_id
    LEFT JOIN device_counts ON f.report_id = device_counts.report_id
)

UPDATE node_figures AS f
SET
    exec_ps = round(
        (s.exec_ps + if(s.on_accelerator, s.accelerator_ps, s.cpu_ps) * (s.factor - 1)) / s.devices
    ),
    accelerator_ps = round(s.accelerator_ps * s.factor / s.devices),
    cpu_ps = round(s.cpu_ps * if(s.on_accelerator, 1, s.factor) / s.devices)
FROM node_factors AS s
WHERE f.report_id = s.report_id AND f.graph_id = s.graph_id AND f.node_id = s.node_id;
