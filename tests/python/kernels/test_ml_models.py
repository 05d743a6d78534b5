"""What skl2onnx and onnxmltools write, against the models themselves and against ONNX Runtime."""

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import pytest
import skl2onnx
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble, linear_model, neural_network, preprocessing, svm, tree
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import leat
from harness import load, random
from ml_harness import check_rows, strings

pytestmark = pytest.mark.filterwarnings("ignore")  # of convergence, and the converters' own

TRAINING, UNSEEN = random((150, 5)), random((45, 5), seed=1)
NAMES = strings(["setosa", "ash", "élan", "oak"])
TOLERANCE = 1e-4


def signal(x):
    return np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] / 2 + x[:, 3]


def classes(count):
    scores = signal(TRAINING)
    return np.digitize(scores, np.quantile(scores, np.arange(1, count) / count))


def with_gaps(x):
    return np.where(random(x.shape, seed=2) > 1.2, np.nan, x)


def convert(model, **options):
    return skl2onnx.to_onnx(model, TRAINING[:1], options=options or None)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=TOLERANCE, atol=TOLERANCE)


def described(model):
    return " ".join(repr(model).split())


CLASSIFIERS = [
    tree.DecisionTreeClassifier(random_state=0),
    ensemble.RandomForestClassifier(7, random_state=0),
    ensemble.GradientBoostingClassifier(n_estimators=5, random_state=0),
    ensemble.AdaBoostClassifier(n_estimators=3, random_state=0),
    linear_model.LogisticRegression(),
    make_pipeline(
        preprocessing.StandardScaler(),
        preprocessing.Normalizer(),
        neural_network.MLPClassifier(4, max_iter=5, random_state=0),
    ),
]


@pytest.mark.parametrize("model", CLASSIFIERS, ids=described)
@pytest.mark.parametrize("labels", [classes(2), NAMES[classes(3)]], ids=["two", "three names"])
def test_classifiers(model, labels):
    converted = convert(model.fit(TRAINING, labels), zipmap=False)
    chosen, probabilities = check_rows(converted, {"X": UNSEEN}, tolerance=TOLERANCE)
    assert chosen.tolist() == model.predict(UNSEEN).tolist()
    assert_close(probabilities, model.predict_proba(UNSEEN))


@pytest.mark.parametrize(
    "model",
    [
        svm.LinearSVC(),
        svm.SVC(),
        svm.SVC(probability=True, random_state=0),
        svm.SVC(kernel="linear"),
        svm.SVC(kernel="poly", coef0=0.5),
        svm.NuSVC(kernel="sigmoid", gamma=0.05, coef0=0.1),
    ],
    ids=described,
)
@pytest.mark.parametrize("class_count", [2, 4])
def test_support_vector_classifiers(model, class_count):
    options = {} if isinstance(model, svm.LinearSVC) else {"zipmap": False}
    converted = convert(model.fit(TRAINING, classes(class_count) + 5), **options)
    chosen, _ = check_rows(converted, {"X": UNSEEN}, tolerance=TOLERANCE)
    assert chosen.tolist() == model.predict(UNSEEN).tolist()


@pytest.mark.parametrize(
    ("model", "target_count"),
    [
        (ensemble.ExtraTreesRegressor(5, random_state=0), 2),
        (ensemble.GradientBoostingRegressor(n_estimators=9, random_state=0), 1),
        (linear_model.Ridge(), 1),
        (linear_model.LinearRegression(), 3),
        (svm.SVR(), 1),
        (svm.NuSVR(kernel="poly", degree=4, gamma=0.1), 1),
    ],
    ids=described,
)
def test_regressors(model, target_count):
    targets = np.stack([signal(TRAINING + shift) for shift in range(target_count)], axis=1)
    converted = convert(model.fit(TRAINING, targets.squeeze()))
    (values,) = check_rows(converted, {"X": UNSEEN}, tolerance=TOLERANCE)
    assert_close(values.squeeze(), model.predict(UNSEEN))


