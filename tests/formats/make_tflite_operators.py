"""Cases for each of TFLite's operators on floats and plain integers. The quantized forms are in tests/quantized.

Run with tensorflow-cpu 2.19.1: python -m tests.formats.make_tflite_operators
"""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from tests.formats.tflite_writer import (
    Graph,
    Op,
    Operand,
    Resolver,
    cases,
    const,
    fed,
    noise,
    options,
    random,
    state,
    table,
    w,
    x,
)
from tests.support.case_file import Case, write_cases

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
Cases = Iterator[list[Case]]


def one(
    title: str,
    inputs: list[Operand | None],
    settings: Any = None,
    *,
    to: str = "",
    outputs: list[Operand] | None = None,
    **how: Any,
) -> list[Case]:
    """The title starts with the operator. `to` lists the outputs' types, which default to the first input's."""
    assert inputs[0]
    outputs = outputs or [Operand(dtype) for dtype in (to or inputs[0].dtype).split()]
    return cases(title, Graph([Op(title.split()[0], inputs, outputs, settings)]), **how)


def whole(*shape: int, low: int = -9, high: int = 9, dtype: str = "int32") -> Operand:
    return fed(random.integers(low, high, shape), dtype)


def truths(*shape: int) -> Operand:
    return fed(random.random(shape) < 0.5)


def elementwise() -> Cases:
    for name in (
        "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 SIGN SIN SQUARE TANH"
    ).split():
        yield one(name, [x(3, 7, low=-7, high=7)])
    for name in "LOG RSQRT SQRT".split():
        yield one(name, [x(3, 7, low=0.1)])
    yield one("ROUND", [fed(np.arange(-8, 9) / 4)])
    yield one("LEAKY_RELU", [x(3, 7)], options("LeakyRelu", alpha=0.3))
    for approximate in False, True:
        yield one(f"GELU {approximate=}", [x(3, 7)], options("Gelu", approximate=approximate))
    for name, activation in ("ADD", RELU), ("SUB", RELU_N1_TO_1), ("MUL", RELU6), ("DIV", NONE):
        settings = options(name.title(), fusedActivationFunction=activation)
        yield one(name, [x(2, 1, 5, high=6), x(3, 1, low=0.5)], settings)
        yield one(f"{name} int32", [whole(2, 5), whole(5, low=1)], settings)
    for name in "FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM SQUARED_DIFFERENCE".split():
        yield one(name, [x(4, 3), fed([0.75, -0.5, 1.25])])
        yield one(f"{name} int32", [whole(4, 3), fed([2, -3, 5])])
    yield one("POW", [x(2, 5, low=0.1), x(5)])
    yield one("PRELU", [x(1, 3, 3, 4), w(1, 1, 4)])
    yield one("ATAN2", [x(2, 5), x(2, 5)])
    yield one("ADD_N", [x(2, 3), x(2, 3), x(2, 3)])
    for name in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():
        yield one(name, [whole(4, 5, low=0, high=3), whole(5, low=0, high=3)], to="bool")
    for name in "LOGICAL_AND LOGICAL_OR".split():
        yield one(name, [truths(4, 5), truths(5)])
    yield one("LOGICAL_NOT", [truths(4, 5)])
    yield one("BITWISE_XOR", [whole(3, 4), whole(4)])
    yield one("RIGHT_SHIFT", [whole(3, 4, low=-99, high=99), fed([0, 2, 40, -1])])
    yield one("SELECT", [truths(3, 4), x(3, 4), x(3, 4)], to="float32")
    yield one("SELECT rows", [fed([True, False, True]), x(3, 2, 3), x(3, 2, 3)], to="float32")
    yield one("SELECT_V2", [truths(4), x(3, 1), const(0.5)], to="float32")
    for to in "int32 int64 bool".split():
        yield one(f"CAST to {to}", [fed([-2.7, -0.5, 0, 0.9, 3.5])], to=to)
    yield one("CAST from uint8", [whole(2, 4, low=0, high=255, dtype="uint8")], to="float32")
    for dtype, to in ("float32", "int32"), ("int32", "uint8"), ("int16", "int32"):
        yield one(f"BITCAST {dtype} to {to}", [whole(3, 2, dtype=dtype)], to=to)
    yield one("BUCKETIZE", [fed([[-5, 0, 0.5], [1, 7, 3.0]])], options("Bucketize", boundaries=[0, 1, 3]), to="int32")
    yield one("FAKE_QUANT", [x(4, 9)], options("FakeQuant", min=-1.1, max=1.3, numBits=4))
    half = Operand()
    yield cases(
        "DEQUANTIZE float16",
        Graph(
            [
                Op("DEQUANTIZE", [const(noise(5), "float16")], [half]),
                Op("MUL", [x(2, 5), half], [Operand()], options("Mul")),
            ]
        ),
    )
    stored = Operand("int8", members={"quantization": table("QuantizationParameters", scale=[0.013], zeroPoint=[5])})
    yield cases(
        "QUANTIZE and back", Graph([Op("QUANTIZE", [x(3, 5)], [stored]), Op("DEQUANTIZE", [stored], [Operand()])])
    )
    for name in "ADD MULTIPLY MAXIMUM MINIMUM".split():
        yield one(f"STABLEHLO_{name}", [x(2, 3), x(2, 3)])


