"""Small models as ONNX Runtime's optimiser saves them, with its outputs for the originals.

Run with onnx and onnxruntime on x86-64: python -m tests.onnx.make_ort_files
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import helper, numpy_helper

from tests.support.case_file import Case, Tensors, write_cases

random = np.random.default_rng(0)
Level = onnxruntime.GraphOptimizationLevel
HEADER = '<ir_version: 10, opset_import: ["": 19, "ai.onnx.ml": 3], metadata_props: ["names": "cat, dog"]>'


def noise(*dims: int) -> np.ndarray:
    return random.uniform(-1, 1, dims).astype("float32")


def parsed(text: str, **weights: np.ndarray) -> onnx.ModelProto:
    model = onnx.parser.parse_model(HEADER + text)
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    return model


def saved(model: onnx.ModelProto, ending: str, level: Level) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = level
        options.optimized_model_filepath = f"{folder}/model.{ending}"
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        return Path(options.optimized_model_filepath).read_bytes()


def models() -> Iterator[tuple[str, onnx.ModelProto, Tensors]]:
    network = """network (float[n, 8, 6, 6] x) => (float[n, 3] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
        b = LeakyRelu<alpha = 0.2>(a)
        c = Conv(b, w2)
        d = Add(c, b)
        e = HardSigmoid(d)
        f = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(e)
        g = Flatten(f)
        h = Gemm<transB = 1>(g, w3, b3)
        y = Tanh(h)
    }"""
    weights = {"w1": noise(8, 8, 3, 3), "b1": noise(8), "w2": noise(8, 8, 1, 1), "w3": noise(3, 72) / 8, "b3": noise(3)}
    yield "a convolutional network", parsed(network, **weights), {"x": noise(2, 8, 6, 6)}

    flow = """flow (float[2, 3] x, int64 n) => (float[2, 3] y, float[?, 2] sums) {
        y, sums = Loop(n, "", x) <body = body (int64 i, bool c, float[2, 3] v) => (bool d, float[2, 3] u, float[2] s) {
            d = Identity(c)
            t = Mul(v, x)
            u = Add(t, sparse)
            last = Constant<value = int64[1] {1}>()
            s = ReduceSum<keepdims = 0>(u, last)
        }>
    }"""
    model = parsed(flow)
    parts = numpy_helper.from_array(noise(2), "sparse"), numpy_helper.from_array(np.array([1, 5]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    yield "a loop and sparse weights", model, {"x": noise(2, 3), "n": np.array(3)}

    labels = """labels (float[n, 2] x) => (string[n] label, seq(map(string, float)) chances, string[n] word) {
        label, scores = ai.onnx.ml.LinearClassifier<classlabels_strings = ["cat", "dog"], post_transform = "SOFTMAX",
            coefficients = [1.0, -0.5, -1.0, 0.25], intercepts = [0.1, 0.0]>(x)
        chances = ai.onnx.ml.ZipMap<classlabels_strings = ["cat", "dog"]>(scores)
        best = ArgMax<axis = 1, keepdims = 0>(x)
        word = Gather(words, best)
    }"""
    yield "strings and maps", parsed(labels, words=np.array(["left", "right"], object)), {"x": noise(4, 2)}


def cases() -> Iterator[Case]:
    for index, (name, model, feeds) in enumerate(models()):
        session = onnxruntime.InferenceSession(model.SerializeToString())
        outputs = {port.name: value for port, value in zip(session.get_outputs(), session.run(None, feeds))}
        for ending in "ort", "onnx":
            yield Case(f"{name} in .{ending}", saved(model, ending, Level.ORT_ENABLE_EXTENDED), [(feeds, outputs)])
            if index == 0:
                blocked = saved(model, ending, Level.ORT_ENABLE_ALL)
                yield Case(f"{name} for one CPU in .{ending}", blocked, [], refusal="laid out for one CPU")


if __name__ == "__main__":
    write_cases("onnx/ort_files.json.gz", list(cases()))
