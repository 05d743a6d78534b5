"""Numbers on their way through files: as text, and from one type to another."""

import random
from decimal import Decimal

import numpy as np
import pytest

from record_files import assert_same, read_rows, read_text, save_copier, write_text


def bit_patterns(dtype, count):
    """Random ones, every power of two and of ten, and the neighbours of those."""
    facts = np.finfo(dtype)
    noise = np.frombuffer(np.random.default_rng(0).bytes(count * facts.bits // 8), dtype)
    twos = np.ldexp(dtype(1), np.arange(facts.minexp - facts.nmant, facts.maxexp))
    with np.errstate(all="ignore"):
        tens = np.array([f"1e{power}" for power in range(-324, 309)], np.float64).astype(dtype)
        edges = np.concatenate([twos, tens, np.array([0, -0.0, facts.max, np.nan], dtype)])
        near = [np.nextafter(edges, dtype(towards)) for towards in (0, np.inf)]
    return np.concatenate([noise, edges, *near, np.arange(2000, dtype=dtype) / dtype(8)])


@pytest.mark.parametrize(
    "x",
    [
        np.arange(1 << 16, dtype=np.uint16).view(np.float16),
        bit_patterns(np.float32, 200_000),
        bit_patterns(np.float64, 20_000),
    ],
    ids=lambda x: str(x.dtype),
)
def test_floats_are_written_shortest_and_read_back(command, x):
    save_copier(x=(x.dtype, ["batch"]))
    np.save("x.npy", x)
    command("run", "copy.onnx", "x.npy", "-o", "y.csv")
    words = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    expected = [words.get(text) or repr(float(text)) for text in map(str, x)]
    written = read_text("y.csv").split()[1:]
    assert [(a, b) for a, b in zip(written, expected, strict=True) if a != b] == []

    command("run", "copy.onnx", "y.csv", "-o", "y.npy")
    assert_same(np.load("y.npy"), x)


def test_decimals_are_read_as_python_reads_them(command):
    draw = random.Random(0)

    def digits():
        return "".join(draw.choices("0123456789", k=draw.choice([1, 2, 5, 9, 16, 20, 30])))

    texts = ["1.", ".5", "+2", "-0", "1E3", "2.4703282292062328e-324", "1e-999", "-INF", "nan"]
    texts += ["9007199254740993.0", "1.7976931348623158e308", f"{Decimal(0.1):f}"]
    texts += [f"-{digits()}.{digits()}" for _ in range(5000)]
    texts += [f"{digits()}.{digits()}e{draw.randint(-340, 270)}" for _ in range(5000)]
    texts += [f"{digits()}e{draw.randint(-25, 25)}" for _ in range(5000)]
    save_copier(x=(np.float64, ["batch"]))
    write_text("in.csv", "x\n" + "\n".join(texts))
    command("run", "copy.onnx", "in.csv", "-o", "y.npy")
    assert np.load("y.npy").tobytes() == np.array([float(text) for text in texts]).tobytes()


def outcomes(command, dtype, source):
    """The value of each record, or None where it has failed."""
    save_copier(x=(dtype, ["batch"]))
    command("run", "copy.onnx", source, "-o", "out.jsonl", "--keep-going", status=3)
    return [row.get("y") for row in read_rows("out.jsonl")]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_are_read_exactly(command, dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    good = [least, most, f"{most}.000", "1e2", "120e-1", "-0", "007"]
    bad = [least - 1, most + 1, most * 10, f"{most - 1}.0000000000000000000001", "0.5", "nan", "1e"]
    write_text("in.csv", "x\n" + "\n".join(map(str, good + bad)))
    expected = [int(Decimal(text)) for text in good] + [None] * len(bad)
    assert outcomes(command, dtype, "in.csv") == expected


@pytest.mark.parametrize(
    ("dtype", "texts", "expected"),
    [
        (bool, "true FALSE 1 0 2", [True, False, True, False, None]),
        (np.float16, "0.1 65504 70000", [0.1, 65500, None]),
        (np.float32, "0.1 1e39 1e999 9007199254740993", [0.1, None, None, None]),
    ],
)
def test_text_that_does_not_fit(command, dtype, texts, expected):
    write_text("in.csv", "x\n" + texts.replace(" ", "\n"))
    assert outcomes(command, dtype, "in.csv") == expected


@pytest.mark.parametrize(
    ("source", "target", "good", "bad"),
    [
        ("f8", "f4", 0.1, 1e300),
        ("f4", "f2", 0.5, 0.1),
        ("f8", "i8", -3, 0.5),
        ("f4", "i8", 2**40, 2**63),
        ("f4", "i4", 7, np.nan),
        ("i8", "i4", -(2**31), 2**31),
        ("i8", "f4", 2**24, 2**24 + 1),
        ("i8", "f8", 2**53, 2**63 - 1),
        ("i1", "u8", 127, -1),
        ("u8", "i8", 2**63 - 1, 2**63),
        ("u1", "?", 1, 2),
    ],
)
def test_arrays_are_converted_unless_that_loses(command, refused, source, target, good, bad):
    save_copier(x=(target, ["batch", 2]))
    x = np.full((3000, 2), good, source)
    np.save("x.npy", x)
    command("run", "copy.onnx", "x.npy", "-o", "y.npy")
    assert_same(np.load("y.npy"), x.astype(target))

    x[2345, 1] = bad
    np.save("x.npy", x)
    refused("run copy.onnx x.npy -o y.npy", "record 2345", '"x"', np.dtype(target).name)
