"""Writes tflite_strings.json: models with strings and hash tables, and what TensorFlow's interpreter makes of them.

Run it from the project's root, with tensorflow-cpu 2.19.1: python -m tests.formats.make_tflite_strings
"""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tests.formats.tflite_writer import Graph, Op, Operand, const, fed, interpret, write

WORDS = ["the", "café", "", "漢字", "cat"]


def plain(tensor: np.ndarray) -> dict[str, Any]:
    if tensor.dtype.kind in "OS":
        return {"type": "string", "dims": tensor.shape, "data": [item.decode() for item in tensor.flat]}
    return {"type": tensor.dtype.name, "dims": tensor.shape, "data": tensor.flatten().tolist()}


def case(name: str, model: bytes, *values: np.ndarray) -> dict[str, Any]:
    [(inputs, outputs)] = interpret(model, [list(values)])
    return {
        "name": name,
        "model": base64.b64encode(model).decode(),
        "inputs": {key: plain(value) for key, value in inputs.items()},
        "outputs": {key: plain(value) for key, value in outputs.items()},
    }


def converted(name: str, function: Callable[..., Any], value: np.ndarray, table: Any = None) -> dict[str, Any]:
    module = tf.Module()
    module.table = table
    module.call = tf.function(function, input_signature=[tf.TensorSpec([None] * value.ndim, tf.constant(value).dtype)])
    converter = tf.lite.TFLiteConverter.from_concrete_functions([module.call.get_concrete_function()], module)
    return case(name, converter.convert(), value)


def table_of(keys: Any, values: Any, default: Any) -> Any:
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def all_cases() -> list[dict[str, Any]]:
    texts = np.array([[word.encode() for word in row] for row in [["cat", "dog", ""], ["漢字", "the", "cafe"]]])
    numbers = tf.constant([5, 1 << 40, -3, 0, 9], tf.int64)
    to_number, to_word = table_of(WORDS, numbers, -1), table_of(numbers, WORDS, "?")
    wanted = fed([7, 2, -4, 3])
    lookup = Op(
        "HASHTABLE_LOOKUP",
        [wanted, const([-4, 3, 7]), const([[1.0, 2], [3, 4], [5, 6]])],
        [Operand(), Operand("uint8")],
    )
    return [
        converted("words to numbers", lambda x: (to_number.lookup(x), to_number.size()), texts, to_number),
        converted("numbers to words", to_word.lookup, np.array([9, 1 << 40, 4, -3], "int64"), to_word),
        converted("labels by index", lambda x: tf.gather(WORDS, x), np.array([3, 1, 1, 2], "int32")),
        converted("comparing and tiling", lambda x: (x == "cat", x != "", tf.tile(x, [1, 2])), texts),
        case("the older lookup", write(Graph([lookup])), wanted.value),
    ]


if __name__ == "__main__":
    Path(__file__).with_name("tflite_strings.json").write_text(json.dumps(all_cases(), ensure_ascii=False) + "\n")