def layers() -> Cases:
    for padding in SAME, VALID:
        window = {"padding": padding, "strideH": 2, "strideW": 1}
        dilated = {**window, "dilationHFactor": 1, "dilationWFactor": 2, "fusedActivationFunction": RELU6}
        yield one(f"CONV_2D {padding=}", [x(2, 6, 7, 3), w(4, 3, 2, 3), w(4)], options("Conv2D", **dilated))
        yield one(
            f"DEPTHWISE_CONV_2D {padding=}",
            [x(1, 6, 7, 3), w(1, 3, 2, 6), w(6)],
            options("DepthwiseConv2D", depthMultiplier=2, **dilated),
        )
        deep = options("Conv3D", strideD=1, **dilated)
        yield one(f"CONV_3D {padding=}", [x(1, 3, 4, 5, 2), w(2, 3, 2, 2, 3), w(3)], deep)
        sizes = [1, 2, 4, 3, 3] if padding == SAME else [1, 3, 5, 5, 3]
        yield one(
            f"CONV_3D_TRANSPOSE {padding=}",
            [const(sizes), w(2, 3, 2, 3, 2), x(1, 2, 2, 3, 2), w(3)],
            deep,
            to="float32",
        )
        for name in "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D".split():
            yield one(
                f"{name} {padding=}",
                [x(1, 6, 5, 2)],
                options("Pool2D", filterHeight=3, filterWidth=2, fusedActivationFunction=RELU, **window),
            )
    for padding, kernel, height, width in (SAME, 3, 6, 7), (SAME, 1, 5, 8), (SAME, 4, 6, 8), (VALID, 3, 7, 10):
        settings = options("TransposeConv", padding=padding, strideH=2, strideW=2, fusedActivationFunction=RELU)
        for given in const, fed:
            yield one(
                f"TRANSPOSE_CONV {padding=} {kernel=} with a {given.__name__} shape",
                [given([1, height, width, 3]), w(3, kernel, kernel, 2), x(1, 3, 4, 2), w(3)],
                settings,
                to="float32",
            )
    yield one("CONV_2D grouped", [x(1, 4, 4, 4), w(6, 2, 2, 2), w(6)], options("Conv2D", strideH=1, strideW=1))
    yield one("FULLY_CONNECTED", [x(2, 3, 4), w(5, 6), w(5)], options("FullyConnected", fusedActivationFunction=RELU))
    yield one("FULLY_CONNECTED keeping dims", [x(2, 3, 4), x(5, 4), None], options("FullyConnected", keepNumDims=True))
    yield one("BATCH_MATMUL", [x(2, 1, 3, 4), x(3, 4, 2)], options("BatchMatMul"))
    yield one("BATCH_MATMUL adjoint", [x(2, 4, 3), w(5, 4)], options("BatchMatMul", adjX=True, adjY=True))
    for name in "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR".split():
        for flags in {}, {"alignCorners": True}, {"halfPixelCenters": True}:
            settings = options(name.title().replace("_", ""), **flags)
            yield one(f"{name} {flags}", [x(1, 3, 14, 1), const([7, 6])], settings)
        yield one(f"{name} to a fed size", [x(1, 2, 3, 2), fed([5, 4])], settings)


