"""The operators of ai.onnx.ml that prepare features, and linear models in their rarer forms."""

import numpy as np
import pytest

import leat
from harness import check, graph_model, ints, load, node, random, run_reference
from ml_harness import DOMAIN, check_ml, check_model, ml_model, run_ml, strings

DTYPES = [np.float32, np.float64, np.int32, np.int64]
WORDS = strings([["cat", "dog"], ["", "émeu"], ["cow", "cat"], ["dog", "Dog"], ["ca", "cats"]])


def floats(count, seed=1):
    return random(count, seed=seed).tolist()


# ---- Numbers ----


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("count", [1, 7])
def test_scaler(dtype, count):
    attributes = {"offset": floats(count), "scale": floats(count, 2), "tolerance": 0}
    check_ml("Scaler", [random((3001, 7), dtype)], **attributes)


@pytest.mark.parametrize("norm", ["MAX", "L1", "L2"])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_normalizer(norm, dtype):
    x = random((9, 4), dtype)
    x[3], x[4] = 0, -abs(x[4])
    check_ml("Normalizer", [x], norm=norm)


def sparse_rows(count, width):
    """From none of a row's features to all of them."""
    shares = np.resize([0, 0.01, 1, 1, 0.02, 0.04, 0.001], count)[:, None]
    return random((count, width)) * (np.random.default_rng(0).random((count, width)) < shares)


@pytest.mark.parametrize("norm", ["MAX", "L1", "L2"])
@pytest.mark.parametrize("width", [15, 16, 1030])
def test_normalizer_of_sparse_rows_of_any_scale(norm, width):
    x = np.clip(sparse_rows(21, width), -3, 3)
    x = (x * np.repeat([1, 1e38, 1e-42], 7)[:, None]).astype(np.float32)
    wide = x.astype(np.float64)
    norms = {"MAX": wide.max(1), "L1": abs(wide).sum(1), "L2": np.linalg.norm(wide, axis=1)}[norm]
    expected = (wide / np.where(norms == 0, 1, norms)[:, None]).astype(np.float32)
    check_ml("Normalizer", [x], norm=norm, expected=[expected])


def test_normalizer_of_a_vector():
    check("Normalizer", [random(5)], domain=DOMAIN, norm="L2")


@pytest.mark.parametrize("missing", [np.nan, -1.0])
@pytest.mark.parametrize("count", [1, 11])
def test_imputer(missing, count):
    x = np.random.default_rng(0).choice(np.float32([np.nan, -1, 2]), (9, 11))
    values = {"imputed_value_floats": floats(count), "replaced_value_float": missing}
    (y,) = check_ml("Imputer", [x], **values)
    check_ml("Imputer", [x.astype(np.float64)], expected=[y.astype(np.float64)], **values)


def test_imputer_keeps_large_integers():
    x = np.random.default_rng(0).choice(ints(2**60, 2**60 + 1), (9, 2))
    check_ml("Imputer", [x], imputed_value_int64s=[2**61 + 1, 5], replaced_value_int64=2**60)


@pytest.mark.parametrize("dtype", DTYPES)
def test_binarizer(dtype):
    x = (np.arange(24).reshape(6, 2, 2) % 5).astype(dtype)
    check_ml("Binarizer", [x], threshold=2.0, expected=[(x > 2).astype(dtype)])


# ---- Look-ups ----

LISTS = {
    "strings": (["cat", "", "émeu"], WORDS),
    "int64s": ([4, -(2**62), 0], ints(4, 5, 0, -(2**62), 2**62, 4)),
    "floats": ([0.5, np.nan, 0.0], np.float32([0.5, np.nan, 0, 0.25, np.inf, 0.5])),
}


@pytest.mark.parametrize("keys", LISTS)
@pytest.mark.parametrize(("values", "default"), [("strings", "?"), ("int64s", 9), ("floats", 1.5)])
@pytest.mark.parametrize("has_default", [False, True])
def test_label_encoder(keys, values, default, has_default):
    attributes = {f"keys_{keys}": LISTS[keys][0], f"values_{values}": LISTS[values][0][::-1]}
    attributes[f"default_{values[:-1]}"] = default if has_default else None
    check_ml("LabelEncoder", [LISTS[keys][1]], 4, **attributes)


