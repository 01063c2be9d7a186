"""Small models as TensorFlow's converter writes them, and the features of the file format.

Run with tensorflow-cpu 2.19.1: python -m tests.formats.make_tflite_models
"""

import io
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from keras import layers
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.python.convert import mlir_sparsify
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tests.formats.tflite_writer import (
    Graph,
    Op,
    Operand,
    cases,
    const,
    fed,
    interpret,
    noise,
    open_interpreter,
    options,
    pack,
    pack_metadata,
    random,
    table,
    w,
    write,
    x,
)
from tests.support.case_file import Case, write_cases


def convert(converter: Any, **settings: Any) -> bytes:
    for name, value in settings.items():
        owner = converter.target_spec if name.startswith("supported") else converter
        setattr(owner, name, value)
    return bytes(converter.convert())


def from_function(function: Callable[..., Any], *specs: Any, **settings: Any) -> bytes:
    concrete = tf.function(function, input_signature=specs).get_concrete_function()
    frozen = convert_variables_to_constants_v2(concrete, lower_control_flow=False)
    return convert(tf.lite.TFLiteConverter.from_concrete_functions([frozen]), **settings)


def from_module(module: Any, *signatures: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(
            module, folder, {name: getattr(module, name).get_concrete_function() for name in signatures}
        )
        return convert(tf.lite.TFLiteConverter.from_saved_model(folder))


def from_keras(
    shape: list[int | None], network: Callable[[Any], Any], dtype: str = "float32", **settings: Any
) -> bytes:
    inputs = keras.Input(batch_shape=shape, dtype=dtype)
    model = keras.Model(inputs, network(inputs))
    model.set_weights(
        [np.abs(noise(*v.shape)) + 0.5 if "variance" in v.name else noise(*v.shape) / 4 for v in model.weights]
    )
    return from_function(lambda value: model(value), tf.TensorSpec(shape, dtype), **settings)


def chain(*steps: Any) -> Callable[[Any], Any]:
    def network(value: Any) -> Any:
        for step in steps:
            value = step(value)
        return value

    return network


def u_net(image: Any) -> Any:
    skip = chain(
        layers.Conv2D(4, 3, padding="same", dilation_rate=2),
        layers.BatchNormalization(),
        layers.PReLU(shared_axes=[1, 2]),
    )(image)
    low = chain(layers.MaxPooling2D(), layers.SeparableConv2D(4, 3, padding="same", activation="hard_silu"))(skip)
    gate = chain(layers.GlobalAveragePooling2D(keepdims=True), layers.Dense(4, "sigmoid"))(low)
    grown = [layers.Conv2DTranspose(2, 3, 2, "same")(low * gate), layers.UpSampling2D(interpolation="bilinear")(low)]
    return chain(layers.Concatenate(), layers.GroupNormalization(2), layers.Conv2D(3, 1, activation="softmax"))(
        [skip, *grown]
    )


def transformer(tokens: Any) -> Any:
    hidden = layers.Embedding(9, 8, mask_zero=True)(tokens)
    hidden = layers.LayerNormalization()(hidden + layers.MultiHeadAttention(2, 4)(hidden, hidden, use_causal_mask=True))
    return chain(layers.Dense(6, "gelu"), layers.GlobalAveragePooling1D())(hidden)


def keras_models() -> Iterator[Case]:
    model = from_keras([None, None, None, 3], u_net)
    yield Case("a U-Net at two sizes", model, interpret(model, [[noise(1, 4, 6, 3)], [noise(2, 8, 4, 3)]]))
    model = from_keras([1, 4, 4, 3], u_net, optimizations=[tf.lite.Optimize.DEFAULT], supported_types=[tf.float16])
    yield Case("a U-Net with float16 weights", model, interpret(model, [[noise(1, 4, 4, 3)]]))
    model = from_keras([None, None], transformer, "int32")
    tokens = [[np.array(rows, "int32")] for rows in ([[3, 1, 8, 0]], [[2, 5], [7, 0]])]
    yield Case("a transformer at two lengths", model, interpret(model, tokens))
    model = from_keras(
        [2, 4, 3],
        chain(
            layers.Conv1D(4, 2, padding="causal"),
            layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
            layers.GRU(2),
        ),
    )
    yield Case("Keras's LSTM and GRU, as loops", model, interpret(model, [[noise(2, 4, 3)]]))

    def spectrogram(samples: Any) -> Any:
        return tf.math.log(tf.abs(tf.signal.stft(samples, 12, 5, 16)) + 1)

    model = from_function(spectrogram, tf.TensorSpec([None]))
    yield Case("a spectrogram at two lengths", model, interpret(model, [[noise(40)], [noise(23)]]))


class Stream(tf.Module):  # type: ignore[misc]
    """A convolution that keeps its past inputs, a counter that a branch within a loop changes, and a second entry."""

    def __init__(self) -> None:
        self.kernel = tf.Variable(noise(3, 2, 2))
        self.past = tf.Variable(noise(1, 2, 2))
        self.count = tf.Variable(5)

    @tf.function(input_signature=[tf.TensorSpec([1, 2, 2])])  # type: ignore[misc]
    def step(self, frames: Any) -> Any:
        window = tf.concat([self.past, frames], 1)
        self.past.assign(window[:, -2:])
        for i in tf.range(2):
            if frames[0, i, 0] > 0:
                self.count.assign_add(i + 1)
        return {"filtered": tf.nn.conv1d(window, self.kernel, 1, "VALID"), "count": self.count + 0}

    @tf.function(input_signature=[tf.TensorSpec([None, 2]), tf.TensorSpec([])])  # type: ignore[misc]
    def project(self, rows: Any, gain: Any) -> Any:
        return {"projected": rows @ self.kernel[0] * gain}


def by_signature(name: str, model: bytes, signature: str, feeds: list[dict[str, np.ndarray]]) -> Case:
    runner = open_interpreter(model).get_signature_runner(signature)
    return Case(name, model, [(inputs, runner(**inputs)) for inputs in feeds], signature=signature)


def control_flow() -> Iterator[Case]:
    def branch(values: Any, flag: Any) -> Any:
        return tf.cond(flag, lambda: tf.tile(values, [2]), lambda: tf.exp(values[1:]))

    model = from_function(branch, tf.TensorSpec([3]), tf.TensorSpec([], tf.bool))
    yield Case(
        "branches with different shapes",
        model,
        interpret(model, [[noise(3), np.array(flag)] for flag in (True, False)]),
    )

    def grow(values: Any, limit: Any) -> Any:
        return tf.while_loop(
            lambda kept: tf.size(kept) < limit,
            lambda kept: [tf.concat([kept * 0.5, values], 0)],
            [values],
            shape_invariants=[tf.TensorShape([None])],
        )

    model = from_function(grow, tf.TensorSpec([2]), tf.TensorSpec([], tf.int32))
    yield Case("a loop that grows a value", model, interpret(model, [[noise(2), np.array(n, "int32")] for n in (7, 0)]))

    model = from_module(Stream(), "step", "project")
    yield by_signature("variables", model, "step", [{"frames": noise(1, 2, 2, low=-0.5)} for _ in range(3)])
    yield by_signature("a second signature", model, "project", [{"rows": noise(3, 2), "gain": np.array(2, "float32")}])

    # The interpreter resizes what it reads from a variable only if no shape is declared for it.
    def handle(operand: Operand) -> Op:
        return Op("VAR_HANDLE", [], [operand], options("VarHandle", container="", sharedName="seen"))

    first, second, seen, longer = Operand("resource"), Operand("resource"), Operand(), Operand()
    yield from cases(
        "a variable that grows",
        Graph(
            [
                Op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1)),
                handle(first),
                Op("READ_VARIABLE", [first], [seen]),
                Op("CONCATENATION", [seen, x(2)], [longer], options("Concatenation")),
                Op("ASSIGN_VARIABLE", [first, longer], []),
            ],
            outputs=[longer],
        ),
        Graph([handle(second), Op("ASSIGN_VARIABLE", [second, w(1)], [])]),
        runs=3,
    )

    inner, result = Operand(shape=[2, 3]), Operand(shape=[2, 3])
    composite = table(
        "StableHLOCompositeOptions", name="lanewise.test", decompositionSubgraphIndex=1, compositeAttributes=[]
    )
    yield from cases(
        "a composite",
        Graph([Op("STABLEHLO_COMPOSITE", [x(2, 3)], [result], composite)]),
        Graph([Op("TANH", [inner], [Operand(shape=[2, 3])])], [inner]),
    )