def reductions() -> Cases:
    for name in "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD".split():
        yield one(name, [x(2, 3, 4), const([0, -1, 2])], options("Reducer", keepDims=True))
        yield one(f"{name} int32 along a fed axis", [whole(3, 4), fed(1)], options("Reducer"))
    yield one("SUM of no axes", [x(2, 3), const([], "int32")], options("Reducer"))
    for name in "REDUCE_ALL REDUCE_ANY".split():
        yield one(name, [truths(9, 2), const([1])], options("Reducer"))
    yield one("ARG_MAX", [whole(4, 5, low=0, high=3), const(-1)], options("ArgMax", outputType=4), to="int64")
    yield one("ARG_MIN", [x(4, 5), const([0])], options("ArgMin", outputType=2), to="int32")
    yield one("CUMSUM", [x(3, 4), const(1)], options("Cumsum"))
    yield one("CUMSUM exclusive reverse", [x(3, 4), const(0)], options("Cumsum", exclusive=True, reverse=True))
    yield one("TOPK_V2", [fed(noise(3, 8).round()), const(3)], to="float32 int32")
    yield one("SOFTMAX", [x(2, 3, 5)], options("Softmax", beta=0.7))
    yield one("LOG_SOFTMAX", [x(3, 5)])
    yield one("L2_NORMALIZATION", [fed(noise(3, 5) * [[1], [0], [1]])], options("L2Norm"))
    # The reference kernel leaves out the last channel of each window, unlike TensorFlow and the optimized one.
    yield one(
        "LOCAL_RESPONSE_NORMALIZATION",
        [x(1, 2, 2, 7)],
        options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.75),
        kernels=Resolver.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    corners = noise(20, 2, low=0, high=1)
    boxes = [fed(np.hstack([corners + 0.6, corners])), fed(random.random(20)), const(12), const(0.4), const(0.2)]
    yield one("NON_MAX_SUPPRESSION_V4", [*boxes], to="int32 int32")
    yield one("NON_MAX_SUPPRESSION_V5", [*boxes, const(0.3)], to="int32 float32 int32")