def test_label_encoder_with_many_keys_in_tensors():
    keys = np.random.default_rng(0).permutation(4000)[:2048] / 8
    tensors = {"values_tensor": np.arange(2048, dtype=np.int16), "default_tensor": np.int16([-7])}
    x = np.arange(4000) / 8
    check_ml("LabelEncoder", [x], 4, keys_tensor=keys, expected=run_reference, **tensors)


def test_the_last_of_equal_keys_counts():
    (y,) = run_ml("LabelEncoder", [ints(1)], 4, keys_int64s=[1, 2, 1], values_int64s=[5, 6, 7])
    assert y.tolist() == [7]


@pytest.mark.parametrize("x", [WORDS, ints(0, 1, 2, -1, 7, 1)], ids=["strings", "integers"])
def test_mappings_that_go_both_ways(x):
    defaults = {"default_string": "?", "default_int64": -5}
    check_ml("LabelEncoder", [x], classes_strings=["dog", "cat"], **defaults)
    check_ml("CategoryMapper", [x], cats_strings=["dog", "cat"], cats_int64s=[7, 1], **defaults)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_one_hot_encoder(dtype):
    x = (np.arange(-4, 20).reshape(12, 2) / 2).astype(dtype)
    check_ml("OneHotEncoder", [x], cats_int64s=[3, -1, 0, 8])


def test_one_hot_encoder_of_strings():
    check_ml("OneHotEncoder", [WORDS], cats_strings=["dog", "", "cat"])


def test_nan_is_no_category():
    (y,) = run_ml("OneHotEncoder", [np.float32([np.nan, 0])], cats_int64s=[0])
    assert y.tolist() == [[0], [1]]


# ---- Columns ----


@pytest.mark.parametrize("shape", [(5,), (1500, 5), (2, 3, 5)])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_array_feature_extractor(shape, dtype):
    inputs = [random(shape, dtype), ints(4, 0, 0, 2).reshape(2, 2)]
    check("ArrayFeatureExtractor", inputs, constants=[1], domain=DOMAIN)


def test_records_may_be_the_extractors_indices():
    nodes = [node("ArrayFeatureExtractor", "names x", "y", domain=DOMAIN)]
    inputs = {"x": np.arange(300_000).reshape(-1, 1) % 3}
    model = graph_model(nodes, inputs, ["y"], {"names": ints(5, 6, 7)}, guise="batch")
    check_model(model, inputs)
    assert load(model).info()["batches"]["split"]


def test_feature_vectorizer_pads_and_cuts():
    inputs = [random((6, 2)), random((6, 4), seed=1), random((6, 1), seed=2)]
    check_ml("FeatureVectorizer", inputs, inputdimensions=[3, 2, 1])


@pytest.mark.parametrize(
    ("name", "labels"),
    [("classlabels_int64s", [2**60 + 1, -1]), ("classlabels_strings", ["a", "é"])],
)
def test_zip_map_is_dense_and_has_labels(name, labels):
    x = random((6, 2))
    check_ml("ZipMap", [x], expected=[x], **{name: labels})
    model = load(ml_model("ZipMap", [x], **{name: labels}))
    assert model.outputs[0].labels == tuple(labels)
    assert model.info()["outputs"][0]["labels"] == labels
    assert model.inputs[0].labels is None


# ---- Linear models, as converters do not write them ----


@pytest.mark.parametrize("dtype", DTYPES)
def test_linear_classifier_of_any_type(dtype):
    weights = {"coefficients": floats(12), "intercepts": floats(3), "classlabels_ints": [5, 6, 7]}
    check_ml("LinearClassifier", [random((600, 4), dtype)], outputs=2, tolerance=1e-4, **weights)


