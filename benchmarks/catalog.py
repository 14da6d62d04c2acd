"""What a nightly ingest costs in a store that holds a year of runs: `python -m benchmarks.catalog`.

One run is read, and its record is copied for the others, whose files exist but need no reading.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from benchmarks.measure import PROGRAM, run
from tests.support.stores import night
from tfprof_etl import Store
from tfprof_etl.store.commit import State, commit, load

SERIES = 50


def fill(store: Store, runs: Path, count: int) -> None:
    first = night(runs, 0, "job0")
    store.ingest(runs)

    def change(state: State) -> None:
        [model] = state.runs.values()
        for at in range(1, count):
            number, series = at // SERIES, f"job{at % SERIES}"
            name, time = f"{series}/night{number}", model.time + timedelta(days=number)
            (runs / name).mkdir(parents=True)
            os.link(first, runs / name / first.name)
            state.runs[name] = replace(
                model,
                run_id=model.run_id + at,
                name=name,
                series=series,
                own_series=series,
                time=time,
                own_time=time,
                source=str(runs / name),
                content_hash=os.urandom(16).hex(),
            )

    commit(store._backend, change)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=18_000)
    count = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as scratch:
        runs, store = Path(scratch, "runs"), Store(Path(scratch, "store"))
        fill(store, runs, count)

        def measure(what: str, *words: str | Path) -> None:
            cost = run(PROGRAM, *words, "--store", store.location)
            print(f"{what:36}{cost.seconds:6.1f} s {cost.cpu_seconds:6.1f} s of CPU {cost.megabytes:5.0f} MB")

        measure("nothing new, the whole folder", "ingest", runs)
        measure("one new run, its own folder", "ingest", night(runs, count, "job0").parent)
        night(runs, count + 1, "job0")
        measure("one new run, the whole folder", "ingest", runs)
        manifest = load(store._backend).manifest
        written = manifest.catalog["runs"].size + (manifest.ledger.size if manifest.ledger else 0)
        print(f"a commit writes {written / 1e6:.1f} MB of catalog")


if __name__ == "__main__":
    main()
