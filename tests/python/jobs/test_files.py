"""`leat run` on files as NumPy saves them, and on files that are wrong."""

import resource
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

import small_models
from harness import BFLOAT16, DTYPES, assert_close, graph_model, node, random
from small_models import IDS, MASK, X

NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != BFLOAT16]


@pytest.fixture(autouse=True)
def files(folder):
    """Every refusal is also a check that out.npz, which exists, stays as it was."""
    onnx.save(small_models.dense(), "dense.onnx")
    onnx.save(small_models.lookup(), "lookup.onnx")
    np.save("x.npy", X)
    np.savez("tokens.npz", ids=IDS, mask=MASK)
    np.savez("out.npz", precious=np.arange(3))


@pytest.fixture
def passes_through(command):
    """Checks that `path` is read as `x`, and that both formats write it as NumPy reads it."""

    def run(path, x):
        onnx.save(small_models.identity(x), "identity.onnx")
        command("run", "identity.onnx", path, "-o", "y.npy")
        command("run", "identity.onnx", path, "-o", "y.npz")
        for y in (np.load("y.npy"), np.load("y.npz")["y"]):
            assert_close(y, x.astype(x.dtype.newbyteorder("=")), rtol=0, atol=0)

    return run


@pytest.fixture
def looks_up(command):
    def run(*inputs):
        command("run", "lookup.onnx", *inputs, "-o", "out.npz")
        outputs = np.load("out.npz")
        assert outputs.files == ["rows", "negated"]
        for name, expected in small_models.lookup_result().items():
            assert_close(outputs[name], expected, rtol=0, atol=0)

    return run


# ---- Forms of array ----


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", NUMPY_DTYPES, ids=str)
def test_types_in_both_byte_orders(passes_through, dtype, order):
    x = random((3, 5), dtype).astype(dtype.newbyteorder(order))
    np.save("a.npy", x)
    passes_through("a.npy", x)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (0,), (7,), (0, 3), (3, 0, 2), (4, 1, 3, 2), (2,) * 8])
def test_shapes_in_both_orders(passes_through, shape, order):
    x = np.array(random(shape), order=order)
    np.save("a.npy", x)
    np.savez("a.npz", x=x)
    passes_through("a.npy", x)
    passes_through("a.npz", x)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_format_versions(passes_through, version):
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, X, version)
    passes_through("a.npy", X)


def test_compressed(passes_through):
    x = np.asfortranarray(random((700, 500), np.int32).astype(">i4"))
    np.savez_compressed("a.npz", x=x)
    passes_through("a.npz", x)


def test_a_bool_is_any_byte_but_zero(command):
    x = np.array([0, 1, 2, 255], np.uint8).view(bool)
    np.save("a.npy", x)
    onnx.save(small_models.identity(x), "identity.onnx")
    command("run", "identity.onnx", "a.npy", "-o", "y.npy")
    assert np.load("y.npy").tobytes() == bytes([0, 1, 1, 1])


def test_content_decides_the_format(passes_through):
    with open("misnamed.npy", "wb") as file:
        np.savez(file, x=X)
    passes_through("misnamed.npy", X)


def test_archive_zipped_by_hand(passes_through):
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "notes")
        archive.write("x.npy")
        archive.writestr("__MACOSX/._x.npy", "metadata")
    passes_through("a.zip", X)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([[1], [2, 3]], object), "Python objects"),
        (np.array(["text"]), "strings"),
        (np.array([1j]), "complex numbers"),
        (np.array(["2020-01-01"], "datetime64[D]"), "dates"),
        (np.zeros(2, [("a", "f4"), ("é", "i4")]), "a structured array"),
        (np.zeros(2, BFLOAT16), "bfloat16"),
        (np.zeros((1,) * 9, np.float32), "more than 8 dimensions"),
    ],
)
def test_arrays_that_are_not_tensors(refused, array, words):
    np.save("a.npy", array)
    np.savez("a.npz", x=array)
    refused("run dense.onnx a.npy -o out.npz", '"a.npy"', words)
    refused("run dense.onnx a.npz -o out.npz", '"a.npz"', 'array "x"', words)


# ---- Which array goes where ----


def test_inputs_from_one_file_or_several(looks_up):
    np.save("ids.npy", IDS)
    np.savez("mask.npz", mask=MASK)
    np.savez("other.npz", weights=MASK)
    looks_up("tokens.npz")
    looks_up("mask.npz", "ids=ids.npy")
    looks_up("ids=tokens.npz", "mask=other.npz")


def test_extra_arrays_are_not_read(looks_up):
    np.savez("a.npz", texts=np.array(["a", None]), mask=MASK, labels=np.arange(5), ids=IDS)
    looks_up("a.npz")


def test_a_lone_unnamed_array_goes_to_the_only_input(passes_through):
    np.savez("a.npz", X)
    passes_through("a.npz", X)


def test_unnamed_arrays_are_not_matched_by_position(refused):
    np.savez("a.npz", IDS, MASK)
    refused("run lookup.onnx a.npz -o out.npz", '"arr_0", "arr_1"', '"ids", "mask"')
    refused("run dense.onnx a.npz -o out.npz", '"arr_0", "arr_1"', '"x"')
    refused("run lookup.onnx x.npy -o out.npz", "NAME=FILE", '"ids", "mask"')


def test_a_path_may_hold_an_equals_sign(passes_through):
    Path("day=7").mkdir()
    np.save("day=7/a.npy", X)
    passes_through("day=7/a.npy", X)
    passes_through("x=day=7/a.npy", X)


