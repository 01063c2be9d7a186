"""Small models as skl2onnx and onnxmltools export them, with ONNX Runtime's outputs.

Run with scikit-learn, lightgbm, xgboost, skl2onnx, onnxmltools and onnxruntime: python -m tests.ml.make_exports
"""

from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import xgboost
from onnxmltools.convert.common import data_types as booster_types
from skl2onnx import convert_sklearn, to_onnx
from skl2onnx.common import data_types
from sklearn import compose, decomposition, ensemble, impute, linear_model, naive_bayes, neighbors
from sklearn import neural_network, preprocessing, svm, tree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from tests.support.case_file import Case, Tensors, write_cases

random = np.random.default_rng(0)
ROWS = (random.normal(size=(160, 5)) * [1, 3, 0.2, 10, 1] + [0, 5, 0, 100, -2]).astype("float32")
ROWS[:, 4] = random.integers(0, 6, len(ROWS))
GAPPED = np.where(random.random(ROWS.shape) < 0.15, np.float32("nan"), ROWS)
REALS = ROWS[:, 0] + ROWS[:, 1] * ROWS[:, 2] + np.isin(ROWS[:, 4], [1, 4]) * 2
CLASSES = {
    "two classes": (REALS > 0.5).astype("int64"),
    "four classes": np.digitize(REALS, [-0.5, 0.5, 2]),
    "named classes": np.array(["low", "middle", "h\u00f6her"])[np.digitize(REALS, [0, 1.5])],
}
TRAINED, TRIED = slice(0, 141), slice(141, None)


