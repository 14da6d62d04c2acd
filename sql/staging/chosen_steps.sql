-- chosen_steps: one row for each step of the chosen kind, in each run in view.
--
-- That is the kind of `--kind`, or else the run's main kind. A run that shows no kinds has all of its steps.
-- Columns: those of `steps`
-- Reads: runs, steps
-- Makes: chosen_steps
CREATE OR REPLACE TEMP TABLE chosen_steps AS
SELECT steps.*
FROM steps
LEFT JOIN runs ON steps.run_id = runs.run_id
WHERE steps.kind IS NOT DISTINCT FROM chosen_kind(runs.step_kinds);
