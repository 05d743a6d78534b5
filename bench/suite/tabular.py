"""Models of tables, trained on seeded data and converted as their users do.

None ends in ZipMap: ONNX Runtime would spend its time making a Python dictionary for each row.
"""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import skl2onnx
from numpy.typing import NDArray
from onnxmltools.convert.common import data_types as lightgbm_types
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from suite.workloads import Tensors

TRAINING_ROWS = 5000
NUMBER_COUNT = 20
WORD_COUNT = 3
VOCABULARY = np.array([f"word {index}" for index in range(12)], object)
MISSING_SHARE = 0.05


def numbers(count: int) -> Tensors:
    random = np.random.default_rng(count)
    return {"numbers": random.standard_normal((count, NUMBER_COUNT), dtype=np.float32)}


def numbers_with_gaps(count: int) -> Tensors:
    table = numbers(count)["numbers"]
    table[np.random.default_rng(0).random(table.shape) < MISSING_SHARE] = np.nan
    return {"numbers": table}


def numbers_and_words(count: int) -> Tensors:
    words = np.random.default_rng(count).choice(VOCABULARY, (count, WORD_COUNT))
    return numbers_with_gaps(count) | {"words": words}


def _classes(count: int) -> NDArray[Any]:
    """For the training rows: a noisy function of several features, so that trees grow deep."""
    x, random = numbers(TRAINING_ROWS)["numbers"], np.random.default_rng(0)
    scores = np.sin(x[:, :8]) @ random.standard_normal((8, count))
    scores[:, 0] += x[:, 8] * x[:, 9]
    return np.asarray(np.argmax(scores + random.normal(0, 0.5, scores.shape), axis=1))


def _save(model: Any, path: Path, **more_inputs: object) -> None:
    inputs = [("numbers", FloatTensorType([None, NUMBER_COUNT])), *more_inputs.items()]
    converted = skl2onnx.convert_sklearn(model, initial_types=inputs, options={"zipmap": False})
    path.write_bytes(converted.SerializeToString())


def save_pipeline(path: Path) -> None:
    columns = list(range(NUMBER_COUNT + WORD_COUNT))
    features = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), columns[:NUMBER_COUNT]),
            ("words", OneHotEncoder(handle_unknown="ignore"), columns[NUMBER_COUNT:]),
        ]
    )
    table = np.hstack(list(numbers_and_words(TRAINING_ROWS).values()))
    model = make_pipeline(features, LogisticRegression()).fit(table, _classes(3))
    _save(model, path, words=StringTensorType([None, WORD_COUNT]))


def save_forest(path: Path) -> None:
    model = RandomForestClassifier(100, random_state=0)
    _save(model.fit(numbers(TRAINING_ROWS)["numbers"], _classes(3)), path)


def save_lightgbm(path: Path) -> None:
    model = lightgbm.LGBMClassifier(n_estimators=300, random_state=0, n_jobs=1, verbose=-1)
    model.fit(numbers_with_gaps(TRAINING_ROWS)["numbers"], _classes(2))
    inputs = [("numbers", lightgbm_types.FloatTensorType([None, NUMBER_COUNT]))]
    converted = onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=False)
    path.write_bytes(converted.SerializeToString())
