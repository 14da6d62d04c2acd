-- Small functions for the rules.
-- noqa: disable=CP05

-- A share as a sentence gives it: `37%`, or `0.4%` where it is small.
CREATE OR REPLACE TEMP MACRO percent_text(part) AS
printf(if(part BETWEEN 0.0005 AND 0.01, '%.1f%%', '%.0f%%'), 100 * part::DOUBLE);

-- A count with its noun: `1 layer`, `1,200 kernels`.
CREATE OR REPLACE TEMP MACRO count_text(number, noun) AS
format('{:,} {}{}', number::BIGINT, noun, if(number::BIGINT = 1, '', 's'));

-- A sum of picoseconds over `steps` steps, as microseconds a step.
CREATE OR REPLACE TEMP MACRO micros_a_step(picoseconds, steps) AS picoseconds / (steps * 1e6);

-- A group's sum of `figure`, as a share of all of its report's groups.
CREATE OR REPLACE TEMP MACRO share_of_report(figure, report_id) AS
sum(figure) / nullif(sum(sum(figure)) OVER (PARTITION BY report_id), 0);

-- How grave it is to lose this part of a step: 10% is a hint and 25% a warning, from 100 microseconds.
-- `report` is a row of advised_reports. A capture in one piece may hold start-up, so it gets hints.
CREATE OR REPLACE TEMP MACRO loss_severity(part, report) AS
CASE
    WHEN part * report.period_micros < 100 THEN NULL
    WHEN part >= 0.25 AND report.step_source != 'none' THEN 'warning'
    WHEN part >= 0.1 THEN 'hint'
END;

-- The words that suit `advised_reports.framework`.
CREATE OR REPLACE TEMP MACRO by_framework(framework, tensorflow, jax, pytorch) AS
CASE framework WHEN 'tensorflow' THEN tensorflow WHEN 'jax' THEN jax ELSE pytorch END;

-- A time as a sentence gives it, to three digits: `7.51 ms`.
CREATE OR REPLACE TEMP MACRO millis_text(micros) AS
printf(CASE WHEN micros < 9995 THEN '%.2f' WHEN micros < 99950 THEN '%.1f' ELSE '%.0f' END, micros / 1e3)
|| ' ms';

-- The what-if target for the names in a part that begin with `name`.
CREATE OR REPLACE TEMP MACRO named_target(part, name) AS
part || ':' || regexp_replace(name, '[@\[]', '?', 'g') || '*';

-- The next step towards fewer calls from the host, for a row of `practices`.
CREATE OR REPLACE TEMP MACRO compile_text(job) AS
CASE
    WHEN job.framework = 'pytorch' AND NOT job.compiles
        THEN
            'Compile the model with torch.compile'
            || if(job.on_gpu AND NOT job.launches_graphs, ', and try mode="reduce-overhead".', '.')
    WHEN job.framework = 'pytorch'
        THEN
            'Part of the step is compiled: bring in what still runs outside it (TORCH_LOGS=graph_breaks)'
            || if(job.on_gpu AND NOT job.launches_graphs, ', and try mode="reduce-overhead".', '.')
    WHEN NOT job.compiles
        THEN
            'Put the whole step, the optimizer''s update included, in one '
            || if(job.framework = 'jax', 'jax.jit.', 'tf.function, and do not set run_eagerly.')
    ELSE
        'Move the ops that the loop calls one by one into the compiled step'
        || if(job.framework = 'jax' OR job.uses_xla, '.', ', and try jit_compile=True.')
END;

-- Which way a copy goes between a GPU and its host, by its name; NULL for any other copy.
CREATE OR REPLACE TEMP MACRO copy_direction(name) AS
CASE
    WHEN regexp_matches(name, '^memcpy.?H(to|2)D', 'i') THEN 'to the GPU'
    WHEN regexp_matches(name, '^memcpy.?D(to|2)H', 'i') THEN 'to the host'
END;