def case(name: str, model: onnx.ModelProto, feeds: Tensors) -> Case:
    """One run of a batch, and one of a single row."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    names = [port.name for port in session.get_outputs()]
    batches = [feeds, {key: rows[:1] for key, rows in feeds.items()}]
    runs = [(batch, dict(zip(names, session.run(None, batch)))) for batch in batches]
    return Case(name, model.SerializeToString(), runs)


def exported(name: str, estimator: Any, targets: np.ndarray | None, rows: np.ndarray = ROWS, **options: Any) -> Case:
    estimator.fit(rows[TRAINED], None if targets is None else targets[TRAINED])
    return case(name, to_onnx(estimator, rows[:1], **options), {"X": rows[TRIED]})


def scaled(estimator: Any) -> Any:
    return make_pipeline(preprocessing.StandardScaler(), estimator)


def classifiers() -> Iterator[Case]:
    for kind, targets in CLASSES.items():
        estimators = {
            "logistic regression": scaled(linear_model.LogisticRegression()),
            "ridge": scaled(linear_model.RidgeClassifier()),
            "linear SVC": svm.LinearSVC(),
            "SVC": svm.SVC(gamma="auto"),
            "polynomial SVC with chances": scaled(svm.SVC(kernel="poly", coef0=1, probability=True, random_state=0)),
            "tree": tree.DecisionTreeClassifier(random_state=0),
            "random forest": ensemble.RandomForestClassifier(7, max_depth=5, random_state=0),
            "gradient boosting": ensemble.GradientBoostingClassifier(n_estimators=5, random_state=0),
            "AdaBoost": ensemble.AdaBoostClassifier(n_estimators=3, random_state=0),
            "naive Bayes": naive_bayes.GaussianNB(),
            "neighbours": neighbors.KNeighborsClassifier(3),
            "perceptron": scaled(neural_network.MLPClassifier((6,), max_iter=20, random_state=0)),
        }
        for name, estimator in estimators.items():
            yield exported(f"{name}, {kind}", estimator, targets)


def regressors() -> Iterator[Case]:
    pairs = np.stack([REALS, ROWS[:, 0]], 1)
    yield exported("linear regression of two targets", linear_model.LinearRegression(), pairs)
    yield exported("extra trees of two targets", ensemble.ExtraTreesRegressor(3, max_depth=4, random_state=0), pairs)
    doubles, result = ROWS.astype("float64"), [("y", data_types.FloatTensorType([None, 1]))]
    yield exported("a tree of doubles", tree.DecisionTreeRegressor(max_depth=5), REALS, doubles, final_types=result)
    yield exported("boosted regression", ensemble.GradientBoostingRegressor(n_estimators=9, random_state=0), REALS)
    yield exported("sigmoid SVR", scaled(svm.SVR(kernel="sigmoid")), REALS)
    yield exported("one-class SVM", scaled(svm.OneClassSVM()), None)
    forest = ensemble.IsolationForest(n_estimators=2, max_samples=16, random_state=0)
    yield exported("isolation forest", forest, None, target_opset={"": 17, "ai.onnx.ml": 3})
    near = neighbors.KNeighborsRegressor(3)
    yield exported("neighbours by CDist", near, REALS, options={id(near): {"optim": "cdist"}})


def pipelines() -> Iterator[Case]:
    steps = [impute.SimpleImputer(), preprocessing.RobustScaler(), preprocessing.Normalizer("l1"), decomposition.PCA(3)]
    yield exported("imputed and scaled", make_pipeline(*steps, preprocessing.Binarizer(threshold=0.1)), None, GAPPED)

    colours = np.array(["red", "green", "bl\u00e5"])[random.integers(0, 3, len(ROWS))]
    table = np.column_stack([colours.astype(object), colours[::-1], ROWS[:, 4].astype("int64"), GAPPED[:, 0]])
    encoders = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False), [0]),
        (preprocessing.OrdinalEncoder(), [1]),
        (preprocessing.OneHotEncoder(sparse_output=False), [2]),
        (impute.SimpleImputer(), [3]),
    )
    model = make_pipeline(encoders, linear_model.LogisticRegression()).fit(table, CLASSES["named classes"])
    columns = {
        "colour": (data_types.StringTensorType, str),
        "trim": (data_types.StringTensorType, str),
        "size": (data_types.Int64TensorType, "int64"),
        "weight": (data_types.FloatTensorType, "float32"),
    }
    types = [(name, kind([None, 1])) for name, (kind, _) in columns.items()]
    table[-1, 0] = "unseen"
    feeds = {name: table[TRIED, i : i + 1].astype(dtype) for i, (name, (_, dtype)) in enumerate(columns.items())}
    yield case("columns of mixed types", convert_sklearn(model, initial_types=types), feeds)

    texts = np.array([" ".join(random.choice(["ripe", "pear", "fast", "car", "old"], 4)) for _ in range(30)])
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), naive_bayes.MultinomialNB())
    model.fit(texts, ["pear" in text for text in texts] * np.int64(1))
    types = [("X", data_types.StringTensorType([None]))]
    options = {TfidfVectorizer: {"locale": "C"}}
    yield case("texts", convert_sklearn(model, initial_types=types, options=options), {"X": texts[:9]})


def boosters() -> Iterator[Case]:
    types = [("X", booster_types.FloatTensorType([None, ROWS.shape[1]]))]
    feeds = {"X": GAPPED[TRIED]}
    light = {"n_estimators": 6, "min_child_samples": 4, "min_data_per_group": 4, "cat_smooth": 1, "verbose": -1}
    for kind, targets in [*list(CLASSES.items())[:2], ("regression", REALS)]:
        is_real = kind == "regression"
        model = (lightgbm.LGBMRegressor if is_real else lightgbm.LGBMClassifier)(num_leaves=9, **light)
        model.fit(GAPPED[TRAINED], targets[TRAINED], categorical_feature=[4])
        yield case(f"LightGBM, {kind}", onnxmltools.convert_lightgbm(model, initial_types=types), feeds)
        model = (xgboost.XGBRegressor if is_real else xgboost.XGBClassifier)(n_estimators=5, max_depth=3)
        model.fit(GAPPED[TRAINED], targets[TRAINED])
        yield case(f"XGBoost, {kind}", onnxmltools.convert_xgboost(model, initial_types=types), feeds)


if __name__ == "__main__":
    write_cases("ml/exports.json.gz", [*classifiers(), *regressors(), *pipelines(), *boosters()])
