"""The conformance cases that come with the onnx package: Leat passes each one, or refuses it."""

import os
import re
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import harness
import leat.backend
from conftest import ROOT

RTOL, ATOL = 1e-3, 1e-6

# The last release that has its cases as files, which are read in a moment.
COUNTED_RELEASE = "1.22.0"

# What Leat refuses. Without the list, refusing a case would be a way to pass it.
REFUSED = [
    r"unsupported operator: ai\.onnx\.preview\.training\.",
    r"unsupported operator: ImageDecoder",
    r"unsupported operator: (Pack|Unpack|DequantizePacked) ",
    r"\(Dropout\): training_mode is true",
    r"element type (float[48]e\w+|u?int2) is not supported",
    r"\(Cast\): attribute \S+ is ONNX's type (1[7-9]|2[03-6]);",  # the same types
    r"\(FlexAttention\): attribute \S+_mod\S+ is not supported",
    r"\((Resize|MaxUnpool)\): .* since ONNX's releases disagree on it",
    r"^test_not_.*: the model has opset 1;",
    r"unsupported operator: Scan in opset 8",
]

# Since the counted release, ONNX has changed this case's result. ONNX Runtime keeps to the old one.
DISPUTED = r"test_averagepool_3d_.*_count_include_pad_is_1_ceil_mode_is_True"

# These cast floats that are out of range, which ONNX leaves undefined. The counted release and ONNX
# Runtime wrap them; later releases store what ml_dtypes does, which has changed to 0.
OUT_OF_RANGE = r"test_cast(like)?_FLOAT(16)?_to_U?INT4(_expanded)?"


def as_value(value):
    """As Leat takes and gives it."""
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [as_value(item) for item in value]
    return None if value is None else np.asarray(value)


def assert_same(actual, expected, bfloat16_rtol):
    if expected is None or isinstance(expected, list):
        assert type(actual) is type(expected)
        for pair in zip(actual or [], expected or [], strict=True):
            assert_same(*pair, bfloat16_rtol)
    else:
        is_text = expected.dtype.kind in "OU"
        rtol = bfloat16_rtol if expected.dtype == harness.BFLOAT16 else RTOL
        harness.assert_close(actual, expected.astype(object) if is_text else expected, rtol, ATOL)


def draws(model):
    return any(node.op_type in ("Bernoulli", "RandomUniformLike") for node in model.graph.node)


def assert_same_kind(actual, expected):
    """The cases of Bernoulli hold NumPy's draws, which no other generator gives."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.isin(actual, [0, 1]).all()


def judge(model, data_sets, bfloat16_rtol=RTOL):
    """One of "passed", "refused" and "wrong", and why; or "drawn", if its result is random."""
    try:
        prepared = leat.backend.prepare(model, threads=2)
        for inputs, outputs in data_sets():
            for pair in zip(prepared.run(inputs), outputs, strict=True):
                if draws(model):
                    assert_same_kind(*pair)
                else:
                    assert_same(*pair, bfloat16_rtol)
    except leat.UnsupportedError as error:
        return "refused", str(error)
    except (leat.Error, AssertionError, ValueError) as error:
        return "wrong", str(error)
    return "drawn" if draws(model) else "passed", ""


def assert_none_is_wrong(verdicts):
    """Gives the count of each verdict."""
    surprises = {
        name: (verdict, reason)
        for name, (verdict, reason) in verdicts.items()
        if verdict == "wrong"
        or (verdict == "refused" and not any(re.search(p, f"{name}: {reason}") for p in REFUSED))
    }
    assert not surprises, "\n".join(f"{name}: {why}" for name, why in surprises.items())
    return Counter(verdict for verdict, _ in verdicts.values())


@pytest.fixture(scope="module")
def case_folders():
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = cache / "leat" / f"onnx-{COUNTED_RELEASE}"
    if not folder.is_dir():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*install, "--target", folder, f"onnx=={COUNTED_RELEASE}"], check=True)
    return sorted((folder / "onnx/backend/test/data/node").iterdir())


def read_value(path, declared):
    message, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }[declared.type.WhichOneof("value")]
    return convert(message.FromString(path.read_bytes()))


def judge_folder(folder):
    model = onnx.load(folder / "model.onnx")
    ports = {"input": model.graph.input, "output": model.graph.output}

    def data_sets():
        for data in sorted(folder.glob("test_data_set_*")):
            yield [
                [read_value(data / f"{kind}_{i}.pb", port) for i, port in enumerate(listed)]
                for kind, listed in ports.items()
            ]

    return judge(model, data_sets)


def test_the_counted_release(case_folders):
    counts = assert_none_is_wrong({folder.name: judge_folder(folder) for folder in case_folders})
    assert counts == {"passed": 1597, "refused": 162, "drawn": 6}  # as the docs say


@pytest.mark.full
def test_the_installed_release():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):  # the cases overflow on purpose
        cases = collect_testcases(None)

    def judge_case(case):
        data_sets = [[as_value(list(values)) for values in both] for both in case.data_sets]
        if re.fullmatch(DISPUTED, case.name):
            data_sets = [(x, harness.run_oracle(case.model, {"x": x[0]})) for x, _ in data_sets]
        if re.fullmatch(OUT_OF_RANGE, case.name):
            data_sets = [(x, [x[0].astype(np.int8).astype(y[0].dtype)]) for x, y in data_sets]
        return judge(case.model, lambda: data_sets, 2**-6)  # which ONNX's own runner allows

    assert assert_none_is_wrong({case.name: judge_case(case) for case in cases})["passed"] >= 1500


def test_the_page_of_operators_is_current(command_path):
    printed = subprocess.check_output([command_path.parent / "tests" / "list_operators"], text=True)
    page = (ROOT / "docs/reference/operators.md").read_text()
    assert page == printed, "run build/tests/list_operators > docs/reference/operators.md"
