"""Strings: through the operators that move elements, those of their own, and files."""

import csv
import json
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto

import leat
from bodies import assert_same, check_nodes, text
from harness import check, graph_model, ints, load, node, node_model, random, run

WORDS = text(["a", "", "naïve"], ["日本", "B", "a"])


def check_node(op, inputs, outputs="y", constants=(), **attributes):
    named = {f"x{i}": x for i, x in enumerate(inputs)}
    names = list(named)
    fixed = {names[i]: named.pop(names[i]) for i in constants}
    options = {k: attributes.pop(k) for k in ["expected"] if k in attributes}
    check_nodes([node(op, names, outputs, **attributes)], [named], outputs, fixed, **options)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("Transpose", [WORDS], {}),
        ("Reshape", [WORDS, ints(-1)], {}),
        ("Concat", [WORDS, WORDS], {"axis": 1}),
        ("Gather", [WORDS, ints(2, 0)], {"axis": 1}),
        ("GatherElements", [WORDS, ints(1, 0, 1)[None]], {}),
        ("Slice", [WORDS, ints(1), ints(3), ints(1)], {}),
        ("Expand", [WORDS, ints(2, 2, 3)], {}),
        ("Tile", [WORDS, ints(2, 2)], {}),
        ("Compress", [WORDS, np.array([False, True])], {"axis": 0}),
        ("Where", [random(3, bool), WORDS, text("x")], {}),
        ("Equal", [WORDS, text("a")], {}),
        ("StringConcat", [WORDS, WORDS[:, :1]], {}),
    ],
)
def test_strings_as_inputs_and_as_constants(op, inputs, attributes):
    for constants in (range(0), range(1, len(inputs)), range(len(inputs))):
        check_node(op, inputs, constants=constants, **attributes)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("NonZero", [WORDS], {}),
        ("Pad", [WORDS, ints(1, 1, 1, 1)], {}),
        ("Add", [WORDS, WORDS], {}),
        ("ConstantOfShape", [ints(2)], {"value": text("a")}),
    ],
)
def test_other_operators_refuse_strings(op, inputs, attributes):
    with pytest.raises(NotImplementedError, match="0 is string; expected numbers"):
        run(op, inputs, **attributes)


def test_constant_nodes():
    nodes = [
        node("Constant", "", "a", value_string="é"),
        node("Constant", "", "b", value_strings=["", "x"]),
    ]
    check_nodes([*nodes, node("StringConcat", "a b", "y")], [{}], "y")
    with pytest.raises(NotImplementedError, match="string 0 is binary"):
        load(graph_model([node("Constant", "", "y", value_strings=[b"a\0b"])], {}, ["y"]))


def test_cast():
    reals = np.array([0, -1.5, 1 / 3, 1e20, 1e-7, np.inf, -np.inf, np.nan])
    for x in (reals, reals.astype(np.float32), ints(-(2**63), 7), np.array([2**64 - 1], np.uint64)):
        check_node("Cast", [x], to=TensorProto.STRING)
    check_node("Cast", [text("1e-3", "-INF", "+inf", "NaN", " 2")], to=TensorProto.FLOAT)
    check_node("Cast", [text("9007199254740993", "-12", "2.9")], to=TensorProto.INT64)
    with pytest.raises(ValueError, match='cannot cast "12x" to float32'):
        run("Cast", [text("12x")], to=TensorProto.FLOAT)


@pytest.mark.parametrize("delimiter", [None, ",", "--"])
@pytest.mark.parametrize("maxsplit", [None, 0, 1])
def test_split(delimiter, maxsplit):
    x = text(["a,b,,c", "  one two   three "], ["", "--é----,"])
    check_node("StringSplit", [x], "y z", delimiter=delimiter, maxsplit=maxsplit)


@pytest.mark.parametrize("action", ["NONE", "LOWER", "UPPER"])
@pytest.mark.parametrize("sensitive", [0, 1])
@pytest.mark.parametrize("words", [["The", "the", "École", "\u023a", "Кот"], ["the"]])
def test_normalizer(action, sensitive, words):
    stops = ["the", "école"]
    kept = [word for word in words if (word if sensitive else word.lower()) not in stops] or [""]
    change = {"NONE": str, "LOWER": str.lower, "UPPER": str.upper}[action]
    attributes = {"case_change_action": action, "is_case_sensitive": sensitive, "stopwords": stops}
    wanted = [text(list(map(change, kept)))]
    check_node("StringNormalizer", [text(words)], expected=lambda *_: wanted, **attributes)


