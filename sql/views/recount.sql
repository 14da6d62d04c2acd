-- For `account_displayed_op_only`: only shown rows add to totals when totals.sql runs again.
UPDATE tree_rows
SET counts = FALSE
WHERE position NOT IN (SELECT s.position FROM shown_rows AS s);
