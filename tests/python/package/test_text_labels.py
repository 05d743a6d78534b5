"""Classifying and tagging texts, in Python and as jobs."""

import csv
import json
import pickle
import random
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors

import leat
import leat.ray
import pretrained
import text_models
from labelling import CLASSES, entities, ranked, save_classifier, save_tagger, softmax, text_logits
from leat.text import Classifier, Embedder, Reranker, Tagger
from text_models import POSITIONS, text_command

pytestmark = pytest.mark.usefixtures("folder")

FORMATS = ["jsonl", "csv", "parquet", "npy", "npz", "safetensors"]
_WORDS = ["water", "mill", "wheel", "Water", "café", "水", "7", "😀", "mill", "#"]
TEXTS = [" ".join(random.Random(n).choices(_WORDS, k=n)) for n in [*range(36), 300]]


def close(expected):
    return pytest.approx(expected, abs=1e-5)


def expected_labels(text, count=1, activate=softmax):
    pairs = ranked(activate(text_logits(text)), count)
    return [{"label": label, "score": close(score)} for label, score in pairs]


def expected_entities(text, **options):
    return [
        {"start": start, "end": end, "label": label, "score": close(score)}
        for start, end, label, score in entities(text, **options)
    ]


def write_texts(texts, name="in.jsonl"):
    Path(name).write_text(
        "".join(json.dumps({"id": i, "text": t}) + "\n" for i, t in enumerate(texts))
    )
    return name


def read_arrays(path):
    """With labels as text, or empty for a record that has failed."""
    if path.endswith(".npy"):
        return {name: np.load(path)[name] for name in np.load(path).dtype.names}
    if path.endswith(".npz"):
        return dict(np.load(path))
    with safetensors.safe_open(path, "np") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return arrays | {
            "label": np.array([*json.loads(file.metadata()["label"]), ""])[arrays["label"]]
        }


def read_labels(path, count):
    """A list of results for each record, or None."""
    if path.endswith(".jsonl"):
        rows = map(json.loads, Path(path).read_text().splitlines())
        columns = [(row.get("label"), row.get("score")) for row in rows]
    elif path.endswith(".parquet"):
        columns = [(row["label"], row["score"]) for row in pq.read_table(path).to_pylist()]
    elif path.endswith(".csv"):
        rows = pd.read_csv(path).replace("'=1+1", "=1+1").astype(object).fillna("")
        names = [[f"{n}_{i}" for i in range(count)] if count else n for n in ("label", "score")]
        columns = zip(*(rows[n].to_numpy().tolist() for n in names), strict=True)
    else:
        arrays = read_arrays(path)
        columns = zip(arrays["label"].tolist(), arrays["score"].tolist(), strict=True)

    lists = columns if count else (([label], [score]) for label, score in columns)
    return [
        [{"label": a, "score": b} for a, b in zip(labels, scores, strict=True)]
        if labels and labels[0]
        else None
        for labels, scores in lists
    ]


def read_entities(path, record_count):
    if path.endswith(".jsonl"):
        return [json.loads(line).get("entities") for line in Path(path).read_text().splitlines()]
    if path.endswith(".parquet"):
        return pq.read_table(path)["entities"].to_pylist()
    if path.endswith(".csv"):
        with open(path, newline="") as file:
            return [json.loads(row["entities"] or "null") for row in csv.DictReader(file)]
    table = pd.DataFrame(read_arrays(path))
    own = (table[table["record"] == i].drop(columns="record") for i in range(record_count))
    return [rows.to_dict("records") for rows in own]


# ---- Classifying ----


def test_labels():
    classifier = Classifier(save_classifier("model"))
    assert classifier.labels == tuple(CLASSES)
    assert classifier.classify(TEXTS) == [expected_labels(text)[0] for text in TEXTS]
    assert classifier.classify(TEXTS[3], top_k=2) == expected_labels(TEXTS[3], 2)
    assert Classifier("model", top_k=9).classify(TEXTS[:1]) == [expected_labels("", 4)]
    assert classifier.classify([]) == []


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


@pytest.mark.parametrize(
    ("problem", "given", "activate"),
    [
        ("single_label_classification", None, softmax),
        ("multi_label_classification", None, sigmoid),
        ("regression", None, np.asarray),
        ("regression", "sigmoid", sigmoid),
    ],
)
def test_scores_are_made_as_the_config_says(problem, given, activate):
    classifier = Classifier(save_classifier("model", problem_type=problem), activation=given)
    assert classifier.classify("mill 7", top_k=4) == expected_labels("mill 7", 4, activate)


def test_a_lone_class_without_a_name_gets_a_sigmoid():
    config = {"max_position_embeddings": POSITIONS, "num_labels": 1}
    result = Classifier(text_models.save("model", {"config.json": config}, scores=True)).classify(
        "7"
    )
    assert result["label"] == "LABEL_0" and 0 < result["score"] < 1