def sparse_weights() -> Iterator[Case]:
    for name, mask in (
        ("single", random.random((32, 16)) < 0.1),
        ("blocks of", (random.random((32, 4)) < 0.2).repeat(4, 1)),
    ):
        kernel = (noise(32, 16) + 3) * mask
        layer = Op(
            "FULLY_CONNECTED", [x(2, 16), const(kernel), w(32)], [Operand(shape=[2, 32])], options("FullyConnected")
        )
        model = mlir_sparsify(write(Graph([layer])))
        assert any(tensor.sparsity for tensor in schema.ModelT.InitFromPackedBuf(model).subgraphs[0].tensors)
        yield Case(f"{name} sparse weights", model, interpret(model, [[noise(2, 16)]]))

    # Blocks of 2 x 2, whose columns are visited first.
    def dense(size: int) -> Any:
        return table("DimensionMetadata", denseSize=size)

    rows = table(
        "DimensionMetadata",
        format=1,
        arraySegmentsType=2,
        arraySegments=table("Uint16Vector", values=[0, 1, 1, 3]),
        arrayIndicesType=1,
        arrayIndices=table("Int32Vector", values=[1, 0, 1]),
    )
    layout = table(
        "SparsityParameters",
        traversalOrder=[1, 0, 2, 3],
        blockMap=[0, 1],
        dimMetadata=[dense(3), rows, dense(2), dense(2)],
    )
    whole = Operand(shape=[4, 6])
    yield from cases(
        "DENSIFY",
        Graph(
            [
                Op("DENSIFY", [Operand("float32", [4, 6], noise(12), members={"sparsity": layout})], [whole]),
                Op("ADD", [x(4, 6), whole], [Operand()], options("Add")),
            ]
        ),
    )


