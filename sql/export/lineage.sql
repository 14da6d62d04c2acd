-- lineage: one row for each of one report's report_rows, with itself and with each row above it.
--
-- Columns
--   place, ancestor     the two rows' `place`
--   distance            0 for the row itself, 1 for its parent
CREATE OR REPLACE TEMP TABLE lineage AS
SELECT
    r.place,
    above.place AS ancestor,
    r.depth - above.depth AS distance
FROM report_rows AS r
INNER JOIN report_rows AS above ON r.position BETWEEN above.position AND above.last_position;
