-- Functions that are traced or compiled again. README.md describes the columns.
--
-- A run's first step may compile. The others count alike, since a typical step would hide a compilation
-- in every tenth. Fires when they take 1% of those steps' time. It is a warning from 10%, in two steps.
-- Where only the first step has a period, 10% of that one is a hint. The replay gives the typical step, so
-- there is a target only if every step compiles.
--
-- Evidence: the five costliest functions, with their time in a step that compiles them. PyTorch's trace names
-- no function, so all stand under `torch.compile`; `capture` adds the places and reasons.
-- Includes: advice/shared/macros
-- Reads: advised_parts, advised_reports, advised_steps, compile_places, step_accounts
WITH later AS (
    SELECT
        *,
        count(*) OVER (PARTITION BY report_id) AS steps,
        sum(period_ps) OVER (PARTITION BY report_id) AS all_ps
    FROM advised_steps
    WHERE NOT is_first AND period_ps IS NOT NULL
),

compiles AS MATERIALIZED (
    SELECT
        later.report_id,
        later.run_id,
        later.step,
        a.label,
        a.duration_ps,
        a.calls
    FROM step_accounts AS a
    INNER JOIN later ON a.run_id = later.run_id AND a.step = later.step
    WHERE a.part = 'compilation'
),

functions AS (
    SELECT
        report_id,
        sum(duration_ps) AS lost_ps,
        {
            'function': label,
            'steps': count(*),
            'times': sum(calls),
            'time_micros': avg(duration_ps) / 1e6
        } AS evidence
    FROM compiles
    GROUP BY report_id, label
),

whole AS (
    SELECT
        later.report_id,
        any_value(later.steps) AS steps,
        any_value(later.all_ps) AS all_ps,
        count(DISTINCT [c.run_id, c.step]) FILTER (WHERE c.step IS NOT NULL) AS compiling,
        coalesce(sum(c.duration_ps), 0) AS lost_ps
    FROM later
    LEFT JOIN compiles AS c ON later.run_id = c.run_id AND later.step = c.step
    GROUP BY later.report_id
),

first_steps AS (
    SELECT
        p.report_id,
        p.share AS part
    FROM advised_parts AS p
    ANTI JOIN whole ON p.report_id = whole.report_id
    WHERE p.part = 'compilation' AND p.share >= 0.1
),

-- One new shape compiles each graph between the breaks again, and only the first names the job's input.
places AS (
    SELECT
        graph_id,
        array_to_string(list(DISTINCT words ORDER BY words)[:3], ' and') AS words
    FROM compile_places
    WHERE kind = 'recompilation'
    GROUP BY graph_id
),

recorded AS (
    SELECT
        later.report_id,
        arg_max(p.words, later.run) AS words
    FROM places AS p
    INNER JOIN later ON p.graph_id = later.graph_id
    GROUP BY later.report_id
),

listed AS (
    SELECT
        report_id,
        list(evidence ORDER BY lost_ps DESC, evidence ASC)[:5] AS evidence
    FROM functions
    GROUP BY report_id
)

SELECT
    r.report_id,
    coalesce(
        r.no_loop,
        if(coalesce(w.steps, f.part) IS NULL, 'no step but the first has a period', NULL),
        if(w.compiling = 0 AND f.part IS NULL AND r.framework != 'jax', r.no_operators, NULL)
    ) AS unchecked,
    coalesce(w.lost_ps / w.all_ps, f.part) AS share,
    CASE WHEN share >= 0.1 AND w.compiling > 1 THEN 'warning' WHEN share >= 0.01 THEN 'hint' END AS severity,
    if(w.compiling = w.steps AND w.steps > 1, ['compilation'], NULL) AS target,
    CASE
        WHEN f.part IS NOT NULL
            THEN
                'The only step with a period compiles for ' || percent_text(f.part)
                || ' of it; trace later steps to see whether they do too.'
        WHEN w.compiling = 0 THEN 'Nothing is compiled after the first step.'
        ELSE
            coalesce('The function ' || nullif(listed.evidence[1].function, 'torch.compile'), 'A function')
            || ' is compiled again in ' || w.compiling
            || ' of the ' || count_text(w.steps, 'step') || ' after the first, for '
            || percent_text(share) || ' of their time'
            || coalesce('. Dynamo recorded a recompilation' || recorded.words, '') || '.'
    END AS finding,
    listed.evidence,
    'Pad batches to a few fixed shapes, and pass numbers that change as tensors. ' || by_framework(
        r.framework,
        'Make a tf.function once, outside the loop, and give it an input_signature or reduce_retracing=True.',
        'Call jax.jit once, outside the loop; JAX_EXPLAIN_CACHE_MISSES=1 says what changed.',
        'Mark the sizes that vary as dynamic; TORCH_LOGS=recompiles says what changed.'
    ) AS suggestion
FROM advised_reports AS r
LEFT JOIN whole AS w ON r.report_id = w.report_id
LEFT JOIN first_steps AS f ON r.report_id = f.report_id
LEFT JOIN recorded ON r.report_id = recorded.report_id
LEFT JOIN listed ON r.report_id = listed.report_id;
