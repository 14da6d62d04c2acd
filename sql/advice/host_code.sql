-- Time in the job's own code, while nothing computes. README.md describes the columns.
--
-- Under a millisecond it may be the profiler's own. What runs between the model's ops is seldom logging or
-- saving, and goes when the model is compiled.
--
-- Evidence: the five largest functions.
-- Includes: advice/shared/macros
-- Reads: advised_parts, advised_reports, practices, report_parts
WITH own AS (
    SELECT
        report_id,
        sum(share) AS part,
        arg_max(name, micros) IN ('host code within steps', 'host code between steps') AS unnamed,
        arg_max(name, micros) = 'host code in the model' AS in_model,
        list({
            'function': label, 'time_micros': micros, 'share': share, 'calls': calls
        } ORDER BY micros DESC, label ASC)[:5] AS evidence
    FROM report_parts
    WHERE part = 'host_code'
    GROUP BY report_id
)

SELECT
    r.report_id,
    coalesce(r.no_loop, r.lossy) AS unchecked,
    if(own.part * r.period_micros < 1000, NULL, loss_severity(own.part, r)) AS severity,
    own.part AS share,
    ['host_code'] AS target,
    percent_text(coalesce(own.part, 0)) || ' of the step is spent in the job''s own code'
    || CASE
        WHEN severity IS NULL THEN '.'
        WHEN own.unnamed THEN ', or in nothing that was recorded.'
        ELSE '; the largest is ' || own.evidence[1].function || '.'
    END AS finding,
    own.evidence,
    if(
        own.in_model,
        compile_text(job) || ' Tracing adds to each call, so an untraced step loses less. ',
        if(loader.part IS NULL, 'Prefetch batches in another thread or process, and log', 'Log')
        || ', evaluate and save every so many steps, not in each. '
    )
    || CASE
        WHEN r.only_kernels
            THEN 'It includes the framework''s code and any wait for input; NVTX ranges tell them apart.'
        WHEN own.unnamed OR own.in_model
            THEN
                'To have it named, ' || by_framework(
                    r.framework,
                    'put tf.profiler.experimental.Trace("name") around the code that you suspect.',
                    'capture with with_stack=True, or put jax.profiler.TraceAnnotation("name") around it.',
                    'profile with with_stack=True, or put record_function("name") around the code.'
                )
        ELSE 'Where Python calls are recorded, that slows code which makes many of them.'
    END AS suggestion
FROM advised_reports AS r
INNER JOIN practices AS job ON r.report_id = job.report_id
-- Where a loader's wait is seen, the job's own code is not what loads batches.
LEFT JOIN advised_parts AS loader ON r.report_id = loader.report_id AND loader.part = 'input'
LEFT JOIN own ON r.report_id = own.report_id;
