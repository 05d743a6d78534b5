"""Classifying and embedding pictures, in Python and as jobs."""

import io
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import leat
import leat.ray
import leat.text
import pretrained
import text_models
from harness import assert_close
from labelling import picture_scores, pixels, ranked, save_for_pictures
from leat.image import Classifier, Embedder
from pictures import claiming, encode, photo


@pytest.fixture(scope="session")
def command_path(pip_command_path):
    return pip_command_path


@pytest.fixture(autouse=True)
def classifier(folder):
    return Classifier(save_for_pictures("model"))


def write(name, contents=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    picture = photo(24, 16, seed=sum(os.fsencode(name)))
    Path(name).write_bytes(encode(picture, "PNG") if contents is None else contents)
    return name


def expected(file):
    [(label, score)] = ranked(picture_scores(file))
    return {"label": label, "score": pytest.approx(score, abs=1e-5)}


def with_paths(paths, column="path"):
    return [{column: path, **expected(path)} for path in paths]


def rows(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


# ---- In Python ----


def test_each_form_of_picture(classifier):
    path = write("a.jpg", encode(photo(24, 16), orientation=6))
    with Image.open(path) as opened:
        upright = np.asarray(opened.transpose(Image.Transpose.ROTATE_270))
        forms = [path, Path(path), Path(path).read_bytes(), opened, upright]
        assert classifier.classify(io.BytesIO(Path(path).read_bytes())) == expected(path)
        assert classifier.classify(forms) == [expected(path)] * len(forms)
        assert [classifier.classify(form) for form in forms] == [expected(path)] * len(forms)
    assert classifier.classify(np.stack([upright] * 2)) == [expected(path)] * 2
    assert len(classifier.classify(path, top_k=3)) == 3


def test_a_source_may_reuse_its_buffer(classifier):
    paths, buffer = [write(f"{i}.png") for i in range(20)], np.empty((16, 24, 3), np.uint8)

    def frames():
        for path in paths:
            with Image.open(path) as picture:
                buffer[...] = picture
            yield buffer

    assert classifier.classify(frames()) == list(map(expected, paths))


def test_a_bad_picture_raises_at_its_own_position(classifier):
    results = classifier.map([write("a.png"), write("b.png", b"text"), "a.png"])
    assert next(results) == expected("a.png")
    with pytest.raises(leat.MalformedError, match="picture 1: b.png: this is not a picture"):
        next(results)


def test_vectors_and_their_steps():
    paths = [write("a.png"), write("b.png")]
    whole = np.array(list(map(pixels, paths)))
    assert_close(pickle.loads(pickle.dumps(Embedder("model"))).embed(paths), whole)
    short = Embedder("model", dimensions=5, normalize=True)
    assert_close(short.embed(paths[0]), whole[0, :5] / np.linalg.norm(whole[0, :5]))
    assert short.embed([]).shape == (0, 5)


def test_a_model_whose_pictures_would_not_fit_is_refused():
    with pytest.raises(leat.UnsupportedError, match=r"takes pictures of \[6, 6, 3\].* \[8, 8, 3\]"):
        Classifier(save_for_pictures("other", size=8))


# ---- Folders and globs ----


def test_a_folder_gives_each_picture_with_its_path(command):
    names = ["IMG_0007", "_2019/_old/a.png", "_DSC1.JPG", "a, b.png", "deep/er/水.webp", "z.jpeg"]
    paths = [write(f"photos/{name}") for name in names]
    others = [
        write(f"photos/{name}", b"a,b")
        for name in ("._z.jpeg", "IMG_0008.MOV", "labels.csv", "z.jpeg.metadata.json")
    ]

    process = command("classify", "model", "photos", "-o", "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == with_paths(paths)
    assert process.stderr.splitlines()[1] == "Passed over " + ", ".join(map(json.dumps, others))


@pytest.mark.parametrize("inputs", [["photos/*"], ["photos/a.png", "photos/b*"], ["list.txt"]])
def test_globs_files_and_lists_of_paths(classifier, inputs):
    paths = [write("photos/a.png"), write("photos/b.png")]
    (
        write("photos/notes.txt", b"nothing"),
        write("list.txt", " \r\n \r\n".join([*paths, ""]).encode()),
    )
    classifier.classify_files(inputs, "out.jsonl")
    assert rows() == with_paths(paths)


@pytest.mark.parametrize(
    ("pattern", "chosen"),
    [("p/**/*.png", [0, 1, 3]), ("p/**/b/*", [1, 2]), ("p/**", [0, 1, 2, 3]), ("**/*.jpg", [2])],
)
def test_two_stars_stand_for_any_number_of_folders(classifier, pattern, chosen):
    paths = [write(f"p/{name}") for name in ("1.png", "a/b/2.png", "a/b/3.jpg", "a/c.png")]
    classifier.classify_files(pattern, "out.jsonl")
    found = [row | {"path": os.path.normpath(row["path"])} for row in rows()]
    assert found == with_paths([paths[i] for i in chosen])


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("a.png\n", []),
        ("id,path\n1,a.png\n", ["--column=path"]),
        ('{"path":"a.png"}', ["--column=path"]),
    ],
)
def test_paths_on_standard_input(command, text, flags):
    write("a.png")
    process = command("classify", "model", "-", "-o", "-", *flags, input=text)
    assert [json.loads(process.stdout)] == with_paths(["a.png"])


def test_a_name_that_is_not_utf8_is_read_and_shown_with_escapes(classifier):
    path = write(os.fsdecode(b"photos/caf\xe9.png"))
    classifier.classify_files("photos", "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == [
        {"path": r"photos/caf\xe9.png", **expected(path)}
    ]


def test_a_bad_picture_is_a_failed_record(command):
    whole = encode(photo(64, 64))
    causes = {
        write("photos/1.jpg", whole[: len(whole) // 2]): "truncated",
        write("photos/2.png", b""): "empty",
        write("photos/3.png", claiming(60_000, 60_000)): "too large",
        write("photos/4.heic", b"\0\0\0\x18ftypheic" + bytes(16)): "HEIC",
        "photos/5.jpg": "No such file",
        "photos/6.jpg": "not a regular file",
    }
    os.symlink("gone.jpg", "photos/5.jpg"), os.mkfifo("photos/6.jpg")
    good = [write("photos/0.png"), write("photos/7.png")]

    assert (
        "photos/1.jpg" in command("classify", "model", "photos", "-o", "out.jsonl", status=1).stderr
    )
    command("classify", "model", "photos", "-o", "out.jsonl", "--keep-going", status=3)
    first, *failed, last = rows()
    assert [first, last] == with_paths(good) and failed == rows("out.jsonl.errors.jsonl")
    assert [row["path"] for row in failed] == list(causes)
    assert all(causes[row["path"]] in row["error"] for row in failed)


def test_tensors_have_their_paths_beside_them(classifier):
    paths = [write(f"photos/{i}.png") for i in range(5)]
    Embedder("model").embed_files("photos", "out.npy", shard=(1, 2))
    assert rows("out.npy.paths.jsonl") == [{"record": i, "path": paths[i]} for i in (3, 4)]
    assert_close(np.load("out.npy"), np.array(list(map(pixels, paths[3:]))))

    leat.text.Embedder(text_models.save("texts")).embed_files(write("in.txt", b"mill"), "out.npy")
    assert not Path("out.npy.paths.jsonl").exists()


@pytest.mark.parametrize("source", ["photos", "list.txt"])
def test_a_job_goes_on_unless_a_finished_picture_has_changed(source):
    paths = [write(f"photos/{i:03}.png") for i in range(600)]
    write("list.txt", "\n".join(paths).encode()), write(paths[-1], b"")
    run = Classifier("model", threads=1).classify_files
    with pytest.raises(leat.Error, match="record 599"):
        run(source, "out.jsonl", checkpoint_seconds=1e-9)

    write(paths[0], Path(paths[1]).read_bytes()), write(paths[-1])
    with pytest.raises(leat.Error, match="the input has changed"):
        run(source, "out.jsonl")
    write(paths[0])
    assert run(source, "out.jsonl").resumed > 0
    assert rows() == with_paths(paths)


# ---- Columns ----


@pytest.mark.parametrize(("column", "given"), [("image", None), ("path", None), ("file", "file")])
@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_column_of_paths_is_kept(classifier, ending, column, given):
    paths = [write("a.png"), write("b, c.png")]
    frame = pd.DataFrame({"id": ["x", "y"], column: paths})
    frame.to_csv("in.csv", index=False), frame.to_parquet("in.parquet")
    frame.to_json("in.jsonl", orient="records", lines=True)

    classifier.classify_files(f"in.{ending}", "out.jsonl", column=given, keep="id")
    assert rows() == [
        {"id": i} | row for i, row in zip("xy", with_paths(paths, column), strict=True)
    ]
    classifier.classify_files(f"in.{ending}", "out.jsonl", column=given, keep=column)
    assert rows() == with_paths(paths, column)


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary_view(), "struct"])
def test_a_column_of_bytes(classifier, kind):
    files = [encode(photo(seed=0)), None, b"", encode(photo(seed=1), "WEBP")]
    if kind == "struct":
        cells = [{"bytes": file, "path": None} for file in files[:3]]
        images = pa.array([cells[1], *cells, {"bytes": None, "path": write("a.webp", files[3])}])[
            1:
        ]
    else:
        images = pa.array(files, kind)

    table = classifier.run_table(pa.table({"image": images, "path": list("abcd")}), keep_going=True)
    assert table.column_names == ["path", "label", "score", "error"]
    assert table.select([1, 2]).to_pylist()[::3] == [expected(io.BytesIO(f)) for f in files[::3]]
    assert table["error"].to_pylist()[1:3] == [
        'column "image" has a null; expected a path or bytes',
        "the picture is empty",
    ]
    names = classifier.run_table(pa.table({"image": images[:1]})).column_names
    assert names == (["path", "label", "score"] if kind == "struct" else ["label", "score"])


@pytest.mark.parametrize("keep", [None, "path"])
def test_a_struct_gives_its_path(classifier, keep):
    file, paths = encode(photo(seed=0)), ["cat.png", None, None, "dög.png"]
    cells = [{"bytes": file, "path": path} for path in ["cut off", *paths]]
    cells[2] = None
    table = pa.table({"image": pa.array(cells)[1:]})
    results = classifier.run_table(table, keep=keep, keep_going=True)
    assert results["path"].to_pylist() == paths

    pq.write_table(table, "a.parquet")
    pq.write_table(pa.table({"image": [{"path": None, "bytes": file}]}), "b.parquet")
    for output in "out.jsonl", "out.parquet":
        classifier.classify_files(["b.parquet", "a.parquet"], output, keep=keep, keep_going=True)
    assert [row["path"] for row in rows()] == [None, *paths]
    assert pq.read_table("out.parquet")["path"].to_pylist() == [None, *paths]


def test_batches_of_ray(classifier):
    paths = [write("a.png"), write("b.png")]
    files = np.array([Path(path).read_bytes() for path in paths], object)
    for batch, columns in ({"path": np.array(paths)}, None), ({"bytes": files}, "bytes"):
        result = leat.ray.Predictor(classifier, columns=columns)(batch)
        assert list(result) == [*batch, "label", "score"]
        assert pd.DataFrame(result).iloc[:, 1:].to_dict("records") == list(map(expected, paths))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("classify model a.png in.csv", '"a.png" is one record, and "in.csv" has rows'),
        ("classify model in.csv", 'no column "image" to take pictures from; it has "a", "b"'),
        ("classify model mixed/t.parquet", "is of type int64; expected paths or bytes"),
        ("classify model mixed", "could be its pictures or the rows of its tables"),
        ("classify model paths.parquet bytes.parquet", "is of type binary; expected string"),
        ("classify model mixed/**/*.gif", "no file matches"),
        ("classify model **/a/**/*.png", "** more than once"),
        ("classify mixed a.png", "has no ONNX file, nor the config.json"),
        ("classify model nowhere", "No such file"),
        ("classify model a.png --keep id", 'no column "id" to keep'),
        ("classify model a.png --manifest a.png", 'it is the input "a.png"'),
        ("classify model a.png --max-length 5", "pictures, which have no use for --max-length"),
        ("tag model a.png", "is a model of images"),
        ("embed model a.png --texts", "is a model of images alone"),
    ],
)
def test_refusals(refused, line, words):
    write("a.png"), write("mixed/a.png"), write("in.csv", b"a,b\n1,2\n")
    pq.write_table(pa.table({"image": [1]}), "mixed/t.parquet")
    pq.write_table(pa.table({"image": ["a.png"]}), "paths.parquet")
    pq.write_table(pa.table({"image": [b"a"]}), "bytes.parquet")
    refused(f"{line} -o out.jsonl --quiet", words)


