"""Trains tree ensembles of everyday sizes for `npm run bench -- --folder DIR`, each for 1,000 rows and for one.

Run with scikit-learn, lightgbm, skl2onnx, onnxmltools and onnxruntime: python bench/make_forests.py DIR
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import datasets, ensemble

FEATURES, TRAINED, TIMED = 30, 5000, 1000
ROWS, CLASSES = datasets.make_classification(TRAINED + TIMED, FEATURES, n_informative=15, n_classes=5, random_state=0)
ROWS = ROWS.astype("float32")
TARGETS = {"binary": CLASSES % 2, "five_classes": CLASSES, "regression": ROWS[:, :8].sum(1) * ROWS[:, 8] + CLASSES}


def models() -> Iterator[tuple[str, onnx.ModelProto]]:
    """Each has its library's default settings, which give 100 trees or rounds. ONNX Runtime Web cannot run ZipMap."""
    for task, targets in TARGETS.items():
        data = ROWS[:TRAINED], targets[:TRAINED]
        is_real = task == "regression"
        boosted = (lightgbm.LGBMRegressor if is_real else lightgbm.LGBMClassifier)(verbose=-1).fit(*data)
        types = [("X", FloatTensorType([None, FEATURES]))]
        yield f"lightgbm_{task}", onnxmltools.convert_lightgbm(boosted, initial_types=types, zipmap=False)
        forest = (ensemble.RandomForestRegressor if is_real else ensemble.RandomForestClassifier)(random_state=0)
        yield f"forest_{task}", to_onnx(forest.fit(*data), ROWS[:1], options=None if is_real else {"zipmap": False})


def main(folder: Path) -> None:
    for name, model in models():
        session = onnxruntime.InferenceSession(model.SerializeToString())
        for count in TIMED, 1:
            golden = folder / f"{name}_{count}.onnx.golden"
            golden.mkdir(parents=True, exist_ok=True)
            onnx.save(model, golden.with_suffix(""))
            np.save(golden / "input_0.npy", ROWS[-count:])
            for index, output in enumerate(session.run(None, {"X": ROWS[-count:]})):
                np.save(golden / f"output_{index}.npy", output)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
