"""What is derived once for each run, in any format. docs/reference/account.md has the rules.

For a trace, `recording` derives what one file shows alone, and `trace` joins a run's files. `step_by_step`
does the same for the formats that record step by step. `stored` starts from the store.
"""

# Raise it when a rule comes to give other rows: stored runs are then derived again from their events.
RULES_VERSION = 3