def nibbles(values: np.ndarray, quantization: Any) -> Operand:
    flat = np.append(values, [0] * (values.size % 2)).astype("uint8") & 15
    return Operand("int4", list(values.shape), flat[::2] | flat[1::2] << 4, members={"quantization": quantization})


def narrow_weights() -> Iterator[Case]:
    def scaled(*scales: float) -> Any:
        return table("QuantizationParameters", scale=list(scales), zeroPoint=[0] * len(scales))

    stored, sums = (Operand("int8", members={"quantization": scaled(scale)}) for scale in (1 / 64, 1 / 32))
    bias = Operand("int32", [3], np.array([40, -7, 0], "int32"), members={"quantization": scaled(1 / 1024)})
    kernel = nibbles(random.integers(-7, 8, (3, 1, 1, 5)), scaled(1 / 16))
    for case in cases(
        "4-bit weights",
        Graph(
            [
                Op("QUANTIZE", [x(1, 2, 2, 5)], [stored]),
                Op("CONV_2D", [stored, kernel, bias], [sums], options("Conv2D", strideH=1, strideW=1)),
            ]
        ),
    ):
        case.steps = 1
        yield case
    yield from cases(
        "a 4-bit embedding",
        Graph(
            [
                Op(
                    "EMBEDDING_LOOKUP",
                    [fed([2, 0]), nibbles(random.integers(-7, 8, (3, 4)), scaled(0.1, 0.2, 0.3))],
                    [Operand()],
                )
            ]
        ),
    )

    # Tensor 1 holds the scales. No reference kernel takes blocks, so the expected values are NumPy's.
    values, scales, rows = random.integers(-7, 8, (3, 8)), noise(3, 2, low=0.1).astype("float16"), x(2, 8)
    blocks = table(
        "QuantizationParameters",
        detailsType=2,
        details=table("BlockwiseQuantization", scales=1, zeroPoints=-1, blockSize=4),
    )
    unused = Operand()
    graph = Graph(
        [
            Op("DEQUANTIZE", [const(scales, "float16")], [unused]),
            Op("FULLY_CONNECTED", [rows, nibbles(values, blocks), None], [Operand()], options("FullyConnected")),
        ]
    )
    yield from cases(
        "weights quantized in blocks",
        graph,
        expected=[(rows.value @ (values * scales.astype("float32").repeat(4, 1)).T).astype("float32")],
    )

    truncated = (noise(3).view("uint32") >> 16).astype("uint16")
    widened = Operand()
    yield from cases(
        "bfloat16 weights",
        Graph(
            [
                Op("CAST", [Operand("bfloat16", [3], truncated)], [widened]),
                Op("MUL", [x(3), widened], [Operand()], options("Mul")),
            ]
        ),
    )