@pytest.mark.parametrize("top_k", [None, 1, 3])
@pytest.mark.parametrize("ending", FORMATS)
def test_labels_in_each_format(ending, top_k):
    texts = [None, *TEXTS, 5, "mill"]
    classifier = Classifier(save_classifier("model"), top_k=top_k)
    summary = classifier.classify_files(write_texts(texts), f"out.{ending}", keep_going=True)

    count = top_k if (ending, top_k) != ("csv", 1) else None  # a lone column has no number
    expected = [expected_labels(t, top_k or 1) if isinstance(t, str) else None for t in texts]
    assert read_labels(f"out.{ending}", count) == expected
    assert (summary.failed, summary.cut) == (2, sum(len(t.split()) > POSITIONS - 2 for t in TEXTS))


@pytest.mark.parametrize("length", [4, 5, 6])
def test_only_what_loses_a_token_counts_as_cut(length):
    write_texts(["mill 7", "mill 7 7"])
    embedder = Embedder(text_models.save("model"), max_length=length)
    assert embedder.embed_files("in.jsonl", "out.npy").cut == (length < 5)
    reranker = Reranker(text_models.save("pairs", scores=True), max_length=length + 2)
    assert reranker.score_files("in.jsonl", "out.npy", query="mill").cut == (length < 5)


def test_the_command_classifies():
    write_texts(["mill", "7 " * 20])
    words = "classify", save_classifier("model"), "in.jsonl", "--keep", "id", "-o", "-"
    process = text_command(*words, "--top-k", "2", "--sigmoid")
    choice, summary = process.stderr.splitlines()
    assert choice == "model: at most 12 tokens (config.json), 4 labels with a sigmoid (as given)"
    assert summary.endswith("; 1 had a text that was too long, and was cut")

    labels, scores = zip(*ranked(sigmoid(text_logits("mill")), 2), strict=True)
    first = json.loads(process.stdout.splitlines()[0])
    assert first == {"id": 0, "label": list(labels), "score": close(list(scores))}


# ---- Tagging ----


@pytest.mark.parametrize("stride", [None, 1, 9])
def test_entities_in_texts_of_any_length(stride):
    tagger = Tagger(save_tagger("model"), stride=stride)
    expected = [expected_entities(text, stride=stride or 3) for text in TEXTS]
    assert tagger.labels == ("PER", "LOC")
    assert tagger.tag(TEXTS) == expected
    assert expected[-1][-1]["end"] > len(TEXTS[-1]) - 20


def test_entities_written_out():
    text = "😀 water mill\t7 wheel wheel  水 mill"
    found = Tagger(save_tagger("model")).tag(text)
    assert [(text[each["start"] : each["end"]], each["label"]) for each in found] == [
        *(("water mill", "PER"), ("wheel", "LOC"), ("wheel  水", "LOC"), ("mill", "PER"))
    ]


@pytest.mark.parametrize("ending", FORMATS)
def test_entities_in_each_format(ending):
    texts = [None, *TEXTS, 5, TEXTS[-1]]
    summary = Tagger(save_tagger("model")).tag_files(
        write_texts(texts), f"out.{ending}", keep_going=True
    )
    failed = None if ending in FORMATS[:3] else []
    expected = [expected_entities(text) if isinstance(text, str) else failed for text in texts]
    assert read_entities(f"out.{ending}", len(texts)) == expected
    assert (summary.records, summary.failed, summary.cut) == (len(texts), 2, 0)


# ---- Both ----

JOBS = {"classify": save_classifier, "tag": save_tagger}


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("verb", JOBS)
def test_an_empty_input_gives_an_empty_output(verb, ending):
    Path("in.txt").touch()
    task = (Tagger if verb == "tag" else Classifier)(JOBS[verb]("model"))
    getattr(task, f"{verb}_files")("in.txt", output := f"out.{ending}")
    assert (read_entities(output, 0) if verb == "tag" else read_labels(output, None)) == []


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("verb", JOBS)
def test_a_job_goes_on_from_its_checkpoint(verb, ending):
    kind = Tagger if verb == "tag" else Classifier
    run = getattr(kind(JOBS[verb]("model"), threads=1), f"{verb}_files")
    source, output = write_texts([*TEXTS * 20, None, "mill"]), f"out.{ending}"
    with pytest.raises(leat.Error, match="record 740"):
        run(source, output, checkpoint_seconds=1e-9)

    other = kind("model", **{"stride" if verb == "tag" else "top_k": 2})
    with pytest.raises(leat.Error, match="how records are encoded"):
        getattr(other, f"{verb}_files")(source, output)

    resumed, whole = (run(source, name, keep_going=True) for name in (output, f"whole.{ending}"))
    assert resumed.resumed > 0 and resumed.cut == whole.cut
    assert Path(output).read_bytes() == Path(f"whole.{ending}").read_bytes()


