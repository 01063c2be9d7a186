"""Records ONNX Runtime, with its graph optimizations off, on small quantized models.

Run with onnx and onnxruntime: python -m tests.quantized.make_onnx_cases
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from tests.support.case_file import Case, Tensors, write_cases

random = np.random.default_rng(5)
BYTES = ["uint8", "int8"]


def noise(dtype: str, shape: list[int]) -> np.ndarray:
    if dtype == "float32":
        return random.normal(0.3, 1.5, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@dataclass
class Stored:
    """The names of a quantized tensor, its scale and its zero point."""

    value: str
    scale: str
    zero_point: str

    def __iter__(self) -> Iterator[str]:
        return iter([self.value, self.scale, self.zero_point])


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.feeds: Tensors = {}

    def input(self, array: np.ndarray) -> str:
        name = f"x{len(self.feeds)}"
        self.feeds[name] = array
        return name

    def constant(self, values: Any, dtype: str = "float32") -> str:
        self.constants.append(numpy_helper.from_array(np.array(values, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def many(self, op: str, inputs: list[str], count: int, **attributes: Any) -> list[str]:
        domain, _, name = op.rpartition(".")
        outputs = [f"v{len(self.nodes)}_{i}" for i in range(count)]
        self.nodes.append(helper.make_node(name, inputs, outputs, domain=domain and "com.microsoft", **attributes))
        return outputs

    def op(self, op: str, *inputs: str, **attributes: Any) -> str:
        """A name that starts with "ms." is of the domain com.microsoft."""
        return self.many(op, list(inputs), 1, **attributes)[0]

    def scaling(self, dtype: str, reach: float, offset: int = 5) -> tuple[str, str]:
        steps = 127 if dtype in BYTES else 32767
        zero_point = offset + (steps + 1 if dtype.startswith("u") else 0)
        return self.constant(reach / steps * random.uniform(0.9, 1.1)), self.constant(zero_point, dtype)

    def activation(self, dtype: str, shape: list[int], reach: float = 4, offset: int = -9) -> Stored:
        return Stored(self.input(noise(dtype, shape)), *self.scaling(dtype, reach, offset))

    def weights(self, dtype: str, shape: list[int], axis: int | None) -> Stored:
        """They keep to 7 bits, where the oracle's x86 kernels cannot saturate."""
        count = [] if axis is None else [shape[axis]]
        values = noise(dtype, shape) // 2 if dtype == "int8" else noise(dtype, shape)
        return Stored(
            self.constant(values, dtype),
            self.constant(random.uniform(0.002, 0.005, count)),
            self.constant(np.full(count, 0 if dtype == "int8" else 119), dtype),
        )

    def real(self, stored: Stored, axis: int = 1) -> str:
        return self.op("DequantizeLinear", *stored, axis=axis)

    def stored(self, real: str, dtype: str, reach: float, offset: int = 5) -> Stored:
        scaling = self.scaling(dtype, reach, offset)
        return Stored(self.op("QuantizeLinear", real, *scaling), *scaling)

    def model(self, output: str) -> Any:
        inputs = [
            helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for key, x in self.feeds.items()
        ]
        graph = helper.make_graph(
            self.nodes, "case", inputs, [helper.make_empty_tensor_value_info(output)], self.constants
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def case(self, name: str, output: str, runs_as: str, steps: int = 0) -> Case:
        model = self.model(output)
        settings = onnxruntime.SessionOptions()
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        settings.log_severity_level = 3
        result = onnxruntime.InferenceSession(model.SerializeToString(), settings).run(None, self.feeds)[0]
        assert len(np.unique(result)) > 1, f"{name} gives only one value"
        element = helper.np_dtype_to_tensor_dtype(result.dtype)
        model.graph.output[0].CopyFrom(helper.make_tensor_value_info(output, element, result.shape))
        return Case(name, model.SerializeToString(), [(self.feeds, {output: result})], steps, runs_as.split())


def linear_products() -> Iterator[Case]:
    for x_type, w_type in [("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")]:
        for axis in [None, 0]:
            note = f"{x_type} by {w_type}, {'per tensor' if axis is None else 'per channel'}"
            column_axis = None if axis is None else 1
            g = Graph()
            y = g.op(
                "QLinearConv",
                *g.activation(x_type, [2, 6, 7, 5]),
                *g.weights(w_type, [8, 3, 3, 2], axis),
                *g.scaling(x_type, 6),
                g.constant(noise("int16", [8]) // 4, "int32"),
                group=2,
                pads=[1, 0, 1, 1],
                strides=[2, 1],
            )
            yield g.case(f"QLinearConv {note}", y, "QuantizedConv")
            g = Graph()
            y = g.op(
                "QLinearMatMul",
                *g.activation(x_type, [2, 5, 21]),
                *g.weights(w_type, [21, 9], column_axis),
                *g.scaling(x_type, 6),
            )
            yield g.case(f"QLinearMatMul {note}", y, "QuantizedMatMul")
            g = Graph()
            y = g.op(
                "ms.QGemm",
                *g.activation(x_type, [5, 21]),
                *g.weights(w_type, [9, 21], axis),
                g.constant(noise("int16", [9]) // 4, "int32"),
                *(g.scaling(x_type, 4) if axis == 0 else []),
                transB=1,
                alpha=0.5,
            )
            yield g.case(f"QGemm {note}", y, "QuantizedMatMul")
    g = Graph()
    x, w = g.activation("uint8", [4, 21]), g.activation("uint8", [21, 9], 0.4)
    scale, zero_point = g.input(np.array(0.05, "float32")), g.input(np.array(77, "uint8"))
    y = g.op("QLinearMatMul", x.value, scale, zero_point, w.value, w.scale, zero_point, scale, x.zero_point)
    yield g.case("QLinearMatMul with parameters from the run", y, "")


def linear_functions() -> Iterator[Case]:
    image = [2, 5, 7, 6]
    pool = {"kernel_shape": [3, 2], "pads": [1, 1, 1, 0], "strides": [2, 1]}
    unary = [
        ("QLinearSigmoid", 0.6, {}, "Lookup"),
        ("QLinearLeakyRelu", 3, {"alpha": 0.2}, "Lookup"),
        ("QLinearGlobalAveragePool", 1, {"channels_last": 0}, "QuantizedMean"),
        ("QLinearGlobalAveragePool", 1, {"channels_last": 1}, "QuantizedMean"),
        ("QLinearAveragePool", 3, pool, "QuantizedAveragePool"),
        ("QLinearAveragePool", 3, {**pool, "count_include_pad": 1, "channels_last": 1}, "QuantizedAveragePool"),
    ]
    for dtype in BYTES:
        for op, reach, attributes, runs_as in unary:
            g = Graph()
            y = g.op(f"ms.{op}", *g.activation(dtype, image), *g.scaling(dtype, reach), **attributes)
            yield g.case(f"{op} {dtype} {attributes}", y, runs_as)
        for opset in [11, 13]:
            g = Graph()
            zero_point = g.constant(np.iinfo(dtype).min, dtype)
            y = g.op(
                "ms.QLinearSoftmax", *g.activation(dtype, image), g.constant(1 / 256), zero_point, axis=2, opset=opset
            )
            yield g.case(f"QLinearSoftmax {dtype} as in opset {opset}", y, "QuantizedSoftmax")
        for op in ["Add", "Mul"]:
            g = Graph()
            y = g.op(
                f"ms.QLinear{op}",
                *g.activation(dtype, image),
                *g.activation(dtype, [5, 1, 1], 2, 20),
                *g.scaling(dtype, 6),
            )
            yield g.case(f"QLinear{op} {dtype}", y, f"Quantized{op}")
        g = Graph()
        first = g.activation(dtype, [3, 20])
        y = g.op(
            "ms.QLinearConcat", first.scale, first.zero_point, *first, *g.activation(dtype, [3, 30], 3, 30), axis=1
        )
        yield g.case(f"QLinearConcat {dtype}", y, "Requantize Concat")
        g = Graph()
        y = g.op(
            "ms.QLinearWhere",
            g.input(noise("int8", [4, 20]) > 0),
            *g.activation(dtype, [4, 20]),
            *g.activation(dtype, [20], 2),
            *g.scaling(dtype, 4),
        )
        yield g.case(f"QLinearWhere {dtype}", y, "Requantize")


def dynamic() -> Iterator[Case]:
    for dtype in BYTES:
        for axis in [None, 1]:
            note = f"{dtype}, {'per tensor' if axis is None else 'per column'}"
            g = Graph()
            x, scale, zero_point = g.many("DynamicQuantizeLinear", [g.input(noise("float32", [2, 5, 21]))], 3)
            w = g.weights(dtype, [21, 9], axis)
            sums = g.op("Cast", g.op("MatMulInteger", x, w.value, zero_point, w.zero_point), to=1)
            y = g.op("Add", g.constant(noise("float32", [9])), g.op("Mul", sums, g.op("Mul", scale, w.scale)))
            yield g.case(f"MatMulInteger with its scales and bias, {note}", g.op("Relu", y), "QuantizedMatMul")
            g = Graph()
            y = g.op(
                "ms.DynamicQuantizeMatMul",
                g.input(noise("float32", [5, 21])),
                *g.weights(dtype, [21, 9], axis),
                g.constant(noise("float32", [9])),
            )
            yield g.case(f"DynamicQuantizeMatMul {note}", y, "QuantizedMatMul")
            g = Graph()
            a, w = g.activation("uint8", [5, 21]), g.weights(dtype, [21, 9], axis)
            y = g.op("ms.MatMulIntegerToFloat", a.value, w.value, a.scale, w.scale, a.zero_point, w.zero_point)
            yield g.case(f"MatMulIntegerToFloat {note}", y, "QuantizedMatMul")
        g = Graph()
        x, scale, zero_point = g.many("DynamicQuantizeLinear", [g.input(noise("float32", [2, 4, 9]))], 3)
        w = g.weights(dtype, [6, 4, 3], None)
        sums = g.op("Cast", g.op("ConvInteger", x, w.value, zero_point, w.zero_point, pads=[1, 1]), to=1)
        y = g.op("Add", g.op("Mul", sums, g.op("Mul", scale, w.scale)), g.constant(noise("float32", [1, 6, 1])))
        yield g.case(f"ConvInteger with its scales and bias, {dtype}", y, "QuantizedConv")
    for as_reals in [False, True]:
        g = Graph()
        a, _, a_zero = g.many("DynamicQuantizeLinear", [g.input(noise("float32", [2, 5, 21]))], 3)
        b, _, b_zero = g.many("DynamicQuantizeLinear", [g.input(noise("float32", [2, 21, 4]))], 3)
        y = g.op("MatMulInteger", a, b, a_zero, b_zero)
        yield g.case(
            f"MatMulInteger of two activations{', cast' * as_reals}", g.op("Cast", y, to=1) if as_reals else y, ""
        )
    for dtype in BYTES:
        for direction, count in [("forward", 1), ("bidirectional", 2)]:
            g = Graph()
            per_column = direction == "bidirectional"
            matrices = [g.constant(noise(dtype, [count, rows, 24]) // 2, dtype) for rows in [7, 6]]
            shape = [count, 24] if per_column else [count]
            scalings = [
                name
                for _ in matrices
                for name in (
                    g.constant(random.uniform(0.002, 0.005, shape)),
                    g.constant(np.full(shape, 60 * (dtype == "uint8")), dtype),
                )
            ]
            inputs = [g.input(noise("float32", [4, 2, 7])), *matrices, g.constant(noise("float32", [count, 48]) / 4)]
            y = g.op("ms.DynamicQuantizeLSTM", *inputs, "", "", "", "", *scalings, hidden_size=6, direction=direction)
            # The oracle also quantizes the input and each hidden state; Lanewise keeps them in floats.
            yield g.case(f"DynamicQuantizeLSTM {dtype} {direction}", y, "", steps=2)


def transformer_layers() -> Iterator[Case]:
    for axis in [None, 1]:
        g = Graph()
        x, scale, zero_point = g.many("DynamicQuantizeLinear", [g.input(noise("float32", [2, 5, 8]))], 3)
        w = g.weights("int8", [8, 24], axis)
        y = g.op(
            "ms.QAttention",
            x,
            w.value,
            g.constant(noise("float32", [24]) / 4),
            scale,
            w.scale,
            g.input(np.array([5, 3], "int32")),
            zero_point,
            w.zero_point,
            num_heads=2,
        )
        yield g.case(f"QAttention, axis {axis}", y, "QuantizedMatMul")
    g = Graph()
    indices = [g.input(random.integers(0, count, [2, 5], "int32")) for count in [20, 2]]
    values, scales, zero_points = zip(
        *[g.weights("uint8", shape, None) for shape in [[20, 8], [6, 8], [2, 8], [8], [8]]]
    )
    y = g.many("ms.QEmbedLayerNormalization", [*indices, *values, "", *scales, *zero_points], 2)[0]
    yield g.case("QEmbedLayerNormalization", y, "")


def groups() -> Iterator[Case]:
    """Float operators between DequantizeLinear and QuantizeLinear. Integer sums may round a near tie the other way."""
    image = [2, 4, 7, 6]
    for dtype, w_type in [("uint8", "int8"), ("int8", "int8"), ("int8", "uint8"), ("uint16", "int8")]:
        in_bytes = dtype in BYTES
        for op, shape, axis in [("Conv", [5, 4, 3, 3], 0), ("ConvTranspose", [4, 5, 3, 3], 1)]:
            g = Graph()
            y = g.op(
                op,
                g.real(g.activation(dtype, image)),
                g.real(g.weights(w_type, shape, axis), axis),
                g.constant(noise("float32", [5])),
                pads=[1, 1, 0, 1],
                strides=[2, 1],
            )
            y = g.stored(g.op("Clip", y, g.constant(0), g.constant(6)), dtype, 8)
            yield g.case(f"{op} and Clip, {dtype} by {w_type}", y.value, f"Quantized{op}" * in_bytes, steps=1)
        g = Graph()
        y = g.op(
            "Gemm",
            g.real(g.activation(dtype, [5, 21])),
            g.real(g.weights(w_type, [9, 21], 0), 0),
            g.op("DequantizeLinear", g.constant(noise("int16", [9]), "int32"), g.constant(1e-4)),
            transB=1,
        )
        yield g.case(f"Gemm with a float result, {dtype} by {w_type}", y, "QuantizedMatMul" * in_bytes)
    for dtype in [*BYTES, "int16"]:
        for op, attributes, reach, runs_as in [
            ("AveragePool", {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "ceil_mode": 1}, 3, "QuantizedAveragePool"),
            ("MaxPool", {"kernel_shape": [2, 3], "pads": [1, 1, 0, 1]}, 3, "Requantize"),
            ("GlobalAveragePool", {}, 1, "QuantizedMean"),
            ("Softmax", {"axis": 1}, 1, "QuantizedSoftmax"),
            ("HardSwish", {}, 4, "Lookup" * (dtype in BYTES)),
        ]:
            g = Graph()
            y = g.stored(g.op(op, g.real(g.activation(dtype, image)), **attributes), dtype, reach)
            yield g.case(f"{op} {dtype}", y.value, runs_as, steps=1)
        g = Graph()
        y = g.op("Sub", g.real(g.activation(dtype, image)), g.real(g.weights("int8", [4, 1, 1], None)))
        yield g.case(f"Sub and Relu {dtype}", g.stored(g.op("Relu", y), dtype, 4).value, "QuantizedSub", steps=1)
    g = Graph()
    x = g.real(g.activation("uint8", image))
    y = g.op("Mul", x, g.real(g.stored(g.op("Sigmoid", x), "uint8", 0.5, -128)))
    yield g.case("SiLU in two groups", g.stored(y, "uint8", 3).value, "Lookup", steps=1)
    g = Graph()
    y = g.op("MatMul", g.real(g.activation("uint8", [2, 5, 21])), g.real(g.activation("int8", [2, 21, 4], 0.5)))
    yield g.case("MatMul of two activations", g.stored(y, "uint8", 8).value, "QuantizedMatMul", steps=1)
    g = Graph()
    w = g.weights("int8", [3, 4, 1, 1], 0)
    w.scale = g.constant([0.004, 0, 0.003])
    y = g.op("Conv", g.real(g.activation("uint8", image)), g.real(w, 0), g.constant([0.5, 1.25, -1]))
    yield g.case("Conv with a dead channel", g.stored(y, "uint8", 3).value, "QuantizedConv", steps=1)
    for axis in [None, 0, 1]:
        g = Graph()
        y = g.op("Gather", g.real(g.weights("uint8", [30, 8], axis), axis or 0), g.input(np.array([[3, -1], [0, 17]])))
        yield g.case(f"Gather from a table, axis {axis}", y, "")


def faults() -> Iterator[Case]:
    for name, scales, zero_points, axis, refusal in [
        ("too few scales", [1, 1], np.zeros(2, "int8"), 0, "2 scales, but axis 0"),
        ("an axis out of range", [1, 1, 1], np.zeros(3, "int8"), 4, "axis is 4"),
        ("a negative scale", [1, -0.5, 1], np.zeros(3, "int8"), 0, "scale 1 is -0.5"),
        ("a scale that is no number", np.nan, np.zeros([], "int8"), 0, "scale 0 is"),
        ("too few zero points", [1, 1, 1], np.zeros(2, "int8"), 0, "3 scales, but 2 zero points"),
        ("a zero point of another type", 1, np.full([], 200, "uint8"), 0, "is uint8, but must be int8"),
    ]:
        for op in ["DequantizeLinear", "QLinearConv"] if axis == 0 else ["DequantizeLinear"]:
            g = Graph()
            w = Stored(
                g.constant(noise("int8", [3, 2, 1, 1]), "int8"),
                g.constant(scales),
                g.constant(zero_points, zero_points.dtype.name),
            )
            x = g.activation("uint8", [1, 2, 4, 4])
            y = (
                g.op(op, *x, *w, *g.scaling("uint8", 4))
                if op == "QLinearConv"
                else g.op("Conv", g.real(x), g.real(w, axis))
            )
            yield Case(f"{op} with {name}", g.model(y).SerializeToString(), [], refusal=f'"{w.value}".* {refusal}')


if __name__ == "__main__":
    families = [linear_products, linear_functions, dynamic, transformer_layers, groups, faults]
    write_cases("quantized/onnx_cases.json.gz", [made for family in families for made in family()])
