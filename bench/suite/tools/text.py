"""scikit-learn's text pipelines, as skl2onnx converts them, on seeded prose."""

import shutil
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.tools.cell import Cell, Subject
from suite.workloads import Tensors

WORD_COUNT = 60_000
TOPIC_COUNT = 4
TRAINING_TEXTS = 1000
LEAST_WORDS, MOST_WORDS = 20, 300
MOST_TERMS = 30_000
LOCALE = "C.UTF-8"  # ONNX Runtime's default is en_US.UTF-8, which many machines lack
SEPARATORS = [" ", "[.]", r"\?", ",", ";", ":", "!"]


@cache
def lexicon() -> NDArray[Any]:
    """The commonest words first, which are also the shortest."""
    rng = np.random.default_rng(0)
    syllables = [
        f"{onset}{vowel}{coda}"
        for onset in ["", *"bcdfghlmnprstvw", "st", "th"]
        for vowel in "aaeeeiioouaaeeeiioué"
        for coda in ["", "", "n", "r", "s"]
    ]
    lengths = 1 + np.log(np.arange(1, WORD_COUNT + 1)).astype(int) // 4
    drawn = rng.integers(len(syllables), size=(WORD_COUNT, lengths.max())).tolist()
    words = [[syllables[i] for i in row[:n]] for row, n in zip(drawn, lengths, strict=True)]
    return np.array(["".join(word) for word in words], object)


def prose(count: int, seed: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Texts and their topics. Words follow Zipf's law, and each topic has its own rare ones."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(TOPIC_COUNT, size=count)
    texts = []
    for topic in topics:
        ranks = (WORD_COUNT ** rng.random(rng.integers(LEAST_WORDS, MOST_WORDS))).astype(int)
        words = lexicon()[np.where(ranks < 50, ranks, ranks + 7 * topic) % WORD_COUNT]
        sentences = [" ".join(words[i : i + 12]) for i in range(0, len(words), 12)]
        texts.append(" ".join(f"{each.capitalize()}{rng.choice([*'..,?'])}" for each in sentences))
    return np.array(texts, object), topics


def texts(count: int) -> Tensors:
    return {"text": prose(count, seed=1)[0][:, None]}


def rows(count: int, seed: int = 1) -> Tensors:
    bodies, topics = prose(count, seed)
    titles = np.array([" ".join(body.split()[:6]) for body in bodies], object)
    prices = topics + np.random.default_rng(seed).normal(size=count)
    return {
        "title": titles[:, None],
        "text": bodies[:, None],
        "price": prices.astype(np.float32)[:, None],
    }


# ---- Pipelines. scikit-learn is slow to import, so that is left until one is wanted. ----


def words_into_logistic() -> list[Any]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    return [TfidfVectorizer(), LogisticRegression()]


def counts_into_bayes() -> list[Any]:
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.naive_bayes import MultinomialNB

    return [CountVectorizer(), TfidfTransformer(), MultinomialNB()]


def pairs_into_svm() -> list[Any]:
    from skl2onnx.sklapi import TraceableTfidfVectorizer
    from sklearn.svm import LinearSVC

    pairs = TraceableTfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, max_features=MOST_TERMS)
    return [pairs, LinearSVC(random_state=0)]


def characters_into_sgd() -> list[Any]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import SGDClassifier

    triples = TfidfVectorizer(analyzer="char", ngram_range=(1, 3))
    return [triples, SGDClassifier(loss="log_loss", random_state=0)]


def counts_into_forest() -> list[Any]:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction.text import CountVectorizer

    return [CountVectorizer(binary=True), RandomForestClassifier(50, max_depth=20, random_state=0)]


def words_into_svd() -> list[Any]:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    return [TfidfVectorizer(), TruncatedSVD(64, n_iter=1, random_state=0)]


def columns_into_logistic() -> list[Any]:
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    parts = (CountVectorizer(), "title"), (TfidfVectorizer(), "text"), (StandardScaler(), ["price"])
    return [make_column_transformer(*parts), LogisticRegression()]


def convert(pipeline: Any, inputs: Tensors, **options: Any) -> Any:
    """`options` are for each vectoriser. Probabilities come as a tensor."""
    import skl2onnx
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType
    from skl2onnx.sklapi import TraceableTfidfVectorizer, register  # noqa: F401
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
    from sklearn.svm import LinearSVC

    vectorisers = CountVectorizer, TfidfVectorizer, TraceableTfidfVectorizer
    by_model: dict[Any, Any] = dict.fromkeys(vectorisers, {"locale": LOCALE} | options)
    last = pipeline[-1]
    if hasattr(last, "classes_"):  # without an entry it is given zipmap, which it may refuse
        by_model[id(last)] = {} if isinstance(last, LinearSVC) else {"zipmap": False}
    types = [
        (name, (StringTensorType if x.dtype == object else FloatTensorType)([None, *x.shape[1:]]))
        for name, x in inputs.items()
    ]
    with warnings.catch_warnings(action="ignore"):  # that characters "may not work"
        return skl2onnx.convert_sklearn(pipeline, initial_types=types, options=by_model)


def save(steps: Callable[[], list[Any]], path: Path, is_table: bool, **options: Any) -> None:
    import pandas as pd
    from sklearn.pipeline import make_pipeline

    bodies, topics = prose(TRAINING_TEXTS, seed=0)
    inputs = rows(TRAINING_TEXTS, seed=0) if is_table else texts(1)
    data = pd.DataFrame({name: x[:, 0] for name, x in inputs.items()}) if is_table else bodies
    pipeline = make_pipeline(*steps()).fit(data, topics)
    path.write_bytes(convert(pipeline, inputs, **options).SerializeToString())


def keep(subject: Subject, source: Path, made: Path) -> None:
    """A pipeline has no file before the tool's."""
    shutil.copy(source, made)


def cell(
    title: str, steps: Callable[[], list[Any]], is_table: bool = False, **options: Any
) -> Cell:
    saver = partial(save, steps, is_table=is_table, **options)
    return Cell("skl2onnx", Subject(title, saver, rows if is_table else texts, 256, 16), keep)


CELLS = [
    cell("TF-IDF, logistic", words_into_logistic),
    cell("Counts, naive Bayes", counts_into_bayes),
    cell("Word pairs, linear SVM", pairs_into_svm),
    cell("Characters, SGD", characters_into_sgd),
    cell("Separators, forest", counts_into_forest, separators=SEPARATORS),
    cell("TF-IDF, SVD", words_into_svd, tokenexp=r"\b\w\w+\b", keep_empty_string=True),
    cell("Two texts and a number", columns_into_logistic, is_table=True),
]
