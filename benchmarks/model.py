"""Generates ProfileProto files as large as a ResNet-50's: 7,700 nodes, a third of which run, for 10 steps."""

from __future__ import annotations

import random
from collections.abc import MutableSequence
from pathlib import Path

from tfprof_etl.protos import written_profile_pb2 as written

DEVICE = "/job:localhost/replica:0/task:0/device:cpu:0"
START_MICROS = 1_767_225_600_000_000
STEPS, STAGES, BLOCKS, SERIES = 10, 4, 16, 4
FORWARD = {"Conv2D": 900, "FusedBatchNormV3": 200, "Relu": 40, "AddV2": 30, "Identity": 1}  # microseconds
GRADIENT = {"Conv2DBackpropInput": 900, "Conv2DBackpropFilter": 1100, "ReluGrad": 50, "Mul": 20}
NEVER_RUN = ("VariableV2", "Assign", "Const", "Fill", "Identity", "TruncatedNormal", "Mul", "Add", "NoOp")
UNITS = 4

Call = tuple[int, written.Step, MutableSequence[int], written.Step.Memory]  # usual length, and where to write


class Model:
    def __init__(self) -> None:
        self.message = written.Profile(has_trace=True, steps=range(STEPS))
        self.strings = {"": 0}
        self.random = random.Random(0)
        self.running: list[tuple[written.Node, int]] = []
        last = 0
        for stage in range(STAGES):
            for block in range(BLOCKS):
                for unit in range(UNITS):
                    last = self.unit(
                        f"resnet/stage{stage}/block{block}/unit{unit}", stage * UNITS + unit, last
                    )
        for text, number in self.strings.items():
            self.message.id_to_string.add(key=number, value=text)
        self.steps = [[self.call(node, step, us) for node, us in self.running] for step in range(STEPS)]

    def unit(self, scope: str, line: int, last: int) -> int:
        """Adds one convolution with its variables, gradients and update. Returns its last node."""
        variables = [
            self.node(f"{scope}/{name}/Initializer/{op}", op, [], line, 0)
            for name in ("kernel", "gamma")
            for op in NEVER_RUN
        ]
        for op, micros in FORWARD.items():
            last = self.node(f"{scope}/{op}", op, [last, variables[0]], line, micros)
        below = last
        for op, micros in GRADIENT.items():
            below = self.node(f"gradients/{scope}/Conv2D_grad/{op}", op, [below, last], line, micros)
        self.node(f"Momentum/update_{scope}/ApplyMomentum", "ApplyMomentum", [below], line, 60)
        for name in ("save/Assign", "init/group"):
            self.node(f"{name}_{len(self.message.nodes)}", "NoOp", variables, line, 0)
        return last

    def node(self, name: str, op: str, inputs: list[int], line: int, micros: int) -> int:
        number = len(self.message.nodes)
        node = self.message.nodes.add(key=number).value
        node.name, node.op, node.id = name, op, number
        node.op_types.append(op)
        node.output_shapes.add().value.numbers.extend([32, 14, 14, 64])
        node.shape.extend([3, 3, 64, 64] if op == "VariableV2" else [])
        node.float_ops = micros * 100_000
        for key in ("T", "_class", "data_format"):
            node.attrs.add(key=key).value.text = "NHWC" if key == "data_format" else f"loc:@{op}"
        for slot, source in enumerate(source for source in inputs if source < number):
            node.inputs.add(key=slot, value=source)
            node.src_output_index.add(key=source)
        frames = [("train.py", 80, "main"), ("resnet.py", 100 + line, "unit")]
        frames += [(f"layers/{op.lower()}_{depth}.py", 40 * depth, f"call_{depth}") for depth in range(22)]
        for file, lineno, function in frames:
            file_id, function_id = (self.strings.setdefault(t, len(self.strings)) for t in (file, function))
            node.trace.frames.add(
                file_id=file_id, lineno=lineno, function_id=function_id, line_id=function_id
            )
        if micros:
            node.canonical_device = node.host_device = DEVICE
            node.op_types.append(DEVICE)
            self.running.append((node, round(micros * self.random.lognormvariate(0, 0.5)) + 1))
        return number

    @staticmethod
    def call(node: written.Node, step: int, micros: int) -> Call:
        record, size = node.execs.add(key=step).value, micros * 4096
        record.run_count = 1
        record.devices.append(DEVICE)
        times = record.cpu_execs.add(key=DEVICE).value.times.add(numbers=[0, 0]).numbers
        sizes = dict.fromkeys(["requested_bytes", "peak_bytes", "residual_bytes", "output_bytes"], size)
        return micros, record, times, record.memory_execs.add(**sizes)

    def night(self, number: int) -> bytes:
        """The profile with times drawn anew."""
        for step, calls in enumerate(self.steps):
            now = START_MICROS + (number * 86_400 + step * 10) * 1_000_000
            for micros, record, times, memory in calls:
                length = round(micros * self.random.uniform(0.8, 1.25))
                record.all_start_micros, record.latest_end_micros = now, now + length
                times[0], times[1] = now, length
                memory.memory_micros = now = now + length + 3
        return self.message.SerializeToString()


def write_runs(folder: Path, count: int) -> int:
    """Writes `count` runs in four series, and returns their size in bytes."""
    model, size = Model(), 0
    for number in range(count):
        night, series = divmod(number, SERIES)
        run = folder / f"job{series}" / f"night{night}"
        run.mkdir(parents=True)
        size += (run / f"profile_{STEPS}").write_bytes(model.night(night))
    return size


def write_chain(folder: Path, depth: int) -> None:
    """One run whose graph is a single chain."""
    message = written.Profile(steps=[0])
    for number in range(depth):
        node = message.nodes.add(key=number).value
        node.name, node.op, node.id, node.canonical_device = f"cell{number}/Add", "Add", number, DEVICE
        if number:
            node.inputs.add(value=number - 1)
        record = node.execs.add().value
        record.run_count = 1
        record.cpu_execs.add(key=DEVICE).value.times.add(numbers=[START_MICROS + number, 1])
    folder.mkdir(parents=True)
    (folder / "profile_0").write_bytes(message.SerializeToString())
