"""Small nightly histories, written straight into tables, for the tests of the comparison."""

import random
from datetime import datetime, timedelta

from tests.support.sql import database, run
from tfprof_etl import Selection, schema
from tfprof_etl.analysis.compare.judge import make_comparisons
from tfprof_etl.analysis.compare.settings import Config

OPS = {"Conv2D": 400, "MatMul": 300, "Norm": 200, "Relu": 100}
CPU, GPU = "/device:cpu:0", "/device:gpu:0"


def model(layers=5):
    """Nodes by name. A node may also have `gpu`, `calls`, `device`, `stack` and any column of `nodes`."""
    return {
        f"net/layer{layer}/{op}": {"op": op, "micros": micros, "bytes": 1000}
        for layer in range(layers)
        for op, micros in OPS.items()
    }


def scaled(nodes, part, factor, figure="micros"):
    """`nodes`, with a figure multiplied in those whose name holds `part`."""
    return {
        name: node | {figure: node.get(figure, 1) * factor} if part in name else node
        for name, node in nodes.items()
    }


def night(nodes, **more):
    """More: `wait`, microseconds of a step outside every op, `series`, and any column of `runs`."""
    return {"nodes": nodes, **more}


def tables(nights, steps=3, noise=0.01, accepted=()):
    """Night N, from 1, is the run `job/N`. The first of several steps takes five times as long."""
    rng = random.Random(1)
    made = {name: [] for name in ("runs", "nodes", "node_steps", "steps", "strings", "frames", "stacks")}
    for number, given in enumerate(nights, 1):
        more = dict(given if "nodes" in given else night(given))
        nodes, wait, ids = more.pop("nodes"), more.pop("wait", 0), {"run_id": number}
        more = {"graph_id": number, "steps": list(range(steps)), "devices": [CPU]} | more
        more.setdefault("recorded", [f for f in schema.FIGURES if f != "output_bytes"])
        made["runs"].append(run(number, f"{more.get('series', 'job')}/{number}", **more))
        walls = dict.fromkeys(more["steps"], wait)
        for node_id, (name, node) in enumerate(nodes.items()):
            made["nodes"].append(_node(made, number, node_id, name, node))
            calls = node.get("calls", 1)
            size = int(node.get("bytes", 0) * calls)
            for step in more["steps"] if "micros" in node else ():
                factor = calls * rng.gauss(1, noise) * (5 if step == 0 and steps > 1 else 1)
                host, gpu = node["micros"] * factor, node.get("gpu", 0) * factor
                walls[step] += host + gpu
                made["node_steps"].append(ids | {
                    "node_id": node_id, "step": step, "device": node.get("device", CPU), "run_count": calls,
                    "cpu_ps": int(host * 1e6), "accelerator_ps": int(gpu * 1e6),
                    "requested_bytes": size if "requested_bytes" in more["recorded"] else None,
                })  # fmt: skip
        made["steps"] += [
            ids | {"step": step, "duration_ps": int(wall * 1e6)} for step, wall in walls.items()
        ]
    made["accepted"] = [
        {
            "series": "job",
            "run": f"job/{n}",
            "since": datetime(2026, 1, 1) + timedelta(n - 1),
            "note": "meant",
        }
        | {"view": view, "name": name, "accepted_at": datetime(2027, 1, 1)}
        for view, name, n in accepted
    ]
    return made


def _node(made, graph_id, node_id, name, node):
    columns = {column.name for column in schema.NODES.columns}
    ids = {"graph_id": graph_id}
    for depth, (file, line) in enumerate(node.get("stack", ())):
        key = len(made["frames"])
        made["strings"].append(ids | {"string_id": key, "text": file})
        made["frames"].append(ids | {"frame_id": key, "file_id": key, "line": line})
        made["stacks"].append(ids | {"stack_id": node_id, "depth": depth, "frame_id": key})
    own = {"node_id": node_id, "name": name, "code_stack_id": node_id if "stack" in node else None}
    return ids | own | {key: value for key, value in node.items() if key in columns}


def judge(folder, nights, *, selection=None, baseline=(), settings=None, **more):
    """The comparison of the last night, or of the one selected."""
    with database(folder, **tables(nights, **more)) as db:
        (comparison,) = make_comparisons(
            db, selection or Selection(), baseline, Config(common=settings or {})
        )
    return comparison


def told(comparison):
    return [(f.kind, f.name, f.metric, f.cause, f.since) for f in comparison.findings]
