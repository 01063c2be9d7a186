"""Writes normalized.tflite: the magnitudes of an 8 x 8 picture whose metadata states a mean of 100 and a deviation of 50.

Run with tensorflow-cpu 2.19.1: python -m tests.workbench.make_normalized
"""

from pathlib import Path

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from tests.formats.tflite_writer import Graph, Op, Operand, pack, pack_metadata, table, write, x

NORMALIZATION_OPTIONS = 1


def metadata(mean: float, deviation: float) -> bytes:
    builder = flatbuffers.Builder()
    vectors = [builder.CreateNumpyVector(np.array([value], "float32")) for value in (mean, deviation)]
    builder.StartObject(2)
    for slot, vector in enumerate(vectors):
        builder.PrependUOffsetTRelativeSlot(slot, vector, 0)
    options = builder.EndObject()
    builder.StartObject(2)
    builder.PrependUint8Slot(0, NORMALIZATION_OPTIONS, 0)
    builder.PrependUOffsetTRelativeSlot(1, options, 0)
    # A tensor's process units, a subgraph's inputs, the model's subgraphs.
    return pack_metadata(builder, builder.EndObject(), [4, 2, 3])


model = schema.ModelT.InitFromPackedBuf(write(Graph([Op("ABS", [x(1, 8, 8, 3)], [Operand(shape=[1, 8, 8, 3])])])))
model.metadata = [table("Metadata", name="TFLITE_METADATA", buffer=len(model.buffers))]
model.buffers.append(table("Buffer", data=list(metadata(100, 50))))
Path(__file__).with_name("normalized.tflite").write_bytes(pack(model))
