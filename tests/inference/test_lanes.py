import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from threading import Barrier

import numpy as np
import pytest

from edge_reid import Detector, Embedder
from edge_reid.core.model_info import ModelInfo
from edge_reid.inference.backends import threads
from edge_reid.media.drawn import varied_crops

LARGE = ModelInfo("space", (8, 8), 8, "int8")
SMALL = replace(LARGE, costs={"backbone": {"macs": 1000}})
each_runtime = pytest.mark.parametrize(
    "runtime",
    ["onnxruntime", pytest.param("openvino", marks=pytest.mark.skipif(not find_spec("openvino"), reason="needs it"))],
)


@each_runtime
@pytest.mark.parametrize("network", [Embedder, Detector])
def test_inputs_side_by_side_or_on_all_threads_get_the_outputs_that_they_get_alone(network, runtime, monkeypatch):
    shared = network(backend=runtime, threads=3).backend
    inputs = np.stack(varied_crops(shared.info.input_size, 6))
    (alone,) = network(backend=runtime, threads=1).backend.infer(inputs)
    all_inside, run = Barrier(3, timeout=60), shared._run

    def run_once_three_are_inside(*arguments):
        all_inside.wait()
        return run(*arguments)

    with monkeypatch.context() as patch, ThreadPoolExecutor(6) as pool:
        patch.setattr(shared, "_run", run_once_three_are_inside)
        side_by_side = [outputs[0][0] for outputs in pool.map(shared.infer, inputs[:, None])]
    assert np.allclose(side_by_side, alone, atol=1e-5)
    monkeypatch.setattr(threads, "_STREAK", 0)
    assert np.allclose(shared.infer(inputs)[0], alone, atol=1e-5)


def chosen(choice, calls):
    counts = []
    for _ in range(calls):
        counts.append(choice.start_run())
        choice.end_run()
    return counts


def test_a_small_model_gets_all_cores_only_while_its_caller_hurries(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: 10.0)
    choice = threads.ThreadChoice(SMALL, "cpu", 4)
    assert chosen(choice, 40) == [1] * 32 + [4] * 8
    monkeypatch.setattr(time, "perf_counter", lambda: 11.0)
    assert chosen(choice, 1) == [1]


def test_a_large_model_gets_all_cores_only_while_it_has_one_caller():
    choice = threads.ThreadChoice(LARGE, "cpu", 4)
    assert chosen(choice, 2) == [4, 4]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(chosen, choice, 1).result() == [1]
    assert chosen(choice, 34) == [1] * 32 + [4] * 2


def test_a_float_model_runs_one_at_a_time_on_all_cores():
    choice = threads.ThreadChoice(replace(SMALL, precision="fp32"), "cpu", 4)
    assert (choice.lanes, chosen(choice, 2)) == (1, [4, 4])
