-- One row for each of the largest op types of each series of chosen_runs, and one for all the others.
--
-- Op types are ranked by the largest share that they ever had, so that one that is new or gone is not missed.
--
-- Parameters
--   $most          how many op types to name
-- Columns
--   op             NULL for the others together
--   runs, shares   two lists, oldest first: the runs that have times, and the op type's part of all op time.
--                  That is the accelerators' time in a run that has any.
-- Reads: chosen_runs, node_means, nodes
WITH op_times AS (
    SELECT
        chosen_runs.series,
        chosen_runs.name AS run,
        chosen_runs.ordinal,
        nodes.op,
        if(
            sum(sum(means.accelerator_ps)) OVER (PARTITION BY chosen_runs.name) > 0,
            sum(means.accelerator_ps),
            sum(means.exec_ps)
        ) AS exec_ps
    FROM node_means AS means
    INNER JOIN chosen_runs ON means.run_id = chosen_runs.run_id
    -- An inner join could be done first, on node_id alone: every run with every graph.
    LEFT JOIN nodes ON chosen_runs.graph_id = nodes.graph_id AND means.node_id = nodes.node_id
    WHERE means.exec_ps > 0
    GROUP BY chosen_runs.series, chosen_runs.name, chosen_runs.ordinal, nodes.op
),

op_shares AS (
    SELECT
        *,
        exec_ps / sum(exec_ps) OVER (PARTITION BY run) AS share
    FROM op_times
    WHERE exec_ps > 0
),

ranked AS (
    SELECT
        series,
        op,
        least(row_number() OVER (PARTITION BY series ORDER BY max(share) DESC, op ASC), $most + 1) AS place
    FROM op_shares
    GROUP BY series, op
),

timed_runs AS (
    SELECT DISTINCT
        series,
        run,
        ordinal
    FROM op_times
),

layer_shares AS (
    SELECT
        r.*,
        ranked.place,
        if(ranked.place <= $most, ranked.op, NULL) AS op,
        round(coalesce(sum(s.share), 0), 4) AS share
    FROM timed_runs AS r
    INNER JOIN ranked ON r.series = ranked.series
    LEFT JOIN op_shares AS s ON r.run = s.run AND ranked.op IS NOT DISTINCT FROM s.op
    GROUP BY ALL
)

SELECT
    series,
    op,
    list(run ORDER BY ordinal) AS runs,
    list(share ORDER BY ordinal) AS shares
FROM layer_shares
GROUP BY series, place, op
ORDER BY series, place;