def movement() -> Cases:
    yield one("RESHAPE", [x(2, 3, 4), const([4, -1])])
    yield one("RESHAPE by its options", [x(2, 3, 4)], options("Reshape", newShape=[-1, 2, 2]))
    yield one("SQUEEZE", [x(1, 3, 1, 2)], options("Squeeze", squeezeDims=[-2]))
    yield one("SQUEEZE all", [x(1, 3, 1, 2)], options("Squeeze"))
    yield one("EXPAND_DIMS", [x(3, 2), const(-2)])
    yield one("TRANSPOSE", [x(2, 3, 4), const([-1, 0, 1])])
    yield one("SHAPE", [x(2, 3, 4)], options("Shape", outType=2), to="int32")
    yield one("RANK", [x(2, 3, 4)], to="int32")
    yield one("FILL", [fed([2, 3]), fed(1.5)], to="float32")
    yield one("ZEROS_LIKE", [whole(2, 3)])
    yield one("RANGE", [fed(7), fed(-4), const(-3)])
    yield one("TILE", [x(2, 3), const([2, 3])])
    yield one("BROADCAST_TO", [x(3, 1), fed([2, 3, 4])])
    yield one("BROADCAST_ARGS", [fed([3, 1]), fed([2, 1, 4])])
    yield one("CONCATENATION", [x(2, 1, 3), w(2, 2, 3), x(2, 3, 3)], options("Concatenation", axis=-2))
    yield one("PACK", [x(2, 3), x(2, 3)], options("Pack", valuesCount=2, axis=-1))
    yield one("UNPACK", [x(2, 3, 2)], options("Unpack", num=3, axis=1), to="float32 " * 3)
    yield one("SPLIT", [const(-1), x(2, 6)], options("Split", numSplits=3), to="float32 " * 3)
    yield one("SPLIT_V", [x(7, 2), const([2, -1, 1]), const(0)], options("SplitV", numSplits=3), to="float32 " * 3)
    pads = [[0, 1], [2, 0], [1, 2]]
    yield one("PAD", [x(2, 3, 3), const(pads)])
    yield one("PADV2", [x(2, 3, 3), fed(pads), const([1.5])])
    for mode in 0, 1:
        yield one(f"MIRROR_PAD {mode=}", [x(2, 3, 3), const(pads)], options("MirrorPad", mode=mode))
    yield one("REVERSE_V2", [x(2, 3, 4), const([1, -1])])
    yield one("DEPTH_TO_SPACE", [x(2, 2, 3, 8)], options("DepthToSpace", blockSize=2))
    yield one("SPACE_TO_DEPTH", [x(2, 4, 6, 2)], options("SpaceToDepth", blockSize=2))
    yield one("SPACE_TO_BATCH_ND", [x(2, 3, 4, 2), const([2, 3]), const([[1, 0], [0, 2]])])
    yield one("SPACE_TO_BATCH_ND 1D", [x(2, 3, 2), const([2]), const([[1, 2]])])
    yield one("BATCH_TO_SPACE_ND", [x(12, 2, 2, 2), const([2, 3]), const([[1, 0], [0, 2]])])
    yield one("BATCH_TO_SPACE_ND 1D", [x(4, 3, 2), const([2]), const([[1, 2]])])
    yield one("DILATE", [x(2, 3), const([3, 2]), const(0.5)], options("Dilate"))
    settings = options("StablehloPad", edgePaddingLow=[1, -1], edgePaddingHigh=[0, 2], interiorPadding=[0, 2])
    yield one("STABLEHLO_PAD", [x(2, 3), const([0.5])], settings)


