"""Corners of TFLite's schema and kernels that converters seldom reach.

Run with tensorflow-cpu 2.19.1: python -m tests.robustness.make_tflite_corners
"""

from collections.abc import Iterator

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from tests.formats.make_tflite_operators import SAME, one
from tests.formats.tflite_writer import (
    Graph,
    Op,
    Operand,
    cases,
    const,
    fed,
    interpret,
    noise,
    options,
    pack,
    state,
    table,
    w,
    write,
    x,
)
from tests.support.case_file import Case, write_cases


def operators() -> Iterator[list[Case]]:
    for given in const, fed:
        for begin in -4, -5:
            inputs = [x(4, 2), given([begin, 0]), given([-9, 2]), const([-1, 1])]
            # The interpreter cannot hand out this slice when it is empty, so a row is added.
            part = Operand(shape=[1, 2])
            ops = [
                Op("STRIDED_SLICE", inputs, [part], options("StridedSlice")),
                Op("CONCATENATION", [part, w(1, 2)], [Operand()], options("Concatenation")),
            ]
            yield cases(f"STRIDED_SLICE down from a {given.__name__} {begin}", Graph(ops))
    yield one("RANGE whose count depends on rounding", [fed(0.0), fed(0.3), fed(0.1)])
    yield one("RESHAPE with an open size beside a zero", [x(2, 0, 6), const([-1, 0, 3])])
    yield one("SQUEEZE with one axis named twice", [x(1, 2, 1)], options("Squeeze", squeezeDims=[2, -1]))
    yield one(
        "TRANSPOSE_CONV whose declared sizes are placeholders",
        [fed([1, 6, 5, 2]), w(2, 3, 3, 1), x(1, 3, 3, 1)],
        options("TransposeConv", padding=SAME, strideW=2, strideH=2),
        outputs=[Operand("float32", [1, 1, 1, 1])],
    )


def foreign_options() -> Iterator[list[Case]]:
    """Each first field would change the result, were it read as the operator's own."""
    foreign = {
        "Cumsum": options("Cumsum", exclusive=True, reverse=True),
        "Mul": options("Mul", fusedActivationFunction=schema.ActivationFunctionType.RELU),
        "Concatenation": options("Concatenation", axis=1),
        "StablehloIota": options("StablehloIota", iotaDimension=1),
    }
    for kind, given in foreign.items():
        yield one(f"ADD with the options of {kind}", [x(2, 3), x(2, 3)], given)
        yield one(f"GATHER with the options of {kind}", [x(2, 3), const([1, 0])], given)
        yield one(f"GELU with the options of {kind}", [x(2, 3)], given)
        yield one(f"SUM with the options of {kind}", [x(2, 3), const([1])], given)


def files() -> Iterator[Case]:
    model = schema.ModelT.InitFromPackedBuf(write(Graph([Op("NEG", [x(3)], [Operand()])])))
    model.buffers[0].data = np.zeros(1, "uint8")
    yield Case("bytes in buffer 0", pack(model), interpret(pack(model), [[noise(3)]]))

    variable = Graph([Op("ADD", [x(1), state(2**28)], [Operand()])])
    yield Case("a variable of a gigabyte", write(variable), [], refusal="steps")

    levels = [
        table("DimensionMetadata", denseSize=2**14),
        table(
            "DimensionMetadata",
            format=schema.DimensionType.SPARSE_CSR,
            arraySegmentsType=schema.SparseIndexVector.Uint8Vector,
            arraySegments=table("Uint8Vector", values=[0] * (2**14 + 1)),
            arrayIndicesType=schema.SparseIndexVector.Uint8Vector,
            arrayIndices=table("Uint8Vector", values=[]),
        ),
    ]
    sparsity = table("SparsityParameters", traversalOrder=[0, 1], dimMetadata=levels)
    weights = Operand("float32", [2**14, 2**14], noise(1), members={"sparsity": sparsity})
    sparse = Graph([Op("ADD", [x(1), weights], [Operand()])])
    yield Case("sparse weights of a gigabyte", write(sparse), [], refusal="steps")


if __name__ == "__main__":
    own = [case for group in operators() for case in group] + list(files())
    write_cases("robustness/tflite_corners.json.gz", own + [case for group in foreign_options() for case in group])