@pytest.mark.parametrize("verb", JOBS)
def test_shards_join_up(verb):
    words = verb, JOBS[verb]("model"), write_texts(TEXTS), "--keep", "id", "-o", "-"
    shards = [text_command(*words, "--shard", f"{i}/2").stdout for i in range(2)]
    assert all(shards) and "".join(shards) == text_command(*words, "--threads", "1").stdout


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Classifier(save_tagger("m")), "it labels tokens, so tag with it"),
        (lambda: Tagger(save_classifier("m")), "so classify with it"),
        (lambda: Classifier(save_classifier("m", id2label={0: "a"})), "4 classes, .* has 1 labels"),
        (lambda: Classifier(save_classifier("m", id2label={1: "a"})), "no text for class 0"),
        (lambda: Classifier(save_classifier("m", problem_type="odd")), 'problem_type = "odd"'),
        (lambda: Classifier(save_classifier("m"), activation="relu"), "activation is 'relu'"),
        (lambda: Classifier(save_classifier("m"), top_k=0), "top_k"),
        (lambda: Tagger(save_tagger("m"), stride=10), "expected less than 10"),
        (lambda: Tagger(save_tagger("m")).tag(["a", None]), "text 1 is of type NoneType"),
        (lambda: Tagger(save_tagger("m")).tag_files("a", "b", top_k=2), "no option 'top_k'"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(leat.Error, match=message):
        make()


@pytest.mark.parametrize("ending", FORMATS[:3])
def test_true_labels_are_kept_beside_the_model_s(ending):
    Path("in.csv").write_text("text,label,input_label\nmill,calm,x\n")
    run = Classifier(save_classifier("model")).classify_files
    run("in.csv", output := f"out.{ending}", keep="label")
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet}.get(
        ending, partial(pd.read_json, lines=True)
    )
    [row] = read(output).replace("'=1+1", "=1+1").to_dict("records")
    assert row == {"input_label": "calm", **expected_labels("mill")[0]}
    with pytest.raises(leat.Error, match='"label" is both an output and a kept column'):
        run("in.csv", output, keep=["label", "input_label"])


def test_an_empty_text_without_special_tokens_is_a_bad_record():
    folder = save_classifier("model")
    (folder / "tokenizer.json").write_text(
        json.dumps(text_models.TOKENIZER | {"post_processor": None})
    )
    classifier = Classifier(folder)
    table = classifier.run_table(pa.table({"text": ["7", "", "mill"]}), keep_going=True)
    assert table.select([0, 1]).to_pylist()[::2] == classifier.classify(pa.array(["7", "mill"]))
    assert "the text is empty" in table["error"][1].as_py()
    with pytest.raises(leat.InvalidArgumentError, match="the text is empty"):
        classifier.classify("")


def test_an_adapter_is_never_passed_over():
    folder = pretrained.save_checkpoint("model", "bert.ForSequenceClassification").parent
    (folder / "adapter_config.json").write_text("{}")
    for load in Classifier, Tagger, leat.load:
        with pytest.raises(leat.UnsupportedError, match="adapter"):
            load(folder)


def test_the_command_says_that_it_passes_over_a_checkpoint():
    (save_classifier("model") / "model.safetensors").touch()
    process = text_command("classify", "model", write_texts(["7"]), "-o", "-")
    assert process.stderr.splitlines()[0].endswith("runs its model.onnx, and not its safetensors")


def test_tables_in_memory():
    frame = pd.DataFrame({"id": range(len(TEXTS)), "body": TEXTS})
    tagged = Tagger(save_tagger("tagger")).run_table(frame, "body", keep="id")
    assert tagged.column_names == ["id", "entities"]
    assert tagged["entities"].to_pylist() == list(map(expected_entities, TEXTS))

    scores = Reranker(text_models.save("pairs", scores=True)).run_table(
        frame.assign(q="7"), ["q", "body"]
    )
    assert scores["score"].to_pylist() == close(
        text_models.scores([("7", t) for t in TEXTS]).tolist()
    )


def test_a_pickle_finds_its_model_from_elsewhere_and_notices_a_change(folder, monkeypatch):
    stored = pickle.dumps(Classifier(save_classifier("model"), top_k=2, threads=1))
    monkeypatch.chdir("/")
    copy = pickle.loads(stored)
    assert (copy.classify("mill"), copy.model.threads) == (expected_labels("mill", 2), 1)

    save_classifier(folder / "model", id2label=dict(enumerate("abcd")))
    with pytest.raises(leat.FileError, match="is not the one that was pickled"):
        pickle.loads(stored)


@pytest.mark.parametrize("make_batch", [dict, pa.table])
def test_batches_of_ray(make_batch):
    batch = make_batch({"id": np.arange(len(TEXTS)), "text": np.array(TEXTS, object)})
    labelled = pa.table(leat.ray.Predictor(Classifier(save_classifier("model")))(batch))
    assert labelled.column_names == ["id", "text", "label", "score"]
    assert labelled.select([2, 3]).to_pylist() == [expected_labels(text)[0] for text in TEXTS]

    tagged = leat.ray.Predictor(Tagger(save_tagger("tagger")), columns="text")(batch)
    assert pa.table(tagged)["entities"].to_pylist() == list(map(expected_entities, TEXTS))