def test_one_class_machine():
    model = svm.OneClassSVM().fit(TRAINING)
    signs, _ = check_rows(convert(model), {"X": UNSEEN}, tolerance=TOLERANCE)
    assert signs.ravel().tolist() == model.predict(UNSEEN).tolist()


@pytest.mark.parametrize("class_count", [2, 3])
def test_lightgbm_with_gaps_and_categories(class_count):
    training, unseen = with_gaps(TRAINING), with_gaps(UNSEEN)
    training[:, 3], unseen[:, 3] = np.round(2 * TRAINING[:, 3]) % 9, np.arange(len(unseen)) % 9
    small = {"min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1}
    model = lightgbm.LGBMClassifier(n_estimators=6, n_jobs=1, verbose=-1, **small)
    model.fit(training, classes(class_count), categorical_feature=[3])

    inputs = [("X", FloatTensorType([None, 5]))]
    converted = onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=False)
    assert b"BRANCH_EQ" in converted.SerializeToString()
    chosen, probabilities = check_rows(converted, {"X": unseen})
    assert chosen.tolist() == model.predict(unseen).tolist()
    assert_close(probabilities, model.predict_proba(unseen))


# ---- A pipeline of strings and numbers, which ends in ZipMap ----


def people(x, towns):
    x = with_gaps(x)
    frame = pd.DataFrame({"age": x[:, 0], "income": x[:, 3]})
    frame["town"] = pd.Series(np.resize(towns, len(x)), dtype=object)
    frame["plan"] = pd.Series(np.where(x[:, 1] > 0, "paid", "free"), dtype=object)
    return frame


@pytest.fixture(scope="module")
def pipeline():
    """The model, its file's contents, and rows with a town that it has not seen."""
    numbers = make_pipeline(SimpleImputer(), preprocessing.StandardScaler())
    features = ColumnTransformer(
        [
            ("numbers", numbers, ["age", "income"]),
            ("town", preprocessing.OneHotEncoder(handle_unknown="ignore"), ["town"]),
            ("plan", preprocessing.OrdinalEncoder(), ["plan"]),
        ]
    )
    towns = ["Oslo", "Bath, Avon", "Zürich", "007"]
    training = people(TRAINING, towns)
    model = make_pipeline(features, linear_model.LogisticRegression())
    model.fit(training, NAMES[classes(3)])
    return model, skl2onnx.to_onnx(model, training[:1]), people(UNSEEN, [*towns, "Lima"])


def test_pipeline_from_python(pipeline):
    model, converted, rows = pipeline
    loaded = load(converted)
    results = loaded.run({name: rows[[name]].to_numpy() for name in rows})
    assert [port.labels for port in loaded.outputs] == [None, tuple(model.classes_)]
    assert results["output_label"].tolist() == model.predict(rows).tolist()
    assert_close(results["output_probability"], model.predict_proba(rows))
    assert loaded.info()["batches"]["split"]


def test_pipeline_from_a_csv(pipeline, command, folder):
    model, converted, rows = pipeline
    onnx.save(converted, folder / "model.onnx")
    rows.to_csv(folder / "rows.csv", index=False, na_rep="NaN")
    command("run", "model.onnx", "rows.csv", "-o", "scores.csv")

    scores = pd.read_csv(folder / "scores.csv")
    assert scores.pop("output_label").tolist() == model.predict(rows).tolist()
    assert_close(scores.to_numpy(), model.predict_proba(rows))
    assert "with columns for ash, setosa, élan\n" in command("info", "model.onnx").stdout


@pytest.mark.parametrize("model", [CLASSIFIERS[1], CLASSIFIERS[4], svm.SVC()], ids=described)
def test_a_pack_keeps_the_model_and_its_labels(model, folder):
    original = load(convert(model.fit(TRAINING, NAMES[classes(3)])))
    original.pack(folder / "model.leat")
    packed = leat.load(folder / "model.leat")
    assert packed.outputs == original.outputs
    np.testing.assert_equal(packed.run({"X": UNSEEN}), original.run({"X": UNSEEN}))
