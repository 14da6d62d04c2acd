"""A model of five nodes on two devices, small enough to check its reports by hand."""

from tests.support.profiles import node, profile
from tfprof_etl.protos import profile_pb2

MAIN = ("/src/train.py", 3, "main")
LAYER = ("/src/model.py", 9, "dense")
_OUTPUTS = {"x": [-1, 40], "dense/w": [40, 30], "dense/MatMul": [8, 30]}


def model(scale=1):
    """A serialized ProfileProto of the steps 0 and 1. `scale` multiplies the time of dense/MatMul."""
    data = profile(
        node("x", "Placeholder"),
        node(
            "dense/w", "VariableV2", micros=[2, 4], shape=[40, 30], types=["_trainable_variables"],
            stack=[MAIN, LAYER],
        ),
        node(
            "dense/MatMul", "MatMul", micros=[100 * scale] * 2, gpu_micros=[1400 * scale] * 2, bytes=960,
            inputs=["x", "dense/w"], float_ops=19_200, stack=[MAIN, LAYER],
        ),
        node(
            "out/MatMul", "MatMul", micros=[250, 250], calls=2, bytes=1000, inputs=["dense/MatMul", "step"],
            float_ops=100, stack=[MAIN],
        ),
        node("step", "VariableV2", shape=[1]),
    )  # fmt: skip
    message = profile_pb2.ProfileProto.FromString(data)
    for entry in message.nodes:
        if shape := _OUTPUTS.get(entry.value.name):
            output = profile_pb2.ShapeEntry(key=0, value={"int64_values": shape})
            entry.value.output_shapes.append(output.SerializeToString())
    return message.SerializeToString()


def table(text):
    """The lines of tfprof's text from the legend on."""
    return text[text.index("node name") :].splitlines()
