-- messages: one row, the fields of protos/written_profile.proto's `Profile` other than its nodes.
--
-- Parameters
--   $step      as in profile_steps.sql
CREATE OR REPLACE TEMP TABLE messages AS
WITH texts AS (
    SELECT
        0::BIGINT AS id,
        '' AS text
    UNION ALL
    SELECT
        strings.string_id + 1 AS id,
        strings.text
    FROM strings
    INNER JOIN chosen_runs ON strings.graph_id = chosen_runs.graph_id
)

SELECT
    run.graph_id IN (SELECT nodes.graph_id FROM nodes WHERE nodes.code_stack_id IS NOT NULL) AS has_trace,
    list_filter(run.steps, LAMBDA step: $step IN (-1, step)) AS steps,
    (SELECT list({ 'key': texts.id, 'value': texts.text } ORDER BY texts.id) FROM texts) AS id_to_string,
    'exec_micros' IN run.recorded AND 'accelerator_exec_micros' NOT IN run.recorded AS miss_accelerator_stream
FROM chosen_runs AS run;
