-- messages: one row for each node, a `Profile` of protos/written_profile.proto with that node alone.
--
-- tfprof multiplies a node's float operations by its calls, and gives it one device: for a node of a trace,
-- that is the accelerator on which it spent most time. String ids move up by one; 0 is no text.
-- Reads: edges, exported_run, exported_steps, frames, node_steps, nodes, report_runs, stacks
-- Makes: messages
CREATE OR REPLACE TEMP TABLE messages AS
WITH inputs AS (
    SELECT
        edges.node_id,
        list_sort(list({ 'key': edges.slot::BIGINT, 'value': edges.input_id::BIGINT })) AS entries
    FROM edges
    INNER JOIN exported_run AS run ON edges.graph_id = run.graph_id
    GROUP BY edges.node_id
),

producers AS (
    SELECT
        edges.node_id,
        { 'key': edges.input_id::BIGINT, 'value': arg_max(edges.output_index, edges.slot)::BIGINT } AS entry
    FROM edges
    INNER JOIN exported_run AS run ON edges.graph_id = run.graph_id
    GROUP BY edges.node_id, edges.input_id
),

sources AS (
    SELECT
        node_id,
        list_sort(list(entry)) AS entries
    FROM producers
    GROUP BY node_id
),

traces AS (
    SELECT
        stacks.stack_id,
        list({
            'lineno': frames.line,
            'func_start_line': frames.function_line,
            'file_id': frames.file_id + 1::BIGINT,
            'function_id': frames.function_id + 1::BIGINT,
            'line_id': frames.source_id + 1::BIGINT
        } ORDER BY stacks.depth) AS frames
    FROM stacks
    INNER JOIN exported_run AS run ON stacks.graph_id = run.graph_id
    INNER JOIN frames ON stacks.graph_id = frames.graph_id AND stacks.frame_id = frames.frame_id
    GROUP BY stacks.stack_id
),

work AS (
    SELECT
        w.node_id,
        first(w.device ORDER BY w.accelerator_ps DESC, w.cpu_ps DESC, w.device ASC)
        FILTER (WHERE run.is_trace) AS device,
        round(
            sum(w.float_ops) FILTER (WHERE w.step IN run.steps)
            / nullif(sum(w.run_count) FILTER (WHERE w.step IN run.steps), 0)
        )::BIGINT AS float_ops
    FROM node_steps AS w
    INNER JOIN exported_run AS run ON w.run_id = run.run_id
    GROUP BY w.node_id
),

described AS (
    SELECT
        nodes.*,
        exported_steps.execs,
        coalesce(nodes.device, work.device) AS canonical_device,
        CASE
            -- tfprof would count one call for a node without records.
            WHEN work.node_id IS NOT NULL AND exported_steps.execs IS NULL THEN 0
            WHEN run.estimates THEN nodes.estimated_float_ops
            ELSE coalesce(work.float_ops, nodes.float_ops)
        END AS call_float_ops,
        { 'key': 'data_format', 'value': { 'text': nodes.data_format } } AS layout_entry,
        -- tfprof writes a scalar as [1], and an unknown rank as [].
        list_transform(nodes.output_shapes, LAMBDA sizes, slot: {
            'key': slot - 1, 'value': { 'numbers': if(len(sizes) = 0, [1], sizes) }
        }) AS shape_entries
    FROM nodes
    INNER JOIN report_runs AS run ON nodes.graph_id = run.graph_id
    LEFT JOIN work ON nodes.node_id = work.node_id
    LEFT JOIN exported_steps ON nodes.node_id = exported_steps.node_id
)

SELECT
    list_value({
        'key': n.node_id::BIGINT,
        'value': {
            'name': n.name,
            'inputs': inputs.entries,
            'shape': n.shape,
            'op_types': n.types,
            'canonical_device': n.canonical_device,
            'host_device': regexp_replace(n.canonical_device, '[gt]pu:[0-9]+', 'cpu:0'),
            'float_ops': n.call_float_ops,
            'op': n.op,
            'trace': if(traces.frames IS NULL, NULL, { 'frames': traces.frames }),
            'attrs': if(n.data_format IS NULL, NULL, [n.layout_entry]),
            'execs': n.execs,
            'id': n.node_id::BIGINT,
            'src_output_index': sources.entries,
            'output_shapes': n.shape_entries
        }
    }) AS nodes
FROM described AS n
LEFT JOIN inputs ON n.node_id = inputs.node_id
LEFT JOIN sources ON n.node_id = sources.node_id
LEFT JOIN traces ON n.stack_id = traces.stack_id
ORDER BY n.node_id;
