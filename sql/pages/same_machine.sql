-- Changes report_rows, so that an earlier run's times are what they would have been at the machine speed of
-- the judged run. The speeds are those that compare/machine.sql left.
--
-- Parameters
--   $earlier, $judged the names of the earlier run and of the judged one
CREATE OR REPLACE TEMP TABLE machine_factors AS
WITH gaps AS (
    SELECT
        speeds.on_accelerator,
        sum(if(r.name = $judged::VARCHAR, 1, -1) * speeds.slowness) AS slowness
    FROM speeds
    INNER JOIN compared_runs AS r ON speeds.comparison_id = r.comparison_id AND speeds.position = r.position
    INNER JOIN comparisons AS c ON r.comparison_id = c.comparison_id
    WHERE c.run = $judged::VARCHAR AND r.name IN ($earlier, $judged)
    GROUP BY speeds.on_accelerator
    HAVING count(*) = 2
)

SELECT
    exp(coalesce(max(slowness) FILTER (WHERE NOT on_accelerator), 0)) AS host,
    exp(coalesce(max(slowness) FILTER (WHERE on_accelerator), 0)) AS accelerator
FROM gaps;

UPDATE report_rows
SET
    cpu_exec_micros = cpu_exec_micros * f.host,
    total_cpu_exec_micros = total_cpu_exec_micros * f.host,
    accelerator_exec_micros = accelerator_exec_micros * f.accelerator,
    total_accelerator_exec_micros = total_accelerator_exec_micros * f.accelerator,
    exec_micros = (
        coalesce(cpu_exec_micros, 0) * f.host + coalesce(accelerator_exec_micros, 0) * f.accelerator
    ),
    total_exec_micros = (
        coalesce(total_cpu_exec_micros, 0) * f.host
        + coalesce(total_accelerator_exec_micros, 0) * f.accelerator
    )
FROM machine_factors AS f
WHERE
    exec_micros IS NOT NULL
    AND report_id IN (
        SELECT c.report_id
        FROM chosen_runs AS c
        WHERE c.name = $earlier::VARCHAR
    );
