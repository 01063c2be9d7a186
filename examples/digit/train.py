"""Trains digit.tflite on MNIST, and saves one of the test pictures as sample.png.

Usage: python train.py FOLDER, with tensorflow-cpu 2.19.1. FOLDER holds MNIST's four unpacked IDX files.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

HERE = Path(__file__).parent
SIDE = 28
EPOCHS = 6
BATCH = 128


def read_mnist(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    images = np.fromfile(folder / f"{part}-images-idx3-ubyte", np.uint8, offset=16)
    labels = np.fromfile(folder / f"{part}-labels-idx1-ubyte", np.uint8, offset=8)
    return images.reshape(-1, SIDE, SIDE, 1), labels


def make_network() -> keras.Model:
    """Takes light ink on a dark ground, from 0 to 1, and gives each digit's probability."""
    image = keras.Input((SIDE, SIDE, 1), name="image")
    x = image
    for filters, size, stride in [(16, 5, 2), (32, 3, 2), (48, 3, 2)]:
        x = keras.layers.Conv2D(filters, size, stride, padding="same", use_bias=False)(x)
        x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x))
    x = keras.layers.Dropout(0.2)(keras.layers.Flatten()(x))
    return keras.Model(image, keras.layers.Dense(10, activation="softmax")(x))


def train(network: keras.Model, images: np.ndarray, labels: np.ndarray) -> None:
    # Digits drawn with a mouse or a finger are less tidy than MNIST's.
    distorted = keras.Sequential(
        [
            keras.layers.RandomRotation(0.04, fill_mode="constant"),
            keras.layers.RandomZoom(0.15, 0.15, fill_mode="constant"),
            keras.layers.RandomTranslation(0.08, 0.08, fill_mode="constant"),
            network,
        ]
    )
    rate = keras.optimizers.schedules.CosineDecay(4e-3, EPOCHS * len(images) // BATCH)
    distorted.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    distorted.fit(images / np.float32(255), labels, batch_size=BATCH, epochs=EPOCHS, verbose=2)


def convert(network: keras.Model) -> bytes:
    single = keras.Input(batch_shape=(1, SIDE, SIDE, 1), name="image")
    return tf.lite.TFLiteConverter.from_keras_model(keras.Model(single, network(single))).convert()


def main() -> None:
    keras.utils.set_random_seed(1)
    folder = Path(sys.argv[1])
    network = make_network()
    train(network, *read_mnist(folder, "train"))

    images, labels = read_mnist(folder, "t10k")
    guesses = network.predict(images / np.float32(255), batch_size=1000, verbose=0).argmax(1)
    print(f"Test accuracy: {(guesses == labels).mean():.2%}. sample.png shows a {labels[0]}.")
    (HERE / "digit.tflite").write_bytes(convert(network))
    (HERE / "sample.png").write_bytes(tf.io.encode_png(images[0]).numpy())


if __name__ == "__main__":
    main()
