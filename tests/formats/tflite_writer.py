"""Writes small .tflite files operator by operator, and records what TensorFlow's interpreter makes of them."""

from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from tests.support.case_file import Case, Tensors

random = np.random.default_rng(6)
Resolver = tf.lite.experimental.OpResolverType
FIRST_VERSIONS = {"BROADCAST_TO": 2}


@dataclass(eq=False)
class Operand:
    """A tensor: an input that is fed `value`, a constant that holds it, or else a result."""

    dtype: str = "float32"
    shape: list[int] = field(default_factory=list)
    value: np.ndarray | None = None
    is_fed: bool = False
    #: Further members of the schema's Tensor.
    members: dict[str, Any] = field(default_factory=dict)


def array(values: Any, dtype: str | None = None) -> np.ndarray:
    result = np.array(values, dtype)
    narrow = {"int64": "int32", "float64": "float32"}.get(result.dtype.name)
    return result.astype(narrow) if narrow and not dtype else result


def fed(values: Any, dtype: str | None = None) -> Operand:
    value = array(values, dtype)
    return Operand(value.dtype.name, list(value.shape), value, True)


def const(values: Any, dtype: str | None = None) -> Operand:
    value = array(values, dtype)
    return Operand(value.dtype.name, list(value.shape), value)


def noise(*shape: int, low: float = -2, high: float = 2) -> np.ndarray:
    """Multiples of 1/64, which compress well."""
    return (np.round(random.uniform(low, high, shape) * 64) / 64).astype("float32")


def x(*shape: int, low: float = -2, high: float = 2) -> Operand:
    return fed(noise(*shape, low=low, high=high))


def w(*shape: int) -> Operand:
    return const(noise(*shape) / 4)


def state(*shape: int) -> Operand:
    return Operand("float32", list(shape), members={"isVariable": True})


def table(kind: str, /, **members: Any) -> Any:
    result = getattr(schema, f"{kind}T")()
    for name, value in members.items():
        assert hasattr(result, name), name
        setattr(result, name, value)
    return result


def options(kind: str, /, **members: Any) -> Any:
    return table(f"{kind}Options", **members)


@dataclass
class Op:
    name: str
    inputs: list[Operand | None]
    outputs: list[Operand]
    #: A table of builtin options, or a custom operator's bytes.
    options: Any = None


@dataclass
class Graph:
    ops: list[Op]
    #: By default, the fed operands and the last operator's outputs.
    inputs: list[Operand] | None = None
    outputs: list[Operand] | None = None

    def fed(self) -> list[Operand]:
        found = [operand for op in self.ops for operand in op.inputs if operand and operand.is_fed]
        return list(dict.fromkeys(found)) if self.inputs is None else self.inputs


def add_operator(model: Any, op: Op, indices: dict[Operand | None, int]) -> Any:
    code = getattr(schema.BuiltinOperator, op.name, schema.BuiltinOperator.CUSTOM)
    custom_name = op.name if code == schema.BuiltinOperator.CUSTOM else None
    model.operatorCodes.append(
        table(
            "OperatorCode",
            builtinCode=code,
            deprecatedBuiltinCode=min(code, 127),
            customCode=custom_name,
            version=FIRST_VERSIONS.get(op.name, 1),
        )
    )
    node = table(
        "Operator",
        opcodeIndex=len(model.operatorCodes) - 1,
        inputs=[indices[t] for t in op.inputs],
        outputs=[indices[t] for t in op.outputs],
    )
    kind = type(op.options).__name__[:-1]
    if isinstance(op.options, bytes):
        node.customOptions = list(op.options)
    elif hasattr(schema.BuiltinOptions, kind):
        node.builtinOptions, node.builtinOptionsType = op.options, getattr(schema.BuiltinOptions, kind)
    elif op.options:
        node.builtinOptions2, node.builtinOptions2Type = op.options, getattr(schema.BuiltinOptions2, kind)
    return node