@pytest.mark.parametrize("locale", ["C", "POSIX", "C.UTF-8"])
@pytest.mark.parametrize("action", ["LOWER", "UPPER"])
@pytest.mark.parametrize("stops", [None, ["zoo", "ÉCOLE", "The", "кот", "a"]])
def test_the_locale_says_which_letters_have_cases(locale, action, stops):
    words = text("THE", "École", "école", "", "Кот", "İẞß\u023a@[`{", "ab", "Zoo")
    check_node(
        "StringNormalizer", [words], case_change_action=action, locale=locale, stopwords=stops
    )


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize(("least", "most", "skip"), [(1, 3, 0), (1, 2, 2), (3, 3, 1)])
def test_ngrams(mode, least, most, skip):
    grams = [(0,), (2,), (0, 1), (1, 1), (2, 0), (0, 1, 2), (1, 1, 0)]
    pool = [token for gram in grams for token in gram]
    x = np.random.default_rng(0).integers(0, 3, (3, 40))
    attributes = {
        "mode": mode,
        "min_gram_length": least,
        "max_gram_length": most,
        "max_skip_count": skip,
        "ngram_counts": [0, 2, 8],
        "ngram_indexes": [6, 0, 2, 1, 4, 3, 5],
        "weights": [0.5 + i for i in range(7)],
    }
    check("TfIdfVectorizer", [x], pool_int64s=pool, **attributes)
    check("TfIdfVectorizer", [x[0].astype(np.int32)], constants=[0], pool_int64s=pool, **attributes)
    check_node("TfIdfVectorizer", [WORDS[0][x]], pool_strings=list(WORDS[0][pool]), **attributes)
    with pytest.raises(leat.Error, match="whole 3-grams"):
        run("TfIdfVectorizer", [x], pool_int64s=pool[:-1], **attributes)


# ---- In and out ----

GREETING = graph_model(
    [node("Cast", "n", "digits", to=TensorProto.STRING), node("StringConcat", "name digits", "y")],
    {"name": WORDS[:, :1], "n": ints(1, 2)[:, None]},
    ["y"],
    guise="batch",
)
NAMES = ["plain", "a,b", 'say "hi"', "[1]", "", "1,5", "é\n日本"]


def test_python_gives_any_kind_of_str():
    model = load(GREETING)
    assert model.inputs[0].dtype == model.outputs[0].dtype == object
    for name in ([["é"]], np.array([["é"]]), np.array([["é"]], ">U3"), text(["é"])):
        assert_same(model.run({"name": name, "n": [[1]]})["y"], text(["é1"]))
    for bad in (b"a", 1, None, "a\0", "\ud800"):
        with pytest.raises(leat.Error, match='input "name" holds'):
            model.run({"name": [[bad]], "n": [[1]]})


def test_slices_and_maps_keep_their_strings():
    model = load(GREETING, 3)
    n = np.arange(30_000)[:, None]
    result = model.run({"name": n.astype(str), "n": n})["y"]
    assert model.info()["batches"]["split"]
    assert result.ravel().tolist() == [f"{i}{i}" for i in range(len(n))]
    results = model.map({"name": [str(i)], "n": [i]} for i in range(2000))
    assert [record["y"].tolist() for record in results] == result[:2000].tolist()


def test_padding_under_a_mask_is_empty():
    mask = np.array([[1, 1, 0], [1, 0, 0]])
    nodes = [node("StringConcat", "x x", "y")]
    shapes = {name: ["batch", "length"] for name in ("x", "mask")}
    model = load(graph_model(nodes, {"x": WORDS, "mask": mask}, ["y"], guise=shapes))
    result = model.run({"x": WORDS, "mask": mask}, mask="mask")["y"]
    assert_same(result, text(["aa", "", ""], ["日本日本", "", ""]))
    with pytest.raises(ValueError, match='mask "x" is string'):
        model.run({"x": WORDS, "mask": mask}, mask="x")


def test_text_files_carry_strings(folder, command):
    onnx.save(GREETING, "model.onnx")
    records = [{"name": name, "n": i} for i, name in enumerate(NAMES)]
    (folder / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    with (folder / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["name", "n"], *(record.values() for record in records)])

    expected = [[f"{name}{i}"] for i, name in enumerate(NAMES)]
    command("run", "model.onnx", "in.csv", "-o", "out.jsonl")
    with (folder / "out.jsonl").open() as file:
        assert [json.loads(line)["y"] for line in file] == expected
    command("run", "model.onnx", "in.jsonl", "-o", "out.csv")
    with (folder / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["y"], *expected]
    assert re.search(r"name +string", command("info", "model.onnx").stdout)


def test_a_table_of_text_alone_has_a_header(folder, command):
    onnx.save(node_model("Transpose", [WORDS[None, 0]], perm=[0, 1], guise="batch"), "model.onnx")
    (folder / "in.csv").write_text("x0_0,x0_1,x0_2\nred,big,old\nblue,small,new\n")
    command("run", "model.onnx", "in.csv", "-o", "out.tsv")
    assert (folder / "out.tsv").read_text() == "y0_0\ty0_1\ty0_2\nred\tbig\told\nblue\tsmall\tnew\n"


def test_other_files_refuse_strings_by_name(folder, refused):
    onnx.save(GREETING, "model.onnx")
    np.savez("in.npz", name=ints(1)[None], n=ints(1)[None])
    (folder / "in.jsonl").write_text('{"name": 1, "n": 1}\n')
    refused("run model.onnx in.npz -o out.jsonl", 'input "name" is of type string')
    refused("run model.onnx in.jsonl -o out.jsonl", '"name" has `1`; expected a string')
    for kind in ("npy", "npz", "safetensors"):
        refused(
            f"run model.onnx in.jsonl -o out.{kind}",
            'output "y"',
            "write a .parquet, .jsonl or .csv",
        )