def indexing() -> Cases:
    for given in const, fed:
        yield one(f"SLICE {given.__name__}", [x(3, 4, 5), given([1, 0, 2]), given([2, -1, 2])])
        for begin, end, strides, masks in [
            ([0, -1, 1], [2, -9, 99], [1, -2, 2], {}),
            ([1, 1, 1], [2, 2, 2], [1, -1, -1], {"beginMask": 0b011, "endMask": 0b101}),
            ([-1, 1, 2], [0, 3, 3], [1, 1, 1], {"shrinkAxisMask": 0b101}),
            (
                [1, 0, 0, 2],
                [2, 0, 0, 3],
                [1, 1, 1, 1],
                {"ellipsisMask": 0b10, "newAxisMask": 0b100, "shrinkAxisMask": 8},
            ),
            ([0, 1], [0, 3], [1, 1], {"newAxisMask": 1}),
        ]:
            yield one(
                f"STRIDED_SLICE {given.__name__} {masks}",
                [x(3, 4, 5), given(begin), given(end), const(strides)],
                options("StridedSlice", **masks),
            )
    yield one(
        "STRIDED_SLICE with offsets",
        [x(3, 4, 5), const([1, 1, 1]), const([1, 2, 3]), const([1, 1, 1])],
        options("StridedSlice", offset=True),
    )
    yield one("GATHER", [x(2, 4, 3), fed([[3, 0], [1, 1]], "int64")], options("Gather", axis=-2))
    yield one("GATHER batched", [x(2, 3, 4), fed([[3, 0], [1, 2]])], options("Gather", axis=2, batchDims=1))
    yield one("GATHER_ND", [x(2, 4, 3), fed([[1, 3], [0, 2]])])
    yield one("EMBEDDING_LOOKUP", [fed([2, 0, 2]), w(4, 3)], to="float32")
    for scales in [0.02], [0.01, 0.02, 0.03, 0.04]:
        rows = const(random.integers(-127, 127, (4, 3)), "int8")
        rows.members["quantization"] = table("QuantizationParameters", scale=scales, zeroPoint=[0] * len(scales))
        yield one(f"EMBEDDING_LOOKUP with {len(scales)} scales", [fed([2, 0, 3]), rows], to="float32")
    for axis in 0, 1, -1:
        yield one(
            f"ONE_HOT {axis=}",
            [fed([[0, -1], [2, 5]]), const(3), const(2.0), const(-1.0)],
            options("OneHot", axis=axis),
            to="float32",
        )
    yield one("WHERE", [truths(3, 4)], to="int64")
    yield one("UNIQUE", [whole(12, low=0, high=5)], options("Unique"), to="int32 int32")
    yield one("SCATTER_ND", [fed([[2], [0], [2]]), x(3, 2), const([4, 2])], to="float32")
    yield one("SPARSE_TO_DENSE", [fed([[0, 1], [2, 0]]), const([3, 2]), x(2), const(0.5)], to="float32")
    yield one("SPARSE_TO_DENSE list", [fed([1, 3]), const([5]), x(2), const(0.5)], to="float32")
    yield one("SEGMENT_SUM", [x(4, 2), fed([0, 0, 1, 2])])
    for kind in "SUM PROD MAX MIN".split():
        yield one(f"UNSORTED_SEGMENT_{kind}", [x(5, 2), fed([2, -1, 0, 2, 1]), const([3])])
    yield one("DYNAMIC_UPDATE_SLICE", [x(3, 5), x(2, 2), fed([5, 1])])
    yield one("MATRIX_DIAG", [x(2, 3)])
    yield one("MATRIX_SET_DIAG", [x(2, 4, 3), x(2, 3)])
    yield one("REVERSE_SEQUENCE", [x(4, 3, 2), fed([2, 4, 0])], options("ReverseSequence", seqDim=0, batchDim=1))


def signals() -> Cases:
    for part, shape, lengths in (
        ("REAL", [2, 3, 6], [4, 8]),
        ("IMAG", [5, 9], [4, 8]),
        ("COMPLEX_ABS", [3, 1, 16], [1, 16]),
    ):
        spectrum = Operand("complex64")
        yield cases(
            f"RFFT2D and {part}",
            Graph([Op("RFFT2D", [x(*shape), const(lengths)], [spectrum]), Op(part, [spectrum], [Operand()])]),
        )
    widened, product = Operand("complex64"), Operand("complex64")
    factors = const(noise(3) + 1j * noise(3), "complex64")
    yield cases(
        "MUL complex",
        Graph(
            [
                Op("CAST", [x(2, 3)], [widened]),
                Op("MUL", [widened, factors], [spectrum], options("Mul")),
                Op("MUL", [spectrum, factors], [product], options("Mul")),
                Op("CAST", [product], [Operand()]),
            ]
        ),
    )


def lstm_weights(
    features: int, *, coupled: bool = False, peepholes: bool = False, outputs: int = 4, diagonal: bool = False
) -> list[Operand | None]:
    def gates(*shape: int) -> list[Operand | None]:
        return [None if coupled else w(*shape), w(*shape), w(*shape), w(*shape)]

    return [
        *gates(4, features),
        *(gates(4) if diagonal else gates(4, outputs)),
        *(gates(4)[:3] if peepholes else [None] * 3),
        *gates(4),
        *([w(outputs, 4), w(outputs)] if outputs != 4 else [None] * 2),
    ]