def test_a_model_of_texts_refuses_a_picture(refused):
    text_models.save("texts"), write("photos/a.png")
    refused("embed texts photos -o out.npy --quiet", "has no shard")
    refused("embed texts photos/a.png -o out.npy --quiet", "a.png")


# ---- CLIP ----


def test_clip_embeds_whichever_it_is_given(command, refused):
    weights = pretrained.weights_for("clip.Model")
    patches = "vision_model.embeddings.patch_embedding.weight"
    weights[patches] = pretrained.seeded(patches, (len(weights[patches]), 3, 4, 4))
    tower = pretrained.CONFIGS["clip.Model"]["vision_config"] | {"num_channels": 3}
    pretrained.save_checkpoint("clip", "clip.Model", weights, vision_config=tower)
    write("clip/tokenizer.json", json.dumps(text_models.TOKENIZER).encode())
    write("clip/preprocessor_config.json", b'{"size": 14, "crop_size": 14}')

    path = write("photos/a.png")
    (
        write("in.csv", b"file\nphotos/a.png\n"),
        write("in.txt", b"photos/a.png\n"),
        write("prose.txt", b"mill\n"),
    )
    of_picture, of_text = Embedder("clip").embed([path]), leat.text.Embedder("clip").embed([path])
    assert_close(np.linalg.norm([of_picture, of_text], axis=-1), np.ones((2, 1), np.float32))
    for line, vectors in [
        ("photos", of_picture),
        ("in.csv --column file --images", of_picture),
        ("in.csv --column file --texts", of_text),
        ("prose.txt", leat.text.Embedder("clip").embed(["mill"])),
    ]:
        command("embed", "clip", *line.split(), "-o", "out.npy")
        np.testing.assert_array_equal(np.load("out.npy"), vectors)
    refused("embed clip in.csv --column file -o out.npy", "give --texts or --images")
    refused("embed clip in.txt -o out.npy", "give --texts or --images")
    refused("classify clip photos -o out.npy", "no head that gives labels")
