#!/bin/sh
# Ingests the new runs, judges them, and writes the dashboard and the reports.
#
#     nightly.sh RUNS SITE
#
# RUNS is the folder or URL of the profiles. SITE gets the dashboard, compare.md and compare.xml.
# The store is $TFPROF_ETL_STORE, and $TFPROF_ETL is the program if it is not on the PATH.
# The exit code is 3 for a regression, else 4 if some files were refused, else 0. Any other code is an error.
set -eu

if [ $# -ne 2 ]; then
    echo "usage: $0 RUNS SITE" >&2
    exit 2
fi
runs=$1
site=$2
program=${TFPROF_ETL:-tfprof-etl}
status=0

# Runs a command, and goes on if it ends with the given code: the pages are wanted most on a bad night.
allowing() {
    allowed=$1
    shift
    "$program" "$@" || {
        status=$?
        [ "$status" -eq "$allowed" ] || exit "$status"
    }
}

allowing 4 ingest "$runs"
allowing 3 compare --format markdown --output "$site/compare.md"
allowing 3 compare --format junit --output "$site/compare.xml"
"$program" site "$site"
cat "$site/compare.md"
exit "$status"