def recurrent() -> Cases:
    clips = {"fusedActivationFunction": TANH, "cellClip": 0.6, "projClip": 0.3}
    forms: list[dict[str, Any]] = [
        {},
        {"coupled": True, "peepholes": True},
        {"outputs": 3, "peepholes": True},
        {"diagonal": True},
    ]
    for form in forms:
        for time_major in False, True:
            settings = options(
                "UnidirectionalSequenceLSTM", timeMajor=time_major, **clips, diagonalRecurrentTensors="diagonal" in form
            )
            inputs = [
                x(3, 2, 5) if time_major else x(2, 3, 5),
                *lstm_weights(5, **form),
                state(2, form.get("outputs", 4)),
                state(2, 4),
            ]
            yield one(f"UNIDIRECTIONAL_SEQUENCE_LSTM {form} {time_major=}", inputs, settings, runs=2)
    for coupled in False, True:
        norms = [None if coupled else w(4), w(4), w(4), w(4)]
        yield one(
            f"LSTM with layer norm {coupled=}",
            [x(2, 5), *lstm_weights(5, coupled=coupled), state(2, 4), state(2, 4), *norms],
            options("LSTM", **clips),
            runs=2,
        )
    yield one(
        "RNN", [x(2, 5), w(4, 5), w(4, 4), w(4), state(2, 4)], options("RNN", fusedActivationFunction=RELU), runs=2
    )
    yield one(
        "UNIDIRECTIONAL_SEQUENCE_RNN",
        [x(2, 3, 5), w(4, 5), w(4, 4), w(4), state(2, 4)],
        options("SequenceRNN", fusedActivationFunction=TANH),
        runs=2,
    )
    for merge in False, True:
        # The merged forms also have a second input, with weights of its own.
        shared = {"fusedActivationFunction": TANH, "mergeOutputs": merge, "timeMajor": merge}
        shape, to = ((3, 2, 5), "float32") if merge else ((2, 3, 5), "float32 float32")
        extra = [x(*shape), *(w(4, 5) for _ in range(8))] if merge else [None] * 9
        yield one(
            f"BIDIRECTIONAL_SEQUENCE_LSTM {merge=}",
            [x(*shape), *lstm_weights(5), *lstm_weights(5), *(state(2, 4) for _ in range(4)), *extra],
            options("BidirectionalSequenceLSTM", **shared),
            to=to,
            runs=2,
        )
        directions = [operand for _ in range(2) for operand in (w(4, 5), w(4, 4), w(4), state(2, 4))]
        yield one(
            f"BIDIRECTIONAL_SEQUENCE_RNN {merge=}",
            [x(*shape), *directions, *extra[:3]],
            options("BidirectionalSequenceRNN", **shared),
            to=to,
            runs=2,
        )
    yield one(
        "SVDF",
        [x(2, 5), w(6, 5), w(6, 3), w(3), state(2, 18)],
        options("SVDF", rank=2, fusedActivationFunction=RELU),
        runs=4,
    )


