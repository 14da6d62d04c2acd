"""Times `ingest` and the four views on generated profiles, beside TensorFlow's tfprof.

    python -m benchmarks.views [--tensorflow-python PYTHON] [--runs 100] [--rounds 3]

tfprof has no store, so for any answer it loads every run and builds its op view. It gets one process a
core, and its import is not timed. tfprof-etl is timed as whole commands. The sides run in turns, and the
figures are medians.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measure import PROGRAM, Cost, run
from benchmarks.model import write_chain, write_runs

VIEWS = ("op", "scope", "graph", "code")
CHAIN_DEPTH = 100_000
TFPROF = """
import multiprocessing, pathlib, sys, time
from tensorflow.core.profiler import tfprof_options_pb2
from tensorflow.python.util import _pywrap_tfprof as tfprof

every = {f"{kind}_regexes": [".*"] for kind in ("account_type", "start_name", "show_name")}
request = tfprof_options_pb2.OptionsProto(step=-1, max_depth=10**4, order_by="micros", output="none", **every)

def answer(file):
    tfprof.ProfilerFromFile(bytes(file))
    size = len(tfprof.Profile(b"op", request.SerializeToString()))
    tfprof.DeleteProfiler()
    return size

began = time.perf_counter()
with multiprocessing.get_context("fork").Pool() as workers:
    assert all(workers.imap_unordered(answer, pathlib.Path(sys.argv[1]).rglob("profile_*")))
print(time.perf_counter() - began)
"""


def one_round(runs: Path, store: Path, tensorflow_python: str | None) -> dict[str, Cost]:
    costs = {}
    if tensorflow_python:
        environment = os.environ | {"NO_GCE_CHECK": "true", "TF_CPP_MIN_LOG_LEVEL": "3"}
        printed = subprocess.check_output([tensorflow_python, "-c", TFPROF, runs], env=environment)
        costs["tfprof"] = Cost(float(printed.split()[-1]), 0, 0)
    shutil.rmtree(store, ignore_errors=True)
    for name in ("ingest", "ingest again"):
        costs[name] = run(PROGRAM, "ingest", runs, "--store", store)
    for view in VIEWS:
        costs[view] = run(PROGRAM, "report", "--all", "--view", view, "--store", store)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tensorflow-python", metavar="PYTHON", help="an interpreter that has TensorFlow 2")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs, store = folder / "runs", folder / "store"
        # In a process of its own, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            size = pool.submit(write_runs, runs, options.runs).result()
            pool.submit(write_chain, folder / "chain", CHAIN_DEPTH).result()
        deep = run(PROGRAM, "report", folder / "chain", "--view", "graph", "--store", folder / "deep")
        costs = defaultdict(list)
        for _ in range(options.rounds):
            for step, cost in one_round(runs, store, options.tensorflow_python).items():
                costs[step].append(cost)
        stored = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())

    seconds = {step: statistics.median(cost.seconds for cost in its) for step, its in costs.items()}
    print(f"{options.runs} runs, {size / 1e6:,.0f} MB; the store is {size / stored:.1f} times smaller")
    for step, its in costs.items():
        peak = max(cost.megabytes for cost in its)
        print(f"{step:<14}{seconds[step]:7.2f} s" + (f"{peak:6.0f} MB" if peak else ""))
    print(
        f"A graph {CHAIN_DEPTH:,} deep, ingest and graph view: {deep.seconds:.1f} s, {deep.megabytes:.0f} MB"
    )
    if "tfprof" in seconds:
        first, later = seconds["ingest"] + seconds["op"], seconds["op"]
        print(f"First answer {seconds['tfprof'] / first:.1f} times as fast as tfprof's")
        print(f"Later answers {seconds['tfprof'] / later:.0f} times as fast")


if __name__ == "__main__":
    main()
