"""scikit-learn's text pipelines, as skl2onnx writes them, against ONNX Runtime and themselves."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import leat
from bodies import through_a_pack
from harness import graph_model, load, node, run_oracle
from ml_harness import check_model, check_rows, strings
from suite.tools.text import SEPARATORS, convert, prose

pytestmark = pytest.mark.filterwarnings("ignore")  # of convergence, and the converter's own

ODD = ["[Update] it is, a; b", "", "ÉTÉ Été naïve 日本語 Кот", "the", "...", "123", 'say "hi" #1']
TOLERANCE = 1e-4


def short_prose(count, seed):
    texts, topics = prose(count, seed)
    return [" ".join(text.split()[:25]) for text in texts], topics


TRAINING, TOPICS = short_prose(60, 0)
TRAINING[: len(ODD)] = ODD
UNSEEN = strings([*ODD, *short_prose(20, 1)[0]])
INPUTS = {"text": UNSEEN[:, None]}


def fitted(*steps):
    return make_pipeline(*steps).fit(TRAINING, TOPICS)


def described(value):
    return " ".join(repr(value).split())


@pytest.mark.parametrize(
    ("vectoriser", "options"),
    [
        (CountVectorizer(), {}),
        (CountVectorizer(lowercase=False, binary=True), {}),
        (CountVectorizer(ngram_range=(2, 3)), {}),
        (CountVectorizer(stop_words="english", min_df=2), {}),
        (CountVectorizer(token_pattern=r"\S+"), {"locale": "C"}),
        (CountVectorizer(), {"nan": True}),
        (TfidfVectorizer(analyzer="char"), {}),
        (TfidfVectorizer(analyzer="char", ngram_range=(1, 3)), {"tokenexp": "[^\n]"}),
        (TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), {}),
        (TfidfVectorizer(norm="l1", use_idf=False), {"tokenexp": r"[\pL\pN_]{2,}"}),
        (TfidfVectorizer(norm=None), {"separators": SEPARATORS}),
        (TfidfVectorizer(), {"keep_empty_string": True}),
    ],
    ids=described,
)
@pytest.mark.parametrize("texts", [UNSEEN, UNSEEN[:, None]], ids=["vector", "column"])
def test_vectorisers(vectoriser, options, texts):
    inputs = {"text": texts}
    check_rows(convert(fitted(vectoriser), inputs, **options), inputs, tolerance=TOLERANCE)


@pytest.mark.parametrize(
    "steps",
    [
        [LogisticRegression()],
        [MultinomialNB()],
        [TfidfTransformer(), LinearSVC(random_state=0)],
        [TfidfTransformer(), SGDClassifier(random_state=0)],
        [RandomForestClassifier(7, random_state=0)],
        [TfidfTransformer(), TruncatedSVD(5, random_state=0), LogisticRegression()],
    ],
    ids=described,
)
def test_with_unicodes_letters_a_pipeline_predicts_as_scikit_learn_does(steps):
    pipeline = fitted(CountVectorizer(), *steps)
    model = convert(pipeline, INPUTS, tokenexp=r"[\pL\pN_]{2,}")
    labels, scores = check_rows(model, INPUTS, tolerance=TOLERANCE)
    is_clear = np.ptp(np.sort(scores)[:, -2:], axis=1) > TOLERANCE
    assert is_clear.sum() > len(UNSEEN) / 2
    assert labels[is_clear].tolist() == pipeline.predict(UNSEEN)[is_clear].tolist()
    np.testing.assert_array_equal(through_a_pack(load(model)).run(INPUTS)["label"], labels)


def test_two_columns_of_one_input():
    both = make_column_transformer((TfidfVectorizer(), 0), (CountVectorizer(lowercase=False), 1))
    pipeline = make_pipeline(both, LogisticRegression())
    pipeline.fit(strings([TRAINING, TRAINING[::-1]]).T, TOPICS)
    inputs = {"text": np.stack([UNSEEN, UNSEEN[::-1]], axis=1)}
    check_rows(convert(pipeline, inputs), inputs, tolerance=TOLERANCE)


@pytest.mark.parametrize("keeps_rows", [False, True])
def test_stop_words_as_older_releases_of_scikit_learn_give_them(keeps_rows):
    """A text that is a stop word is dropped from the batch, unless empty strings are kept."""
    pipeline = fitted(TfidfVectorizer())
    pipeline[0].stop_words_ = {"the", "of"}
    model = convert(pipeline, INPUTS, keep_empty_string=keeps_rows)
    (counts,) = (check_rows if keeps_rows else check_model)(model, INPUTS, tolerance=TOLERANCE)
    assert len(counts) == len(UNSEEN) - (not keeps_rows)


def test_padding_that_is_in_an_ngram_is_not_counted():
    pipeline = fitted(CountVectorizer(analyzer="char", ngram_range=(2, 2)))
    texts = strings([["it "], ["a longer text #1"]])
    (counts,) = load(convert(pipeline, INPUTS)).run({"text": texts}).values()
    np.testing.assert_array_equal(counts, pipeline.transform(texts[:, 0]).toarray())


# ---- Files ----


@pytest.fixture
def expected(folder):
    model = convert(fitted(TfidfVectorizer(), LogisticRegression()), INPUTS)
    onnx.save(model, "model.onnx")
    return run_oracle(model, INPUTS)[1]


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


TABLE = pd.DataFrame({"text": UNSEEN})
FILES = {
    "a.csv": TABLE.to_csv(index=False),
    "a.jsonl": TABLE.to_json(orient="records", lines=True),
    "a.txt": lines(UNSEEN),
    "table.txt": TABLE.assign(n=1).to_csv(index=False),
    "objects.txt": TABLE.to_json(orient="records", lines=True),
}


def scores_in(path):
    return [json.loads(line)["probabilities"] for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", [*FILES, "a.parquet"])
def test_files_of_texts(expected, folder, name):
    if name in FILES:
        (folder / name).write_text(FILES[name])
    else:
        TABLE.to_parquet(name)
    leat.load("model.onnx").run_files(name, "out.jsonl")
    np.testing.assert_allclose(scores_in(folder / "out.jsonl"), expected, atol=TOLERANCE)


def test_shards_of_lines(expected, folder, command):
    (folder / "a.txt").write_text(lines(UNSEEN[1:10]))
    (folder / "b.txt").write_text(lines(UNSEEN[10:]))
    command("run", "model.onnx", "a.txt", "b.txt", "-o", "out.jsonl")
    np.testing.assert_allclose(scores_in(folder / "out.jsonl"), expected[1:], atol=TOLERANCE)


def test_lines_have_no_columns(expected, folder, refused):
    (folder / "a.txt").write_text("review\ngood\n")
    refused("run model.onnx a.txt -o out.jsonl --header", 'it has no column "text"')


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('text\ngood\n"bad\nworse\n', "never closed"),
        ('id;"Text"\n1;"bad\n2;worse\n', "never closed"),
        ("text,text\ngood,bad\n", "rename one"),
    ],
)
def test_a_damaged_table_is_not_taken_for_lines(expected, folder, refused, content, words):
    (folder / "a.txt").write_text(content)
    refused("run model.onnx a.txt -o out.jsonl", words)


@pytest.mark.parametrize(
    "texts", [["I rate it 10 out of 10", "I rate it 2 out of 10"], ["a;1"] * 3]
)
def test_a_lone_column_of_texts_is_not_cut(folder, command, texts):
    inputs = {"text": np.array(texts, object)}
    copier = graph_model([node("Identity", "text", "y")], inputs, ["y"], guise="batch")
    (folder / "copier.onnx").write_bytes(copier.SerializeToString())
    (folder / "a.csv").write_text(lines(["text", *texts]))
    command("run", "copier.onnx", "a.csv", "-o", "out.jsonl")
    results = (folder / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["y"] for line in results] == texts
