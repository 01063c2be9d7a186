"""Records TensorFlow Lite's reference kernels on one-operator quantized models.

Run with tensorflow-cpu 2.19.1: python -m tests.quantized.make_tflite_cases
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from tests.support.case_file import Case, write_cases

random = np.random.default_rng(3)
BYTES = ["int8", "uint8"]
ACTIVATIONS = [*BYTES, "int16"]
SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU, RELU6 = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.RELU6


@dataclass
class Operand:
    dtype: str
    shape: list[int]
    scale: Any = None
    zero_point: int = 0
    axis: int = 0
    constant: np.ndarray | None = None
    #: What to feed it, instead of random values.
    feed: np.ndarray | None = None
    variable: bool = False


def noise(dtype: str, shape: list[int]) -> np.ndarray:
    if dtype == "float32":
        return random.normal(0.3, 1.5, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def activation(dtype: str, shape: list[int], reach: float = 4.0, offset: int = -9) -> Operand:
    """A quantized tensor that covers about -reach to reach."""
    if dtype == "int16":
        return Operand(dtype, shape, reach / 32767 * random.uniform(0.9, 1.1))
    return Operand(dtype, shape, reach / 127 * random.uniform(0.9, 1.1), offset + (128 if dtype == "uint8" else 0))


def like(operand: Operand, shape: list[int]) -> Operand:
    return Operand(operand.dtype, shape, operand.scale, operand.zero_point)


def fixed(operand: Operand) -> Operand:
    operand.constant = noise(operand.dtype, operand.shape)
    return operand


def ints(values: Any) -> Operand:
    array = np.array(values, "int32")
    return Operand("int32", list(array.shape), constant=array)


def weights(dtype: str, shape: list[int], axis: int | None) -> Operand:
    if dtype == "uint8":
        return fixed(Operand("uint8", shape, 0.0023, 121))
    scale = random.uniform(0.001, 0.003, 1 if axis is None else shape[axis])
    return Operand("int8", shape, scale, 0, axis or 0, np.maximum(noise("int8", shape), -127))


def bias(dtype: str, x: Operand, w: Operand, channels: int) -> Operand:
    if x.dtype == "float32":
        return fixed(Operand("float32", [channels]))
    scale = np.float32(x.scale) * np.float32(w.scale)
    return Operand(dtype, [channels], scale, constant=(noise("float32", [channels]) / scale).astype(dtype))


def add_tensor(model: Any, operand: Operand | None) -> int:
    if operand is None:
        return -1
    tensors = model.subgraphs[0].tensors
    tensor = schema.TensorT()
    tensor.name, tensor.shape, tensor.isVariable = f"t{len(tensors)}", operand.shape, operand.variable
    tensor.type = getattr(schema.TensorType, operand.dtype.upper())
    if operand.scale is not None:
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale = np.atleast_1d(operand.scale).tolist()
        tensor.quantization.zeroPoint = [operand.zero_point] * np.size(operand.scale)
        tensor.quantization.quantizedDimension = operand.axis
    if operand.constant is not None:
        tensor.buffer = len(model.buffers)
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.frombuffer(operand.constant.tobytes(), "uint8")
    tensors.append(tensor)
    return len(tensors) - 1


def options(kind: str, **fields: Any) -> Any:
    table = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


def build(op: str, inputs: list[Operand | None], output: Operand, table: Any, inner: list[Operand]) -> bytes:
    model, graph, code, node = schema.ModelT(), schema.SubGraphT(), schema.OperatorCodeT(), schema.OperatorT()
    code.builtinCode = getattr(schema.BuiltinOperator, op)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    model.version, model.subgraphs, model.operatorCodes, model.buffers = 3, [graph], [code], [schema.BufferT()]
    graph.tensors, graph.operators = [], [node]
    node.inputs = [add_tensor(model, operand) for operand in inputs]
    graph.outputs = node.outputs = [add_tensor(model, output)]
    node.intermediates = [add_tensor(model, operand) for operand in inner]
    graph.inputs = [i for i, x in zip(node.inputs, inputs) if x and x.constant is None and not x.variable]
    if table:
        node.builtinOptions = table
        node.builtinOptionsType = getattr(schema.BuiltinOptions, type(table).__name__[:-1])
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def case(
    op: str,
    note: str,
    inputs: list[Operand | None],
    output: Operand,
    table: Any = None,
    *,
    runs_as: str = "",
    inner: list[Operand] | None = None,
    runs: int = 1,
) -> Case:
    model = build(op, inputs, output, table, inner or [])
    # The reference set has no ELU, and its SUM of int8 wraps around without rescaling.
    has_reference = op != "ELU" and (op, output.dtype) != ("SUM", "int8")
    resolvers = tf.lite.experimental.OpResolverType
    kernels = resolvers.BUILTIN_REF if has_reference else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    fed = [x for x in inputs if x and x.constant is None and not x.variable]
    recorded = []
    for _ in range(runs):
        feeds = {}
        for detail, operand in zip(interpreter.get_input_details(), fed):
            feeds[detail["name"]] = noise(operand.dtype, operand.shape) if operand.feed is None else operand.feed
            interpreter.set_tensor(detail["index"], feeds[detail["name"]])
        interpreter.invoke()
        detail = interpreter.get_output_details()[0]
        result = interpreter.get_tensor(detail["index"])
        assert len(np.unique(result)) > 1, f"{op} {note} gives only one value"
        recorded.append((feeds, {detail["name"]: result}))
    return Case(f"{op} {note}", model, recorded, 0 if has_reference else 1, runs_as.split())


def conversions() -> Iterator[Case]:
    for dtype in ACTIVATIONS:
        ties = Operand("float32", [300], feed=(np.arange(300, dtype="float32") - 150) * 0.125)
        yield case("QUANTIZE", f"{dtype} ties", [ties], Operand(dtype, [300], 0.25, 0 if dtype == "int16" else 7))
        yield case("DEQUANTIZE", dtype, [activation(dtype, [64])], Operand("float32", [64]))
        for to in BYTES if dtype != "int16" else ["int8", "int16", "int32"]:
            output = Operand(to, [256], 1e-6) if to == "int32" else activation(to, [256], 3, 20)
            yield case("QUANTIZE", f"{dtype} to {to}", [activation(dtype, [256])], output)
    for axis in range(3):
        stored = Operand("int8", [2, 3, 4], random.uniform(0.01, 0.05, 2 + axis), 3, axis)
        yield case("QUANTIZE", f"along axis {axis}", [Operand("float32", [2, 3, 4])], stored)
        yield case("DEQUANTIZE", f"along axis {axis}", [stored], Operand("float32", [2, 3, 4]))


def unary(op: str, dtype: str, reach: float, output: Operand, table: Any = None, positive: bool = False) -> Case:
    """Over every byte, or a sample of int16."""
    x = activation(dtype, output.shape, reach)
    x.feed = noise(dtype, x.shape) if dtype == "int16" else np.arange(256).astype(dtype)
    if positive:
        x.feed = np.maximum(x.feed, x.zero_point + 1)
    return case(op, f"{dtype} within {reach}", [x], output, table)


def functions() -> Iterator[Case]:
    for dtype in ACTIVATIONS:
        for op in ["RELU", "RELU6"] + (["RELU_N1_TO_1", "RELU_0_TO_1"] if dtype in BYTES else []):
            yield unary(op, dtype, 8, activation(dtype, [256], 7, -40))
        yield unary("LEAKY_RELU", dtype, 4, activation(dtype, [256], 3), options("LeakyRelu", alpha=0.15))
        unit = {"int8": (1 / 256, -128), "uint8": (1 / 256, 0), "int16": (1 / 32768, 0)}[dtype]
        signed = {"int8": (1 / 128, 0), "uint8": (1 / 128, 128), "int16": (1 / 32768, 0)}[dtype]
        for reach in [2, 14]:
            yield unary("LOGISTIC", dtype, reach, Operand(dtype, [256], *unit))
            yield unary("TANH", dtype, reach, Operand(dtype, [256], *signed))
        for reach, length, beta in [(0.5, 7, 1.0), (9, 10, 1.0), (40, 50, 0.6), (6, 400, 1.0)]:
            yield case(
                "SOFTMAX",
                f"{dtype} of {length}",
                [activation(dtype, [3, length], reach)],
                Operand(dtype, [3, length], *unit),
                options("Softmax", beta=beta),
                runs_as="QuantizedSoftmax",
            )
    for dtype in BYTES:
        for reach in [0.7, 4, 30, 300]:
            yield unary("HARD_SWISH", dtype, reach, activation(dtype, [256], reach * 0.6, -100))
        for approximate in [False, True]:
            gelu = unary("GELU", dtype, 4, activation(dtype, [256], 2, -110), options("Gelu", approximate=approximate))
            gelu.name += ", tanh form" * approximate
            yield gelu
        middle = 128 if dtype == "uint8" else 0
        yield case(
            "L2_NORMALIZATION",
            dtype,
            [activation(dtype, [9, 21])],
            Operand(dtype, [9, 21], 1 / 128, middle),
            options("L2Norm"),
            runs_as="QuantizedL2Norm",
        )
        for reach in [3, 20]:
            yield case(
                "LOG_SOFTMAX",
                f"{dtype} within {reach}",
                [activation(dtype, [9, 21], reach)],
                Operand(dtype, [9, 21], 1 / 16, 127 + middle),
                options("LogSoftmax"),
            )
    yield unary("ELU", "int8", 4, activation("int8", [256], 3, -60))
    for dtype in ["int8", "int16"]:
        yield unary("ABS", dtype, 4, activation(dtype, [256], 3, -120))
        yield unary("EXP", dtype, 2, activation(dtype, [256], 5, -128))
        yield unary("LOG", dtype, 9, activation(dtype, [256], 3), positive=True)
        yield unary("RSQRT", dtype, 4, activation(dtype, [256], 2, -128), positive=True)


def arithmetic() -> Iterator[Case]:
    for dtype in ACTIVATIONS:
        for op, reach in [("ADD", 6), ("SUB", 6), ("MUL", 9)]:
            for note, other, fused in [("alike", [2, 5, 7, 6], 0), ("broadcast", [7, 1], RELU6)]:
                table = options(op.title(), fusedActivationFunction=fused)
                yield case(
                    op,
                    f"{dtype} {note}",
                    [activation(dtype, [2, 5, 7, 6]), activation(dtype, other, 2.7, 30)],
                    activation(dtype, [2, 5, 7, 6], reach, 11),
                    table,
                    runs_as=f"Quantized{op.title()}",
                )
        x = activation(dtype, [5, 9])
        for op in ["MAXIMUM", "MINIMUM"]:
            yield case(op, dtype, [x, like(x, [9])], like(x, [5, 9]))
    for dtype in BYTES:
        yield case(
            "PRELU",
            dtype,
            [activation(dtype, [1, 6, 6, 8]), fixed(activation(dtype, [1, 1, 8], 0.8))],
            activation(dtype, [1, 6, 6, 8], 3.3),
            runs_as="QuantizedPRelu",
        )
        for op in ["LESS", "GREATER_EQUAL", "NOT_EQUAL"]:
            yield case(
                op,
                dtype,
                [activation(dtype, [20, 1], 0.05), activation(dtype, [1, 20], 0.04, 5)],
                Operand("bool", [20, 20]),
            )
    yield case(
        "SQUARED_DIFFERENCE",
        "int8",
        [activation("int8", [9, 40]), activation("int8", [9, 1], 1)],
        activation("int8", [9, 40], 10, -128),
        runs_as="QuantizedSquaredDifference",
    )
    # The oracle's shift overflows on a dividend within a few steps of zero, and gives nonsense.
    dividend, divisor = activation("uint8", [9, 40]), activation("uint8", [9, 40], 4, -128)
    dividend.feed = noise("uint8", [9, 40])
    dividend.feed[np.abs(dividend.feed.astype(int) - dividend.zero_point) < 4] = 0
    divisor.feed = np.maximum(noise("uint8", [9, 40]), 20)
    yield case("DIV", "uint8", [dividend, divisor], activation("uint8", [9, 40], 3), options("Div"))


def neighbours() -> Iterator[Case]:
    for dtype in ACTIVATIONS:
        x = activation(dtype, [2, 7, 6, 5], 9)
        for op in ["AVERAGE_POOL_2D", "MAX_POOL_2D"]:
            for note, padding, fused in [("same", SAME, 0), ("valid, clamped", VALID, RELU6)]:
                table = options(
                    "Pool2D",
                    padding=padding,
                    strideH=2,
                    strideW=1,
                    filterHeight=3,
                    filterWidth=2,
                    fusedActivationFunction=fused,
                )
                yield case(op, f"{dtype} {note}", [x], like(x, [1]), table)
        for op, reach in [("MEAN", 3), ("SUM", 70)] if dtype in BYTES else [("MEAN", 3)]:
            for axes, keep in [([1, 2], True), ([1, 2], False), ([-1], True), ([0, 2, 2], False)]:
                table = options("Reducer", keepDims=keep)
                yield case(
                    op,
                    f"{dtype} {axes} {keep}",
                    [x, ints(axes)],
                    activation(dtype, [1], reach, 4),
                    table,
                    runs_as=f"Quantized{op.title()}",
                )
            yield case(op, f"{dtype} in one quantization", [x, ints([1])], like(x, [1]), options("Reducer"))
        yield case("REDUCE_MAX", dtype, [x, ints([2])], like(x, [1]), options("Reducer"))
        small = like(x, [1, 5, 6, 3])
        for note, fields in [("plain", {}), ("corners", {"alignCorners": True}), ("half", {"halfPixelCenters": True})]:
            for size in [[11, 12], [3, 4]]:
                yield case(
                    "RESIZE_BILINEAR",
                    f"{dtype} {note} {size}",
                    [small, ints(size)],
                    like(x, [1]),
                    options("ResizeBilinear", **fields),
                    runs_as="QuantizedResize",
                )
            yield case(
                "RESIZE_NEAREST_NEIGHBOR",
                f"{dtype} {note}",
                [small, ints([8, 9])],
                like(x, [1]),
                options("ResizeNearestNeighbor", **fields),
            )
        yield case("PAD", dtype, [small, ints([[0, 0], [1, 2], [0, 1], [1, 0]])], like(x, [1]))
        yield case("TRANSPOSE", dtype, [small, ints([3, 1, 0, 2])], like(x, [1]))
        other = activation(dtype, [1, 5, 9, 3], 5, 17) if dtype == "uint8" else like(x, [1, 5, 9, 3])
        yield case("CONCATENATION", dtype, [small, other], like(x, [1]), options("Concatenation", axis=2))


def layers() -> Iterator[Case]:
    forms = [
        ("int8", True, "int32"),
        ("int8", False, "int32"),
        ("uint8", False, "int32"),
        ("int16", True, "int64"),
        ("int16", True, "int32"),
        ("float32", True, "float32"),
        ("float32", False, "float32"),
    ]
    for dtype, per_axis, bias_type in forms:
        note = f"{dtype}, {'per axis' if per_axis else 'per tensor'}, {bias_type} bias"
        typed = {"quantizedBiasType": getattr(schema.TensorType, bias_type.upper())} if dtype == "int16" else {}

        def operands(x_shape: list[int], w_shape: list[int], axis: int) -> tuple[list[Operand | None], Operand]:
            x = Operand(dtype, x_shape) if dtype == "float32" else activation(dtype, x_shape)
            w = weights(dtype, w_shape, axis if per_axis else None)
            y = Operand(dtype, [1]) if dtype == "float32" else activation(dtype, [1], 7, 6)
            return [x, w, bias(bias_type, x, w, w_shape[axis])], y

        yield case(
            "CONV_2D",
            note,
            *operands([2, 7, 6, 5], [9, 3, 2, 5], 0),
            options(
                "Conv2D", padding=SAME, strideH=2, strideW=1, dilationWFactor=2, fusedActivationFunction=RELU6, **typed
            ),
            runs_as="QuantizedConv",
        )
        if per_axis and dtype != "float32":
            yield case(
                "CONV_2D",
                f"{note}, grouped",
                *operands([1, 5, 5, 6], [4, 3, 3, 3], 0),
                options("Conv2D", padding=VALID, strideH=1, strideW=1, **typed),
                runs_as="QuantizedConv",
            )
        if bias_type != "int32" or dtype != "int16":
            if per_axis or dtype != "float32":
                yield case(
                    "DEPTHWISE_CONV_2D",
                    note,
                    *operands([2, 6, 7, 5], [1, 3, 3, 10], 3),
                    options("DepthwiseConv2D", padding=SAME, strideH=1, strideW=2, depthMultiplier=2),
                    runs_as="QuantizedConv",
                )
        (x, w, b), y = operands([1, 4, 3, 5], [6, 3, 3, 5], 0)
        yield case(
            "TRANSPOSE_CONV",
            note,
            [ints([1, 8, 6, 6]), w, x, b],
            y,
            options("TransposeConv", padding=SAME, strideH=2, strideW=2, **typed),
            runs_as="QuantizedConvTranspose",
        )
        for asymmetric in [False, True] if dtype == "float32" else [False]:
            table = options(
                "FullyConnected",
                keepNumDims=per_axis,
                asymmetricQuantizeInputs=asymmetric,
                fusedActivationFunction=RELU * per_axis,
                **typed,
            )
            yield case(
                "FULLY_CONNECTED",
                note + ", asymmetric" * asymmetric,
                *operands([2, 5, 37], [19, 37], 0),
                table,
                runs_as="QuantizedMatMul",
            )
    for dtype in ["int8", "int16"]:
        for adjoint in [False, True]:
            b = activation(dtype, [3, 7, 12] if adjoint else [3, 12, 7], 1, 14)
            yield case(
                "BATCH_MATMUL",
                f"{dtype}, adjoint {adjoint}",
                [activation(dtype, [2, 1, 5, 12]), b],
                activation(dtype, [1], 12),
                options("BatchMatMul", adjY=adjoint),
                runs_as="QuantizedMatMul",
            )
    for asymmetric in [False, True]:
        yield case(
            "BATCH_MATMUL",
            f"hybrid, asymmetric {asymmetric}",
            [Operand("float32", [2, 5, 12]), weights("int8", [12, 7], None)],
            Operand("float32", [1]),
            options("BatchMatMul", asymmetricQuantizeInputs=asymmetric),
            runs_as="QuantizedMatMul",
        )
    for axis in [None, 0]:
        indices = Operand("int32", [4], feed=np.array([3, 0, 259, 3], "int32"))
        table = weights("int8", [260, 16], axis)
        yield case("EMBEDDING_LOOKUP", f"hybrid, axis {axis}", [indices, table], Operand("float32", [1]))


def recurrences() -> Iterator[Case]:
    for time_major, cell_bits, clip in [(False, -11, 10.0), (True, -14, 0.6)]:
        x = activation("int8", [5, 2, 7] if time_major else [2, 5, 7])
        hidden = Operand("int8", [2, 6], 0.0061, -4, variable=True)
        from_input = [weights("int8", [6, 7], None) for _ in range(4)]
        from_hidden = [weights("int8", [6, 6], None) for _ in range(4)]
        biases = [bias("int32", x, w, 6) for w in from_input]
        cell = Operand("int16", [2, 6], 2.0**cell_bits, variable=True)
        inputs = [x, *from_input, *from_hidden, None, None, None, *biases, None, None, hidden, cell, *[None] * 4]
        inner = [*[Operand("float32", [0]) for _ in range(4)], like(hidden, [0])]
        table = options(
            "UnidirectionalSequenceLSTM",
            timeMajor=time_major,
            cellClip=clip,
            fusedActivationFunction=schema.ActivationFunctionType.TANH,
        )
        yield case(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            f"int8, time major {time_major}",
            inputs,
            like(hidden, [1]),
            table,
            inner=inner,
            runs=3,
            runs_as="QuantizedLSTM",
        )


def faults() -> Iterator[Case]:
    table = options("Conv2D", strideH=1, strideW=1)

    def operands() -> list[Any]:
        x, w = activation("int8", [1, 4, 4, 2]), weights("int8", [3, 1, 1, 2], 0)
        return [x, w, bias("int32", x, w, 3)]

    output = activation("int8", [1, 4, 4, 3])
    inputs = operands()
    inputs[1].scale[1] = inputs[2].scale[1] = 0
    untidy = case("CONV_2D", "with a dead channel and a stale axis", inputs, output, table, runs_as="QuantizedConv")
    # Older converters wrote this, though the oracle no longer reads it.
    inputs[2].axis = 3
    untidy.model = build("CONV_2D", inputs, output, table, [])
    yield untidy
    for index, name, value, refusal in [
        (1, "scale", [0.1, 0.1], '"t1".* 2 scales, but axis 0'),
        (1, "axis", 4, '"t1".* axis is 4'),
        (1, "scale", [0.1, -0.1, 0.1], '"t1".* scale 1 is -0.1'),
        (0, "scale", np.nan, '"t0".* scale 0 is'),
        (2, "scale", [1, 1, np.inf], '"t2".* scale 2 is'),
        (0, "zero_point", 128, '"t0".* zero point 0 is 128'),
    ]:
        inputs = operands()
        setattr(inputs[index], name, value)
        yield Case(f"{name} {value}", build("CONV_2D", inputs, output, table, []), [], refusal=refusal)


if __name__ == "__main__":
    families = [conversions, functions, arithmetic, neighbours, layers, recurrences, faults]
    write_cases("quantized/tflite_cases.json.gz", [made for family in families for made in family()])
