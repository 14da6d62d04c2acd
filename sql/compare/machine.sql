-- speeds: one row for each comparison, kind of time (host, accelerator) and run: how slow its machine was.
--
-- Every unit votes with its time over its own median, and the weighted median of the votes wins. A vote
-- weighs what its unit costs, since small ops feel a machine differently from large ones; but no unit, and no
-- op type, may outvote the rest, or a slower Conv2D would pass for a slower machine. The vote is then held
-- twice more, with less weight for units that went their own way, as those that regressed did.
--
-- Columns
--   slowness    the logarithm of the factor by which the run's times are divided
CREATE OR REPLACE TEMP TABLE votes AS
WITH times AS (
    SELECT
        r.comparison_id,
        FALSE AS on_accelerator,
        r.position,
        f.unit,
        f.cpu_exec_micros AS micros
    FROM unit_figures AS f
    INNER JOIN compared_runs AS r ON f.run_id = r.run_id
    WHERE f.cpu_exec_micros > 0
    UNION ALL
    SELECT
        r.comparison_id,
        TRUE AS on_accelerator,
        r.position,
        f.unit,
        f.accelerator_exec_micros AS micros
    FROM unit_figures AS f
    INNER JOIN compared_runs AS r ON f.run_id = r.run_id
    WHERE f.accelerator_exec_micros > 0
),

usual AS (
    SELECT
        comparison_id,
        on_accelerator,
        unit,
        median(micros) AS micros,
        sum(sum(times.micros)) OVER electorate AS all_micros,
        least(sum(times.micros) / all_micros, 0.05) AS size
    FROM times
    GROUP BY comparison_id, on_accelerator, unit
    HAVING count(*) > 1
    WINDOW electorate AS (PARTITION BY comparison_id, on_accelerator)
),

op_types AS (
    SELECT DISTINCT
        unit,
        op_type
    FROM node_units
),

voters AS (
    SELECT
        usual.*,
        row_number() OVER ()::INTEGER AS voter,
        usual.size / sum(usual.size) OVER (PARTITION BY usual.comparison_id, usual.on_accelerator) AS share,
        sum(usual.size) OVER (PARTITION BY usual.comparison_id, usual.on_accelerator, op_types.op_type)
        / sum(usual.size) OVER (PARTITION BY usual.comparison_id, usual.on_accelerator) AS type_share,
        share * least(1, greatest(0.1, least(0.25, (1 - type_share) * 2 / 3)) / type_share) AS weight
    FROM usual
    INNER JOIN op_types ON usual.unit = op_types.unit
    -- The smallest units change nothing but the cost of the count.
    QUALIFY share * count(*) OVER (PARTITION BY usual.comparison_id, usual.on_accelerator) > 0.05
)

SELECT
    times.comparison_id,
    times.on_accelerator,
    times.position,
    voters.voter,
    voters.weight,
    ln(times.micros / voters.micros) AS vote
FROM times
INNER JOIN voters
    ON
        times.comparison_id = voters.comparison_id
        AND times.on_accelerator = voters.on_accelerator
        AND times.unit = voters.unit;

CREATE OR REPLACE TEMP MACRO elected(ballots) AS TABLE
WITH counted AS (
    SELECT
        *,
        sum(weight) OVER (
            PARTITION BY comparison_id, on_accelerator, position ORDER BY vote ROWS UNBOUNDED PRECEDING
        ) AS so_far
    FROM query_table(ballots)
),

turnout AS (
    SELECT
        comparison_id,
        on_accelerator,
        position,
        sum(weight) AS weight
    FROM query_table(ballots)
    GROUP BY comparison_id, on_accelerator, position
)

SELECT
    counted.comparison_id,
    counted.on_accelerator,
    counted.position,
    min(counted.vote) AS slowness
FROM counted
INNER JOIN turnout USING (comparison_id, on_accelerator, position)
WHERE counted.so_far >= turnout.weight * 0.499999
GROUP BY counted.comparison_id, counted.on_accelerator, counted.position;

CREATE OR REPLACE TEMP TABLE speeds AS SELECT * FROM elected('votes');

CREATE OR REPLACE TEMP VIEW reweighted_votes AS
WITH dissent AS (
    SELECT
        votes.voter,
        var_pop(votes.vote - speeds.slowness) AS variance
    FROM votes
    INNER JOIN speeds USING (comparison_id, on_accelerator, position)
    GROUP BY votes.voter
)

SELECT votes.* REPLACE (votes.weight / (dissent.variance + 0.0001) AS weight)
FROM votes
INNER JOIN dissent ON votes.voter = dissent.voter;

CREATE OR REPLACE TEMP TABLE speeds AS SELECT * FROM elected('reweighted_votes');

CREATE OR REPLACE TEMP TABLE speeds AS SELECT * FROM elected('reweighted_votes');