def test_wrong_names(refused):
    np.savez("a.npz", ids=IDS, msk=MASK)
    np.savez("b.npz", pixels=X)
    refused("run lookup.onnx a.npz -o out.npz", '"mask" is missing', '"msk"')
    refused("run lookup.onnx mask=a.npz -o out.npz", 'no array "mask"', '"ids", "msk"')
    refused("run lookup.onnx ids=a.npz -o out.npz", '"mask"')
    refused("run dense.onnx b.npz -o out.npz", '"pixels"', "expected", '"x"')
    refused("run dense.onnx pixels=x.npy -o out.npz", '"pixels"', '"x"')
    refused("run dense.onnx x.npy x.npy -o out.npz", '"x.npy" is given twice')
    refused("run dense.onnx -o out.npz", '"x"')


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (X.T, ["[3, 5]", "[batch, 3]"]),
        (X[0], ["[3]", "[batch, 3]"]),
    ],
)
def test_wrong_type_or_shape(refused, x, words):
    np.save("a.npy", x)
    refused("run dense.onnx a.npy -o out.npz", '"x"', "expected", *words)


def test_inputs_that_disagree(refused):
    np.savez("a.npz", ids=IDS, mask=MASK[:4])
    refused("run lookup.onnx a.npz -o out.npz", '"mask"', "batch")


def test_a_failure_in_the_middle_of_a_run(refused):
    np.savez("a.npz", ids=IDS + 1, mask=MASK)
    refused("run lookup.onnx a.npz -o out.npz", "10", '"rows" (Gather)')


# ---- Missing and damaged files ----


def test_missing_files(refused):
    refused("run absent.onnx x.npy -o out.npz", '"absent.onnx"', "No such file")
    refused("run dense.onnx absent.npy -o out.npz", '"absent.npy"', "No such file")
    refused("run dense.onnx x=absent.npy -o out.npz", '"absent.npy"', "No such file")
    Path("hollow").mkdir()
    refused("run dense.onnx hollow -o out.npz", '"hollow" has no shard')
    refused("run dense.onnx *.csv -o out.npz", 'no file matches "*.csv"')


@pytest.mark.parametrize("name", ["x.npy", "tokens.npz"])
@pytest.mark.parametrize("length", [9, 60, -1])
def test_truncated_input(refused, name, length):
    Path("cut").write_bytes(Path(name).read_bytes()[:length])
    refused("run dense.onnx cut -o out.npz", '"cut"', "truncated")


def test_files_of_another_kind(refused):
    Path("empty.npy").touch()
    np.savetxt("text.npy", X)
    np.savez("nothing.npz")
    Path("twice.npy").write_bytes(Path("x.npy").read_bytes() * 2)
    refused("run dense.onnx empty.npy -o out.npz", "it is empty")
    refused("run dense.onnx text.npy -o out.npz", "expected a .npy, .npz or .safetensors file")
    refused("run dense.onnx nothing.npz -o out.npz", "without arrays")
    refused("run dense.onnx twice.npy -o out.npz", "more follows its array")
    refused("run x.npy dense.onnx -o out.npz", '"x.npy"', "ONNX")


@pytest.mark.parametrize("length", [5, 100, -1])
def test_truncated_model(refused, length):
    Path("cut.onnx").write_bytes(Path("dense.onnx").read_bytes()[:length])
    refused("run cut.onnx x.npy -o out.npz", '"cut.onnx"', "truncated")


def test_unknown_operators_are_listed_at_once(refused):
    onnx.save(small_models.unknown_operators(), "odd.onnx")
    refused("run odd.onnx x.npy -o out.npz", "Mill (2", "Sluice (1")


# ---- Outputs ----


def test_an_output_that_cannot_be_written_is_refused_first(refused):
    cast = node("Cast", "x", "y", to=onnx.TensorProto.BFLOAT16)
    onnx.save(graph_model([cast], {"x": X}, ["y"]), "cast.onnx")
    refused("run dense.onnx absent.npy -o out.txt", "expected .npy, .npz, .safetensors")
    refused("run dense.onnx absent.npy -o out.npy.gz", "only text is compressed")
    refused("run dense.onnx absent.npy -o absent/out.npy", "its folder does not exist")
    refused("run lookup.onnx absent.npy -o out.npy", "2 outputs", "write a .npz")
    refused("run cast.onnx absent.npy -o out.npz", "bfloat16")


@pytest.mark.parametrize("output", ["x.npy", "out.npz"])
def test_a_write_that_fails_half_way(refused, output):
    def limit_file_sizes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    np.save("a.npy", random((5000, 3)))
    refused(f"run dense.onnx a.npy -o {output}", "too large", preexec_fn=limit_file_sizes)


def test_equal_results_give_equal_files(command):
    np.save("a.npy", random((5000, 3)))
    command("run", "dense.onnx", "a.npy", "-o", "1.npz", "--threads=1", env={"TZ": "UTC"})
    command("run", "dense.onnx", "a.npy", "-o", "3.npz", "--threads=3", env={"TZ": "UTC-9"})
    assert Path("1.npz").read_bytes() == Path("3.npz").read_bytes()
    assert zipfile.ZipFile("1.npz").getinfo("y.npy").date_time == (1980, 1, 1, 0, 0, 0)


def test_output_names_as_exporters_spell_them(command):
    names = ["/head/Relu_output_0", "résultat:0"]
    onnx.save(graph_model([node("Neg", "x", [n]) for n in names], {"x": X}, names), "named.onnx")
    command("run", "named.onnx", "x.npy", "-o", "out.npz")
    assert np.load("out.npz").files == names