def stablehlo() -> Cases:
    def combiner(name: str) -> Graph:
        pair = [Operand(), Operand()]
        return Graph([Op(name, [*pair], [Operand()])], pair) if name else Graph([], pair, pair[1:])

    for name, sizes in (
        ("ADD", [1, 3, 2, 1]),
        ("MAXIMUM", [1, 2, 2, 1]),
        ("MINIMUM", [1, 2, 1, 2]),
        ("MULTIPLY", [2, 1, 2, 1]),
    ):
        settings = options(
            "StablehloReduceWindow",
            windowDimensions=sizes,
            windowStrides=[1, 2, 1, 1],
            baseDilations=[1, 1, 1, 1 + (name == "MINIMUM")],
            windowDilations=[1, 1, 2, 1],
            padding=[0, 0, 1, 2, 0, 1, 0, 0],
            bodySubgraphIndex=1,
        )
        start = const([{"ADD": 0.0, "MULTIPLY": 1.0}.get(name, 0.5)])
        yield cases(
            f"STABLEHLO_REDUCE_WINDOW {name}",
            Graph([Op("STABLEHLO_REDUCE_WINDOW", [x(2, 4, 5, 2), start], [Operand()], settings)]),
            combiner(f"STABLEHLO_{name}"),
        )
    settings = options(
        "StablehloGather",
        offsetDims=[2, 3],
        collapsedSliceDims=[0],
        startIndexMap=[1, 0],
        indexVectorDim=2,
        sliceSizes=[1, 2, 2],
    )
    yield one(
        "STABLEHLO_GATHER",
        [x(3, 4, 2), fed([[[0, 0], [1, 0], [2, 1]], [[0, 1], [1, 2], [9, 1]]], "int64")],
        settings,
        outputs=[Operand(shape=[2, 3, 2, 2])],
    )
    settings = options(
        "StablehloScatter",
        updateWindowDims=[2, 3],
        insertedWindowDims=[0],
        scatterDimsToOperandDims=[1, 0],
        indexVectorDim=2,
        updateComputationSubgraphIndex=1,
    )
    for name in "", "STABLEHLO_ADD", "STABLEHLO_MAXIMUM":
        inputs: list[Operand | None] = [x(3, 4, 2), fed([[[0, 2], [1, 0]], [[2, 1], [0, 9]]], "int64"), x(2, 2, 2, 2)]
        yield cases(
            f"STABLEHLO_SCATTER {name}",
            Graph([Op("STABLEHLO_SCATTER", inputs, [Operand(shape=[3, 4, 2])], settings)]),
            combiner(name),
        )


def custom() -> Cases:
    for regular, per_box in (False, 1), (False, 2), (True, 1):
        settings = flexbuffers.Dumps(
            {
                "max_detections": 6,
                "max_classes_per_detection": per_box,
                "detections_per_class": 3,
                "num_classes": 3,
                "use_regular_nms": regular,
                "nms_score_threshold": 0.3,
                "nms_iou_threshold": 0.3,
                "y_scale": 10.0,
                "x_scale": 8.0,
                "h_scale": 5.0,
                "w_scale": 4.0,
            }
        )
        anchors = const(np.hstack([noise(30, 2, low=0, high=1), noise(30, 2, low=0.3, high=0.6)]))
        yield one(
            f"TFLite_Detection_PostProcess {regular=} {per_box=}",
            [x(1, 30, 4), fed(random.random((1, 30, 4))), anchors],
            bytes(settings),
            to="float32 " * 4,
        )
    # Of TensorFlow's kernels, only XNNPACK's run MediaPipe's operators. They number padding from 1.
    for padding, kernel, size in (1, 2, 6), (1, 4, 6), (2, 3, 7):
        yield one(
            f"Convolution2DTransposeBias {padding=} {kernel=}",
            [x(1, 3, 3, 2), w(3, kernel, kernel, 2), w(3)],
            struct.pack("3i", padding, 2, 2),
            outputs=[Operand(shape=[1, size, size, 3])],
            kernels=Resolver.BUILTIN,
        )
    window = struct.pack("10i", 1, 3, 2, 3, 2, 0, 0, 0, 0, 0)
    pooled, places, spread = Operand(shape=[1, 2, 2, 3]), Operand(shape=[1, 2, 2, 3]), Operand(shape=[1, 4, 6, 3])
    ops = [
        Op("MaxPoolingWithArgmax2D", [fed(random.random((1, 4, 6, 3)))], [pooled, places], window),
        Op("MaxUnpooling2D", [pooled, places], [spread], window),
    ]
    image = ops[0].inputs[0].value  # type: ignore[union-attr]
    largest = image.reshape(1, 2, 2, 2, 3, 3).max((2, 4))
    yield cases(
        "MaxPoolingWithArgmax2D and MaxUnpooling2D",
        Graph(ops, outputs=[pooled, spread]),
        expected=[largest, image * (image == largest.repeat(2, 1).repeat(3, 2))],
    )


def all_cases() -> list[Case]:
    families = elementwise, layers, reductions, movement, indexing, signals, recurrent, stablehlo, custom
    return [case for family in families for group in family() for case in group]


if __name__ == "__main__":
    write_cases("formats/tflite_operators.json.gz", all_cases())
