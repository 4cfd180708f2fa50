"""What no tuning of ours could remove."""

import numpy as np
import pytest
import simplejpeg
from onnx import TensorProto, helper, numpy_helper

from benchmarks import workloads
from edge_reid import Detector, Embedder
from edge_reid.inference.backends.onnxruntime import open_session
from edge_reid.media.jpeg_rows import Scan


def test_the_network_at_the_peak_int8_rate(measure):
    rows, depth, columns, repeats = 192, 1024, 256, 100
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b"], ["c"])],
        "product",
        [helper.make_tensor_value_info("a", TensorProto.UINT8, [rows, depth])],
        [helper.make_tensor_value_info("c", TensorProto.INT32, [rows, columns])],
        [numpy_helper.from_array(np.ones((depth, columns), np.int8), "b")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    session, feed = (
        open_session(model.SerializeToString(), "product", threads=1),
        {"a": np.ones((rows, depth), np.uint8)},
    )
    macs = sum(part["macs"] for part in Embedder().info.costs.values())
    measure(
        "floors",
        "The built-in model's MACs, at one core's INT8 rate on a matrix product that fits its cache",
        "ms",
        lambda: sum(len(session.run(None, feed)) for _ in range(repeats)),
        rounds=9,
        items=repeats * rows * depth * columns / macs,
    )


def test_the_detector_alone(measure):
    detector = Detector(threads=1)
    frame = np.zeros((1, *detector.info.input_size, 3), np.uint8)
    measure("floors", "The detector's network, on one core", "ms", lambda: detector.backend.infer(frame), rounds=9)


@pytest.mark.parametrize("kind", ["real", "pasted"])
@pytest.mark.parametrize("rows", ["all rows", "the rows that a box needs"])
def test_entropy_decoding(measure, prepared, kind, rows):
    """An eighth of the scale, in which a block is one pixel, leaves next to nothing else to do."""
    frames = workloads.real_frames(prepared.data) if kind == "real" else prepared.pasted_frames()
    scans = [(Scan.of(path.read_bytes()), box) for path, box in frames]

    def decode(scan, box):
        if rows == "all rows":
            return simplejpeg.decode_jpeg(scan.data, min_height=1, min_width=1, strict=False)
        span = box.window(scan.height, scan.width)[0]
        return scan.decode(range(span.start, span.stop), 8)

    row = f"Entropy decoding of a {kind} frame, {rows}"
    measure("floors", row, "ms", lambda: [decode(*each) for each in scans], rounds=3, items=len(scans))


def test_starting_the_command(measure):
    measure("floors", "Starting the command, to its `--help`", "ms", lambda: workloads.run_command("--help"), rounds=5)