def label_metadata(file_name: str) -> bytes:
    """The part of the metadata schema that attaches a file of labels to the first output."""
    builder = flatbuffers.Builder()
    name = builder.CreateString(file_name)
    builder.StartObject(3)
    builder.PrependUOffsetTRelativeSlot(0, name, 0)
    builder.PrependInt8Slot(2, 2, 0)
    # A tensor's files, a subgraph's outputs, the model's subgraphs.
    return pack_metadata(builder, builder.EndObject(), [6, 3, 3])


def containers() -> Iterator[Case]:
    model = from_keras([1, 5], layers.Dense(3), _experimental_use_buffer_offset=True)
    assert any(buffer.offset > 1 for buffer in schema.ModelT.InitFromPackedBuf(model).buffers)
    yield Case("buffers after the FlatBuffer", model, interpret(model, [[noise(1, 5)]]))

    tables = schema.ModelT.InitFromPackedBuf(
        write(Graph([Op("FULLY_CONNECTED", [x(1, 2), w(4, 2), None], [Operand()], options("FullyConnected"))]))
    )
    tables.metadata = [table("Metadata", name="TFLITE_METADATA", buffer=len(tables.buffers))]
    tables.buffers.append(table("Buffer", data=list(label_metadata("classes.txt"))))
    file = io.BytesIO(pack(tables))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo("labelling_guide.txt"), "Not these.")
        archive.writestr(zipfile.ZipInfo("classes.txt"), "\ufeffcat\r\n\r\nsea lion\r\ncafé\r\n")
    yield Case("a metadata archive", file.getvalue(), interpret(file.getvalue(), [[noise(1, 2)]]))


def without_oracle() -> list[Case]:
    """Models that tflite.test.ts loads by name."""

    def single(name: str, op: Op) -> Case:
        return Case(name, write(Graph([op])), [])

    settings = bytes(flexbuffers.Dumps({"gain": 2.5, "name": "é", "sizes": [1, -300], "inner": {"on": True}}))
    step, result = Operand(), Operand()
    looped = Operand(shape=[1])
    return [
        single("edge tpu", Op("edgetpu-custom-op", [x(1)], [Operand()], b"\0")),
        Case(
            "flex",
            from_function(
                lambda value: tf.math.erf(value),
                tf.TensorSpec([2]),
                supported_ops=[tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS],
            ),
            [],
        ),
        Case("unknown", write(Graph([Op("SKIP_GRAM", [x(2)], [step]), Op("Mystery", [step], [result], b"\0")])), []),
        single("custom", Op("Amplify", [x(2)], [Operand()], settings)),
        single("raw options", Op("Inspect", [x(2)], [Operand()], b"\1\2\xff")),
        single(
            "recursive", Op("STABLEHLO_COMPOSITE", [x(1)], [looped], table("StableHLOCompositeOptions", name="self"))
        ),
        single("uniform", Op("RANDOM_UNIFORM", [fed([1])], [Operand()], options("Random", seed=1, seed2=2))),
        single("normal", Op("RANDOM_STANDARD_NORMAL", [fed([1])], [Operand()], options("Random", seed=1, seed2=2))),
        single(
            "multinomial",
            Op("MULTINOMIAL", [x(1, 3), const(4000)], [Operand("int64")], options("Random", seed=1, seed2=2)),
        ),
    ]


if __name__ == "__main__":
    families = keras_models, control_flow, sparse_weights, narrow_weights, containers
    write_cases("formats/tflite_models.json.gz", [case for family in families for case in family()])
    write_cases("formats/tflite_samples.json.gz", without_oracle())
