-- advised_steps: one row for each of step_periods in the chosen runs that have times.
-- advised_reports: one row for each report, with what its runs allow a rule to check. The result lists them.
--
-- Columns of advised_reports
--   steps, wall_ps           how many steps are no warm-up, and their typical wall time together
--   call_steps               how many of them still have their single calls
--   step_micros              their mean length
--   period_micros            the typical step's period
--   ranks                    the most accelerators, or hosts, that have an account in one run
--   pruned_runs              how many runs have lost their single calls
--   device_models            the makes of the accelerators, as one text
--   framework                tensorflow, jax or pytorch, going by the format or the nodes; see `by_framework`
--   only_kernels             whether it shows CUDA's calls, but no operator
--   framework_guessed        whether no kernel's name shows it either
--   no_times, no_account, no_loop, no_operators, lossy, no_accelerator, no_gpu, no_kernels, no_calls
--                            why a rule that needs this cannot be checked; NULL if it can
-- Reads: chosen_runs, nodes, report_periods, step_parts, step_periods
-- Makes: advised_reports, advised_steps
CREATE OR REPLACE TEMP TABLE advised_steps AS
SELECT
    chosen_runs.report_id,
    chosen_runs.name AS run,
    chosen_runs.graph_id,
    chosen_runs.pruned,
    step_periods.*
FROM step_periods
INNER JOIN chosen_runs ON step_periods.run_id = chosen_runs.run_id
WHERE 'exec_micros' IN chosen_runs.recorded;

CREATE OR REPLACE TEMP TABLE advised_reports AS
WITH counted AS (
    SELECT
        report_id,
        count(*) AS steps,
        count_if(NOT pruned) AS call_steps,
        avg(duration_ps) / 1e6 AS step_micros,
        count(*) * coalesce(avg(wall_ps) FILTER (WHERE typical), avg(duration_ps)) AS wall_ps
    FROM advised_steps
    WHERE NOT warm_up
    GROUP BY report_id
),

frameworks AS (
    SELECT
        graph_id,
        CASE
            WHEN bool_or(regexp_matches(op, '^(aten|at::native)::')) THEN 'pytorch'
            WHEN bool_or(regexp_matches(name, '^(p?jit|pmap)[(_]')) THEN 'jax'
            WHEN bool_or(regexp_matches(op, '^_?[A-Z]') AND NOT regexp_matches(op, '^(Unknown|Mem)', 'i'))
                THEN 'tensorflow'
        END AS framework
    FROM nodes
    SEMI JOIN chosen_runs ON nodes.graph_id = chosen_runs.graph_id
    GROUP BY graph_id
),

accounts AS (
    SELECT
        run_id,
        count(DISTINCT struct_pack(host, device)) AS ranks
    FROM step_parts
    GROUP BY run_id
),

given AS (
    SELECT
        report_id,
        max(accounts.ranks) AS ranks,
        count_if(pruned) AS pruned_runs,
        bool_and(pruned) AS all_pruned,
        bool_or(rules_version IS NULL) AS lacks_events,
        bool_or(list_has_any(losses, ['events', 'streams'])) AS lost_work,
        bool_or(regexp_matches(devices::VARCHAR, 'gpu:')) AS on_gpu,
        bool_or(regexp_matches(devices::VARCHAR, '[gt]pu:')) AS on_accelerator,
        bool_or('accelerator_exec_micros' IN recorded) AS has_kernels,
        array_to_string(list_sort(list_distinct(flatten(list(device_models)))), ', ') AS device_models,
        bool_and(needs_nvtx AND devices::VARCHAR NOT LIKE '%cpu:%') AS only_kernels,
        -- A kernel's name may begin with a capital, as TensorFlow's ops do.
        arg_max(coalesce(written_by, nullif(frameworks.framework, if(needs_nvtx, 'tensorflow', ''))), ordinal)
            AS framework
    FROM chosen_runs
    LEFT JOIN frameworks ON chosen_runs.graph_id = frameworks.graph_id
    LEFT JOIN accounts ON chosen_runs.run_id = accounts.run_id
    GROUP BY report_id
)

SELECT
    given.report_id,
    given.ranks,
    given.pruned_runs,
    given.device_models,
    given.only_kernels,
    counted.steps,
    counted.call_steps,
    counted.step_micros,
    whole.period_micros,
    whole.step_source,
    coalesce(given.framework, if(given.only_kernels, 'pytorch', 'jax')) AS framework,
    given.only_kernels AND given.framework IS NULL AS framework_guessed,
    nullif(counted.wall_ps, 0) AS wall_ps,
    if(counted.steps IS NULL, 'no step was traced', NULL) AS no_times,
    CASE
        WHEN whole.period_micros > 0 THEN NULL
        WHEN whole.unaccounted_runs > 0 THEN 'the run has no stored step breakdown; `ingest` it again'
        ELSE coalesce(no_times, 'no step has a period')
    END AS no_account,
    coalesce(
        no_account,
        if(whole.step_source = 'recorded', 'the files hold only ops, and no host events', NULL),
        if(given.lacks_events, 'the run was stored without its events; `ingest` its files again', NULL)
    ) AS no_loop,
    if(given.only_kernels, 'the trace has no operators; in PyTorch, emit_nvtx records them', NULL)
        AS no_operators,
    if(given.lost_work, 'the capture lost events, so idle time cannot be told from work', NULL) AS lossy,
    coalesce(no_times, if(given.on_accelerator, NULL, 'nothing ran on an accelerator')) AS no_accelerator,
    coalesce(no_accelerator, if(given.on_gpu, NULL, 'nothing ran on a GPU')) AS no_gpu,
    coalesce(
        no_accelerator,
        if(given.has_kernels, NULL, 'no GPU stream was traced; put libcupti on the library path')
    ) AS no_kernels,
    coalesce(
        no_times,
        if(given.all_pruned, 'the individual calls were pruned; `ingest --force` brings them back', NULL)
    ) AS no_calls
FROM given
INNER JOIN report_periods AS whole ON given.report_id = whole.report_id
LEFT JOIN counted ON given.report_id = counted.report_id;

SELECT * FROM advised_reports
ORDER BY report_id;
