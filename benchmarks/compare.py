"""Times `compare` beside the `ingest` of the same runs, as whole commands.

python -m benchmarks.compare [--series 120] [--nights 24]
"""

from __future__ import annotations

import argparse
import random
import tempfile
from pathlib import Path

from tfprof_etl.protos import profile_pb2

from .measure import PROGRAM, run
from .model import DEVICE, START_MICROS

STEPS, LAYERS = 8, 16
OPS = {"Conv2D": 800, "MatMul": 350, "FusedBatchNormV3": 150, "Relu": 40, "AddV2": 25, "Identity": 3}


def write_series(folder: Path, nights: int, rng: random.Random, *, faulty: bool) -> None:
    """A model of 96 nodes. In a faulty series, one layer is half as slow again for the last three nights."""
    message, running = profile_pb2.ProfileProto(steps=range(STEPS)), []
    for layer in range(LAYERS):
        for op, micros in OPS.items():
            node = message.nodes.add(key=len(message.nodes)).value
            node.name, node.op, node.canonical_device = f"net/layer{layer}/{op}", op, DEVICE
            node.op_types.extend([op, DEVICE])
            for step in range(STEPS):
                record = node.execs.add(key=step).value
                record.run_count = 1
                record.memory_execs.add(requested_bytes=micros * 4096, output_bytes=micros * 4096)
                call = record.cpu_execs.add(key=DEVICE).value.times.add(int64_values=[0, 0])
                running.append((call.int64_values, step, layer, micros))
    for night in range(nights):
        machine = rng.lognormvariate(0, 0.04)
        clocks = [START_MICROS + (night * 86_400 + step) * 1_000_000 for step in range(STEPS)]
        for call, step, layer, micros in running:
            fault = 1.5 if faulty and layer == 3 and night >= nights - 3 else 1
            call[0], call[1] = clocks[step], round(micros * machine * fault * rng.uniform(1, 1.2))
            clocks[step] += call[1]
        (folder / f"night{night}").mkdir(parents=True)
        (folder / f"night{night}" / "profile_7").write_bytes(message.SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=120)
    parser.add_argument("--nights", type=int, default=24)
    args = parser.parse_args()
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        runs, store = Path(scratch, "runs"), Path(scratch, "store")
        for number in range(args.series):
            write_series(runs / f"job{number}", args.nights, rng, faulty=number % 2 == 0)
        ingest = run(PROGRAM, "ingest", runs, "--store", store)
        compare = run(PROGRAM, "compare", "--store", store, "--format", "json", exit_codes=(0, 3))
    print(f"{args.series * args.nights:,} runs in {args.series} series")
    for name, cost in (("ingest", ingest), ("compare", compare)):
        print(f"{name:8}{cost.seconds:7.1f} s{cost.cpu_seconds:7.1f} s of CPU{cost.megabytes:6.0f} MB")
    print(
        f"{'ratio':8}{compare.seconds / ingest.seconds:7.2f}  {compare.cpu_seconds / ingest.cpu_seconds:7.2f}"
    )


if __name__ == "__main__":
    main()
