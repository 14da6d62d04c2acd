-- advised_parts: one row for each report and each part of its typical step: the sums of report_parts.
-- Reads: report_parts
-- Makes: advised_parts
CREATE OR REPLACE TEMP VIEW advised_parts AS
SELECT
    report_id,
    part,
    sum(micros) AS micros,
    sum(share) AS share
FROM report_parts
GROUP BY report_id, part;
