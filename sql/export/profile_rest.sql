-- messages: one row, the fields of protos/written_profile.proto's `Profile` other than its nodes.
-- Reads: exported_run, graphs_with_stacks, strings
-- Makes: messages
CREATE OR REPLACE TEMP TABLE messages AS
WITH texts AS (
    SELECT list_sort(list({ 'key': strings.string_id + 1::BIGINT, 'value': strings.text })) AS entries
    FROM strings
    SEMI JOIN exported_run ON strings.graph_id = exported_run.graph_id
)

SELECT
    run.graph_id IN (SELECT g.graph_id FROM graphs_with_stacks AS g) AS has_trace,
    run.steps,
    list_prepend({ 'key': 0, 'value': '' }, texts.entries) AS id_to_string,
    'exec_micros' IN run.recorded AND 'accelerator_exec_micros' NOT IN run.recorded AS miss_accelerator_stream
FROM exported_run AS run
CROSS JOIN texts;
