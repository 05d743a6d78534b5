"""Which columns of a table become which features, and what its missing values become."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import pytest
import skl2onnx
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble, impute, linear_model, naive_bayes, neighbors, pipeline, svm
from sklearn.multiclass import OneVsRestClassifier

import leat
from harness import graph_model, node, random
from record_files import TEXT_FORMATS, assert_same, read_rows, save_copier, write_rows, write_text

ADVICE = ["--keep", "--columns"]
ROW = {"id": 77, "c": 3, "name": "ann", "a": 1, "b": 2, "label": 0}
X = random((120, 3))
FILLER = -7


@pytest.fixture(autouse=True)
def models(folder):
    save_copier(X=(np.float32, ["batch", 3]))
    save_copier("free.onnx", X=(np.float32, ["batch", "width"]))
    save_copier("two.onnx", p=(np.float32, ["batch", 2]), q=(np.int64, ["batch"]))

    nodes = [node("IsNaN", "X", "missing"), node("Where", "missing filler X", "y")]
    filler, shapes = {"filler": np.float32(FILLER)}, {"X": ["batch", "width"]}
    onnx.save(graph_model(nodes, {"X": X}, ["y"], filler, guise=shapes), "imputer.onnx")


@pytest.fixture
def features(command):
    """What a model that copies its input was fed."""

    def run(line):
        command("run", *line.split(), "-o", "y.npy")
        return np.load("y.npy").tolist()

    return run


# ---- Columns that are chosen ----


@pytest.mark.parametrize("kind", TEXT_FORMATS)
def test_columns_pick_and_order(features, kind):
    write_rows(f"a.{kind}", [ROW])
    write_rows(f"b.{kind}", [{"A": 4, "b": 5, "c": 6, "id": 8}])
    assert features(f"copy.onnx a.{kind} b.{kind} --columns a,b,c") == [[1, 2, 3], [4, 5, 6]]
    assert features(f"free.onnx a.{kind} --columns X=b,id") == [[2, 77]]
    assert features(f"free.onnx a.{kind} --columns c") == [[3]]


def test_columns_for_several_inputs(command):
    write_rows("in.csv", [ROW | {"q": 5, "pair": [8, 9]}])
    for flags, expected in [
        ("--columns p=b,a --columns q=id --keep id", {"id": "77", "p_out": [2, 1], "q_out": 77}),
        ("--columns p=pair", {"p_out": [8, 9], "q_out": 5}),
    ]:
        process = command("run", "two.onnx", "in.csv", "-o", "-", *flags.split())
        assert json.loads(process.stdout) == expected


def test_names_with_signs_in_them(features):
    write_rows("in.csv", [{"colour=red": 1, "size, cm": 2, "colour=blue": 0}])
    assert features("free.onnx in.csv --columns colour=blue,colour=red") == [[0, 1]]
    leat.load("free.onnx").run_files("in.csv", "y.npy", columns=["size, cm", "colour=red"])
    assert np.load("y.npy").tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("copy.onnx in.csv --columns a,b,nmae", 'did you mean "name"'),
        ("copy.onnx in.csv --columns a,b", '2 columns are given for input "X"; expected 3'),
        ("copy.onnx in.csv --columns a,b,a", '"a" is given twice'),
        ("copy.onnx in.csv --columns a,,b", "expected names"),
        ("copy.onnx in.csv --columns a,b,name", "has `ann`"),
        ("free.onnx in.csv --columns a --columns b", "given twice"),
        ("two.onnx in.csv --columns a,b", "give --columns with the name of one of"),
        ("copy.onnx bare.csv --columns a,b,c", "no header"),
        ("copy.onnx bare.jsonl --columns a,b,c", 'no column "a"'),
        ("copy.onnx x.npy --columns a,b,c", "no columns to choose"),
    ],
)
def test_columns_that_are_refused(refused, line, words):
    write_rows("in.csv", [ROW])
    write_text("bare.csv", "3,1,2\n")
    write_text("bare.jsonl", "[3, 1, 2]\n")
    np.save("x.npy", X)
    refused(f"run {line} -o y.jsonl", words)


def test_a_pack_always_binds_by_name(command, features, refused):
    command("pack", "copy.onnx", "--columns", "a,b,c", "-o", "first.leat")
    command("pack", "first.leat", "-o", "m.leat")
    assert "from the columns a, b, c" in command("info", "m.leat").stdout
    assert leat.load("m.leat").inputs[0].labels == ("a", "b", "c")

    write_rows("in.csv", [ROW])
    write_rows("in.jsonl", [ROW])
    np.save("x.npy", X)
    assert features("m.leat in.csv in.jsonl") == [[1, 2, 3]] * 2
    assert features("m.leat in.csv --columns c,b,id") == [[3, 2, 77]]
    assert features("m.leat x.npy") == X.tolist()
    for text in ("3,1,2\n", "d,e,f\n1,2,3\n"):
        write_text("in.csv", text)
        refused("run m.leat in.csv -o y.npy", 'no column "a"')
    refused("pack copy.onnx --columns a,b -o other.leat", "expected 3")


def test_in_python():
    write_rows("in.csv", [ROW])
    model = leat.load("two.onnx")
    model.pack("m.leat", columns={"p": ["b", "a"], "q": "id"})
    summary = leat.load("m.leat").run_files("in.csv", "y.jsonl", keep="name", header=True)
    assert read_rows("y.jsonl") == [{"name": "ann", "p_out": [2, 1], "q_out": 77}]
    inputs = {"p": ("b", "a"), "q": ("id",)}
    assert summary.tables == (leat.TableLayout("in.csv", True, inputs, ("name",), ("c", "label")),)

    for options, words in [
        ({"columns": {"p": {"a", "b"}}}, "no order"),
        ({"columns": {"r": "a"}}, 'no input "r"'),
        ({"columns": {"p": []}}, "is empty"),
        ({"header": 0}, "expected None, True or False"),
    ]:
        with pytest.raises(leat.Error, match=words):
            model.run_files("in.csv", "y.jsonl", **options)


# ---- Columns that are not ----


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "name", ["id", "ID", "user_id", "User Id", "user.id", "PassengerId", "Index", "LABEL", "target"]
)
def test_identifiers_and_answers_are_no_features(command, refused, name, kind):
    write_rows(f"in.{kind}", [{"a": 1, name: 77, "b": 2}])
    for model in ("copy.onnx", "free.onnx"):
        refused(f"run {model} in.{kind} -o y.npy", f'"{name}"', *ADVICE)
    process = command("run", "free.onnx", f"in.{kind}", "-o", "-", "--keep", name)
    assert json.loads(process.stdout)["y"] == [1, 2]


def test_names_that_only_look_like_them(features):
    write_text("in.csv", "valid,COVID,labels_seen,id\n1,2,3,ann\n")
    assert features("copy.onnx in.csv") == [[1, 2, 3]]
    save_copier(user_id=(np.int64, ["batch"]))
    write_text("in.csv", "user_id,other\n7,8\n")
    assert features("copy.onnx in.csv") == [7]


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b,c\n77,1,2,\n",
        "n,a,b,c\n77,1,2,\n",
        "n,a,b,c\n77,NA,1,2\n",
        '{"n": 77, "a": 1, "b": 2, "c": null}\n',
    ],
)
def test_an_empty_column_is_still_a_column(refused, text):
    write_text("in.txt", text)
    refused("run copy.onnx in.txt -o y.npy", "4 numeric columns", *ADVICE)


@pytest.mark.parametrize("header", ["x2,x1", "X_1,X_0", "f0,f1,f10,f2", "f1,g,f0", "F2,f1", "1,0"])
def test_numbered_columns_out_of_order(features, refused, header):
    values = [number + 0.5 for number in range(header.count(",") + 1)]
    write_text("in.csv", f"{header}\n{','.join(map(str, values))}\n")
    refused("run free.onnx in.csv -o y.npy --header", "comes before", *ADVICE)
    assert features(f"free.onnx in.csv --columns {header}") == [values]


def test_numbers_that_are_in_order_within_their_names(features):
    write_text("in.csv", "a1,b1,a2,b2,co2,q0.25,q0.5\n1,2,3,4,5,6,8\n")
    assert features("free.onnx in.csv") == [[1, 2, 3, 4, 5, 6, 8]]


def test_later_shards_follow_the_first_that_has_names(features, refused):
    for name, text in enumerate(["1,5,2\n", "a,b,c\n4,5,6\n", "c,b,a\n9,8,7\n"]):
        write_text(f"{name}.csv", text)
    assert features("copy.onnx ?.csv") == [[1, 5, 2], [4, 5, 6], [7, 8, 9]]

    write_text("1.csv", "x0,x1,x2\n4,5,6\n")
    write_text("2.csv", "x1,x2,x3\n7,8,9\n")
    refused("run copy.onnx ?.csv -o z.npy", "numbered from 1; expected 0")


def test_row_names_of_r_before_an_empty_last_column(features):
    write_text("in.csv", '"a","b","c"\n"1",4,5,\n"2",6,7,\n')
    assert features("imputer.onnx in.csv") == [[4, 5, FILLER], [6, 7, FILLER]]


def test_a_feature_that_comes_late(refused):
    write_rows("in.jsonl", [{"a": 1}] * 300 + [{"a": 1, "b": 2}])
    refused("run free.onnx in.jsonl -o y.npy", "record 300", '"b"', "--columns")
    write_text("a.csv", ",a,b\n0,1.5,2\n")
    write_text("b.csv", "1,3.5,4\n")
    refused("run free.onnx a.csv b.csv -o y.jsonl", "3 numeric columns; expected 2")


def test_the_summary_and_the_manifest_say_what_was_fed(command):
    write_text("0.csv", ",name,a,b,c\n0,ann,1,2,3\n")
    write_text("1.csv", ",name,a,b,c\n0,bob,1,2,3\n")
    write_text("2.csv", "cy,4,6,5\n")
    write_rows("3.jsonl", [{"c": 3, "b": 2, "a": 1, "d": 0}])
    process = command("run", "copy.onnx", "?.*", "-o", "y.npy", "--manifest=run.json")
    assert process.stderr.splitlines()[:-1] == [
        '"0.csv" has a header; input "X" takes "a", "b", "c"; left out "", "name"',
        '"2.csv" has no header; input "X" takes columns 2, 3, 4; left out 1',
        '"3.jsonl" has named columns; input "X" takes "a", "b", "c"; left out "d"',
    ]
    tables = json.loads(Path("run.json").read_text())["tables"]
    assert [(t["path"], t["header"], t["inputs"], t["left_out"]) for t in tables] == [
        ("0.csv", True, [{"name": "X", "columns": ["a", "b", "c"]}], ["", "name"]),
        ("2.csv", False, [{"name": "X", "columns": [2, 3, 4]}], [1]),
        ("3.jsonl", None, [{"name": "X", "columns": ["a", "b", "c"]}], ["d"]),
    ]


# ---- Missing values ----

GAPPY = pd.DataFrame(np.where(random(X.shape, seed=1) > 0.3, np.nan, X), columns=list("abc"))
GAPPY.iloc[-1] = 1
WRITERS = {
    "csv": lambda frame: frame.to_csv(),
    "csv without an index": lambda frame: frame.to_csv(index=False),
    "tsv": lambda frame: frame.to_csv(index=False, sep="\t"),
    "NA": lambda frame: frame.to_csv(index=False, na_rep="NA"),
    "NULL": lambda frame: frame.to_csv(sep=";", decimal=",", na_rep="NULL"),
    "lines": lambda frame: frame.to_json(orient="records", lines=True, double_precision=15),
    "records": lambda frame: frame.to_json(orient="records", double_precision=15),
    "values": lambda frame: frame.to_json(orient="values", double_precision=15),
}


@pytest.mark.parametrize("columns", [["a", "b", "c"], ["a"]])
@pytest.mark.parametrize("form", WRITERS)
def test_what_pandas_writes_is_nan(command, form, columns):
    frame = GAPPY[columns]
    assert frame.isna().all(axis=1).any()
    write_text("in.txt", WRITERS[form](frame))
    command("run", "imputer.onnx", "in.txt", "-o", "y.npy")
    assert_same(np.load("y.npy"), frame.fillna(FILLER).to_numpy())


@pytest.mark.parametrize("form", ["csv", "lines"])
def test_nan_that_reaches_an_output_fails_its_record(command, refused, form):
    frame = pd.concat([GAPPY] * 50)
    is_bad = frame.isna().any(axis=1).to_numpy()
    write_text("in.txt", WRITERS[form](frame))
    refused("run copy.onnx in.txt -o y.npy", f"record {is_bad.argmax()} ", "a missing value")

    flags = ["--max-failures=9999", "--threads=3"]
    command("run", "copy.onnx", "in.txt", "-o", "y.npy", *flags, status=3)
    assert_same(np.load("y.npy"), np.where(is_bad[:, None], np.nan, frame.to_numpy()))
    listed = read_rows(Path("y.npy.errors.jsonl").rename("listed.jsonl"))
    assert [row["record"] for row in listed] == np.flatnonzero(is_bad).tolist()
    for row in listed:
        named = [f'"{name}"' in row["error"] for name in frame.columns]
        assert named == frame.iloc[row["record"]].isna().tolist()


def test_nan_that_is_written_out_is_a_number(features):
    write_text("in.csv", "a,b,c\n1,NaN,3\n")
    assert np.isnan(features("copy.onnx in.csv")).tolist() == [[False, True, False]]


def test_a_whole_list_cannot_be_nan(refused):
    write_text("in.jsonl", '{"X": [1, 2]}\n{"X": null}\n')
    refused("run imputer.onnx in.jsonl -o y.jsonl", "record 1", "expected a list")


def test_an_imputer_and_a_forest_agree_with_their_libraries(command):
    y = (X.sum(axis=1) > 0).astype(np.int64)
    x = GAPPY.to_numpy()
    linear = pipeline.make_pipeline(impute.SimpleImputer(), linear_model.LogisticRegression())
    forest = lightgbm.LGBMClassifier(n_estimators=9, min_child_samples=3, verbose=-1, n_jobs=1)
    onnx.save(skl2onnx.to_onnx(linear.fit(x, y), x), "linear.onnx")
    types = [("X", FloatTensorType([None, 3]))]
    onnx.save(onnxmltools.convert_lightgbm(forest.fit(x, y), initial_types=types), "forest.onnx")

    GAPPY.assign(id=range(len(x)))[["c", "id", "a", "b"]].to_csv("in.csv", index=False)
    for path, model in [("linear.onnx", linear), ("forest.onnx", forest)]:
        command("run", path, "in.csv", "-o", "out.csv", "--columns=a,b,c", "--keep=id")
        found = pd.read_csv("out.csv").to_numpy()
        np.testing.assert_array_equal(found[:, 1], model.predict(x))
        np.testing.assert_allclose(found[:, 2:], model.predict_proba(x), atol=1e-5)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("model", [svm.SVC(probability=True), svm.SVC(), svm.OneClassSVM()])
def test_a_support_vector_machine_has_no_answer_for_nan(refused, model):
    onnx.save(skl2onnx.to_onnx(model.fit(X, X[:, 0] > 0), X), "m.onnx")
    write_text("in.csv", "a,b,c\n1,2,3\n1,,3\n")
    refused("run m.onnx in.csv -o out.csv", "record 1", 'column "b" has a missing value')


def test_records_with_missing_values_are_counted(command):
    write_text("in.csv", "a,b\n1,2\n,\nNA,3\n4,5\n")
    process = command("run", "imputer.onnx", "in.csv", "-o", "y.npy", "--manifest=run.json")
    assert process.stderr.endswith("; 2 had a missing value\n")
    assert json.loads(Path("run.json").read_text())["incomplete"] == 2
    assert leat.load("imputer.onnx").run_files("in.csv", "y.npy").incomplete == 2


# ---- Scores for classes ----


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [[1, 2, 3], ["cat", "dog", "eel, small"]])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (linear_model.LogisticRegression(), {}),
        (linear_model.LogisticRegression(), {"zipmap": False}),
        (ensemble.RandomForestClassifier(3, random_state=0), {"zipmap": False}),
        (naive_bayes.GaussianNB(), {"zipmap": False}),
        (neighbors.KNeighborsClassifier(1), {"zipmap": False}),
        (svm.SVC(), {}),
        (OneVsRestClassifier(svm.SVC(probability=True, random_state=0)), {"zipmap": False}),
    ],
    ids=lambda value: "dense" * len(value) if isinstance(value, dict) else type(value).__name__,
)
def test_columns_of_scores_are_named_by_class(command, model, options, classes):
    x = np.eye(3, dtype=np.float32)[np.arange(30) % 3] + random((30, 3)) / 20
    y = np.array(classes)[np.arange(30) % 3]
    onnx.save(skl2onnx.to_onnx(model.fit(x, y), x, options=options or None), "m.onnx")
    np.save("x.npy", x)
    command("run", "m.onnx", "x.npy", "-o", "out.csv")

    best = pd.read_csv("out.csv").iloc[:, 1:].idxmax(axis=1)
    name = leat.load("m.onnx").outputs[1].name
    assert best.tolist() == [f"{name}_{label}" for label in y]