@pytest.mark.parametrize("first_weight", [1.0, np.inf])
def test_a_linear_model_of_sparse_and_dense_rows(first_weight):
    x = sparse_rows(70, 1030).astype(np.float32)
    x[1, -1], x[6, 500] = 1, np.nan
    weights = {"coefficients": [first_weight, *floats(3 * 1030 - 1)], "intercepts": floats(3)}
    check_ml("LinearRegressor", [x], targets=3, tolerance=1e-4, **weights)


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC"])
def test_two_classes_share_a_vector(transform):
    weights = {"coefficients": floats(4), "intercepts": [0.1], "classlabels_ints": [0, 1]}
    margins = random((20, 4)) @ np.float32(floats(4)) + np.float32(0.1)
    scores = np.stack([-margins, margins], axis=1)
    expected = [(margins > 0) * 1, scores if transform == "NONE" else 1 / (1 + np.exp(-scores))]
    weights |= {"post_transform": transform, "expected": expected}
    check_ml("LinearClassifier", [random((20, 4))], outputs=2, **weights)


def test_a_regressor_without_support_vectors_is_linear():
    weights = {"coefficients": floats(4), "rho": [0.5], "kernel_params": [0.0, 0.0, 0.0]}
    check_ml("SVMRegressor", [random((20, 4))], n_supports=0, **weights)


def test_a_linear_model_of_constants():
    nodes = [
        node("LinearRegressor", "c", "r", domain=DOMAIN, coefficients=floats(4)),
        node("Add", "x r", "y"),
    ]
    inputs = {"x": random((3, 1))}
    check_model(graph_model(nodes, inputs, ["y"], {"c": random((3, 4))}), inputs)


# ---- Refusals ----

X = random((2, 3))
MACHINE = {"classlabels_ints": [0, 1], "coefficients": [1.0, 1.0], "rho": [0.0], "outputs": 2}


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "words"),
    [
        ("Scaler", [X], {"offset": [1.0, 2.0]}, "expected 2 features"),
        ("Scaler", [WORDS], {}, "string"),
        ("Imputer", [X], {}, "no values to impute"),
        ("Imputer", [X], {"imputed_value_int64s": [1]}, "float32"),
        ("Normalizer", [X], {"norm": "L3"}, "expected one of MAX, L1, L2"),
        ("OneHotEncoder", [WORDS], {"cats_strings": ["cat"], "zeros": 0}, '"dog" is not among'),
        ("OneHotEncoder", [ints(4)], {"cats_int64s": [1], "zeros": 0}, "4 is not among"),
        ("OneHotEncoder", [X], {"cats_strings": ["cat"]}, "expected string"),
        ("OneHotEncoder", [X], {}, "no keys or categories"),
        ("CategoryMapper", [WORDS], {"cats_strings": ["a"], "cats_int64s": [1, 2]}, "2 values"),
        ("CategoryMapper", [X], {"cats_strings": ["a"], "cats_int64s": [1]}, "float32"),
        ("ArrayFeatureExtractor", [X, ints(3)], {}, "3 is outside"),
        ("FeatureVectorizer", [X], {"inputdimensions": [1, 2]}, "has 2 elements; expected 1"),
        ("FeatureVectorizer", [X], {"inputdimensions": [-1]}, "-1 columns"),
        ("ZipMap", [X], {"classlabels_int64s": [1, 2]}, "each of 2 labels"),
        ("ZipMap", [X], {}, "no classes"),
        ("LinearRegressor", [X], {"coefficients": floats(4)}, "expected 4 features"),
        ("LinearRegressor", [X], {"coefficients": floats(3), "targets": 2}, "2 equal rows"),
        ("LinearClassifier", [X], {"coefficients": floats(3), "classlabels_ints": [1]}, "1 output"),
        ("SVMRegressor", [X], {"n_supports": 2, "rho": [1.0]}, "has 0 elements; expected 2"),
        ("SVMClassifier", [X], MACHINE, "no support vectors"),
        ("SVMClassifier", [X], MACHINE | {"vectors_per_class": [3, -1]}, "-1 support vectors"),
        ("SVMClassifier", [X], MACHINE | {"vectors_per_class": [2]}, "has 1 elements; expected 2"),
        ("SVMClassifier", [X], MACHINE | {"vectors_per_class": [1, 1]}, "support_vectors"),
    ],
)
def test_refusals(op, inputs, attributes, words):
    with pytest.raises(leat.Error, match=words):
        run_ml(op, inputs, **attributes)