def add_graph(model: Any, graph: Graph, dynamic: bool) -> None:
    operands = graph.fed() + [t for op in graph.ops for t in op.inputs + op.outputs if t]
    indices: dict[Operand | None, int] = {None: -1}
    tensors = []
    for operand in dict.fromkeys(operands):
        indices[operand] = len(tensors)
        tensor = table(
            "Tensor",
            name=f"t{len(tensors)}",
            shape=operand.shape,
            hasRank=True,
            **operand.members,
            type=getattr(schema.TensorType, operand.dtype.upper()),
        )
        if operand.value is not None and not operand.is_fed:
            tensor.buffer = len(model.buffers)
            model.buffers.append(table("Buffer", data=np.frombuffer(operand.value.tobytes(), "uint8")))
        elif dynamic and operand.is_fed and len(operand.shape) > 1:
            tensor.shapeSignature = [-1] * (len(operand.shape) - 1) + operand.shape[-1:]
        tensors.append(tensor)
    outputs = graph.ops[-1].outputs if graph.outputs is None else graph.outputs
    model.subgraphs.append(
        table(
            "SubGraph",
            tensors=tensors,
            inputs=[indices[t] for t in graph.fed()],
            outputs=[indices[t] for t in outputs],
            operators=[add_operator(model, op, indices) for op in graph.ops],
        )
    )


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def pack_metadata(builder: flatbuffers.Builder, inner: int, slots: list[int]) -> bytes:
    """Puts a table into a list of one at each slot in turn, of which the last is the root's."""
    for slot in slots:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(inner)
        items = builder.EndVector()
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, items, 0)
        inner = builder.EndObject()
    builder.Finish(inner, b"M001")
    return bytes(builder.Output())


def write(*graphs: Graph, dynamic: bool = False) -> bytes:
    """With `dynamic`, all but the last dimension of each input are left open."""
    model = table("Model", version=3, subgraphs=[], operatorCodes=[], buffers=[schema.BufferT()])
    for graph in graphs:
        add_graph(model, graph, dynamic)
    return pack(model)


def open_interpreter(model: bytes, kernels: Any = Resolver.BUILTIN_REF) -> Any:
    """The plain optimized kernels stand in where the reference set lacks an operator."""
    try:
        return tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    except ValueError:
        return tf.lite.Interpreter(
            model_content=model, experimental_op_resolver_type=Resolver.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        )


def interpret(
    model: bytes, feeds: list[list[np.ndarray]], kernels: Any = Resolver.BUILTIN_REF
) -> list[tuple[Tensors, Tensors]]:
    """Runs one interpreter on each list of inputs in turn."""
    interpreter = open_interpreter(model, kernels)
    interpreter.allocate_tensors()
    runs = []
    for values in feeds:
        inputs = list(zip(interpreter.get_input_details(), values, strict=True))
        if any(tuple(detail["shape"]) != value.shape for detail, value in inputs):
            for detail, value in inputs:
                interpreter.resize_tensor_input(detail["index"], value.shape)
            interpreter.allocate_tensors()
        for detail, value in inputs:
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        outputs = {d["name"]: interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()}
        runs.append(({detail["name"]: value for detail, value in inputs}, outputs))
    return runs


def cases(
    name: str,
    *graphs: Graph,
    runs: int = 1,
    kernels: Any = Resolver.BUILTIN_REF,
    expected: list[np.ndarray] | None = None,
) -> list[Case]:
    """The model with fixed and with dynamic dimensions. `expected` stands in where no kernel of TensorFlow's runs."""
    model = write(*graphs)
    values = [operand.value for operand in graphs[0].fed() if operand.value is not None]
    if expected is None:
        recorded = interpret(model, [values] * runs, kernels)
    else:
        graph = schema.ModelT.InitFromPackedBuf(model).subgraphs[0]
        recorded = [
            (
                {f"t{i}": value for i, value in zip(graph.inputs, values, strict=True)},
                {f"t{i}": value for i, value in zip(graph.outputs, expected, strict=True)},
            )
        ]
    dynamic = write(*graphs, dynamic=True)
    return [Case(name, model, recorded)] + ([Case(f"{name}, dynamic", dynamic, recorded)] if dynamic != model else [])
