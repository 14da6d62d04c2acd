"""Builds small ProfileProto files."""

from tfprof_etl.protos import profile_pb2

CPU = "/job:localhost/replica:0/task:0/device:cpu:0"
GPU = "/job:localhost/replica:0/task:0/device:gpu:0"
START = 1_767_225_600_000_000  # 2026-01-01, in microseconds


def node(name, op="Op", *, micros=(), gpu_micros=(), bytes=0, calls=1, **more):
    """`micros` and `gpu_micros` give one call's length in each step from 0 on; None skips a step.

    More: inputs (names), shape, float_ops, types, device, and stack (a list of (file, line, function)).
    """
    return dict(name=name, op=op, micros=micros, gpu_micros=gpu_micros, bytes=bytes, calls=calls, **more)


def profile(*nodes, start=START, first_step=0):
    """A serialized ProfileProto in which the nodes run one after another, a step a second."""
    message = profile_pb2.ProfileProto()
    ids = {spec["name"]: number for number, spec in enumerate(nodes)}
    strings, clocks = {"": 0}, {}
    for number, spec in enumerate(nodes):
        device = spec.get("device", GPU if spec["gpu_micros"] else CPU if spec["micros"] else "")
        made = message.nodes.add(key=number).value
        made.name, made.op, made.canonical_device = spec["name"], spec["op"], device
        made.op_types.extend(filter(None, [spec["op"], device, *spec.get("types", ())]))
        made.shape.extend(spec.get("shape", ()))
        made.float_ops = spec.get("float_ops", 0)
        for slot, name in enumerate(spec.get("inputs", ())):
            made.inputs.add(key=slot, value=ids.get(name, 10**6))
        code = profile_pb2.CodeDef()
        for file, line, function in spec.get("stack", ()):
            file_id, function_id = (strings.setdefault(text, len(strings)) for text in (file, function))
            code.traces.add(file_id=file_id, lineno=line, function_id=function_id)
        made.trace = code.SerializeToString()
        for step, length in enumerate(spec["micros"]):
            if length is None:
                continue
            record = made.execs.add(key=first_step + step).value
            record.run_count = spec["calls"]
            first = profile_pb2.FlatProfile.Step(all_start_micros=clocks.get(step, start + step * 1_000_000))
            record.MergeFromString(first.SerializeToString())
            host = record.cpu_execs.add(key=device).value
            stream = (
                record.accelerator_execs.add(key="/gpu:0/stream:all").value if spec["gpu_micros"] else None
            )
            for _ in range(spec["calls"]):
                now = clocks.get(step, start + step * 1_000_000)
                host.times.add(int64_values=[now, length])
                clocks[step] = now + length
                if stream is not None:
                    stream.times.add(int64_values=[now + length, spec["gpu_micros"][step]])
                    clocks[step] += spec["gpu_micros"][step]
                sizes = dict.fromkeys(
                    ["requested_bytes", "peak_bytes", "residual_bytes", "output_bytes"], spec["bytes"]
                )
                record.memory_execs.add(memory_micros=now + length, **sizes)
    message.steps.extend(first_step + step for step in sorted(clocks))
    for text, number in strings.items():
        message.id_to_string.add(key=number, value=text.encode())
    return message.SerializeToString()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path
