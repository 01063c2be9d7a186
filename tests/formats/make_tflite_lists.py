"""Models that keep TensorFlow's tensor lists, with TensorFlow's own outputs.

Run with tensorflow-cpu 2.19.1: python -m tests.formats.make_tflite_lists
"""

from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tests.support.case_file import Case, write_cases

random = np.random.default_rng(0)
layers = tf.keras.layers
FEATURES = 3


def case(name: str, function: Callable[[tf.Tensor], tf.Tensor]) -> Case:
    inputs = [random.uniform(-1, 1, (batch, steps, FEATURES)).astype("float32") for batch, steps in [(1, 4), (2, 7)]]
    inputs[1][0, 5:] = 0
    expected = [np.array(function(tf.constant(x))) for x in inputs]
    traced = tf.function(function).get_concrete_function(tf.TensorSpec([None, None, FEATURES], name="x"))
    frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    converter._experimental_lower_tensor_list_ops = False
    return Case(name, converter.convert(), [({"x": x}, {"Identity": y}) for x, y in zip(inputs, expected)])


def network(*parts: layers.Layer) -> Callable[[tf.Tensor], tf.Tensor]:
    model = tf.keras.Sequential([layers.Input([None, FEATURES]), *parts])
    return lambda x: model(x)


def pushed(x: tf.Tensor) -> tf.Tensor:
    empty = tf.raw_ops.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=tf.int32)
    items = tf.raw_ops.TensorListPushBack(input_handle=empty, tensor=tf.shape(x)[1])
    items = tf.raw_ops.TensorListPushBack(input_handle=items, tensor=tf.raw_ops.TensorListLength(input_handle=items))
    return tf.raw_ops.TensorListStack(input_handle=items, element_shape=-1, element_dtype=tf.int32)


def partly_set(x: tf.Tensor) -> tf.Tensor:
    rows = tf.TensorArray(tf.float32, tf.shape(x)[1], element_shape=[FEATURES])
    steps = tf.TensorArray(tf.float32, tf.shape(x)[1]).unstack(x[0])
    return rows.write(1, steps.read(tf.shape(x)[0])).stack()


def rewritten(x: tf.Tensor) -> tf.Tensor:
    # Without the write, the converter would read the tensor and make no list.
    steps = tf.TensorArray(tf.float32, tf.shape(x)[1], clear_after_read=False).unstack(x[0]).write(1, x[0, 3] * 2)
    return steps.stack() + steps.read(tf.shape(x)[0])


def grown(x: tf.Tensor) -> tf.Tensor:
    """Of four steps it keeps none. Of seven it leaves gaps, and then writes the first item again."""
    items = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[FEATURES])
    for step in tf.range(4, tf.shape(x)[1]):
        items = items.write((step - 4) * 3 % 6, x[0, step - 4])
    return items.stack()


def cases() -> Iterator[Case]:
    tf.keras.utils.set_random_seed(0)
    yield case("a Keras LSTM", network(layers.LSTM(4)))
    yield case("two Keras GRUs", network(layers.GRU(4, return_sequences=True), layers.GRU(2, go_backwards=True)))
    both_ways = layers.Bidirectional(layers.LSTM(2, return_sequences=True))
    yield case("a masked Keras LSTM in both directions", network(layers.Masking(), both_ways))
    yield case("a list that is pushed to", pushed)
    yield case("a list that is only partly set", partly_set)
    yield case("a list from a tensor, which is written and read", rewritten)
    yield case("a list that grows", grown)


if __name__ == "__main__":
    write_cases("formats/tflite_lists.json.gz", list(cases()))
