"""PyTorch's operators in text graphs, against NumPy in float64."""

import math
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
from harness import assert_close, random

pytestmark = pytest.mark.usefixtures("folder")

INPUTS = {
    "x": random((2, 3, 4), seed=1),
    "z": random((2, 3, 4), seed=2),
    "v": random((4,), seed=3),
    "u": random((4,), seed=4),
    "m": random((3, 4), seed=5),
    "w": random((5, 4), seed=6),
    "b": random((5,), seed=7),
    "t": random((4, 5), seed=8),
    "s": random((), seed=9),
    "i": random((3, 4), np.int64, seed=10),
    "j": np.arange(1, 5),
    "d": random((3, 4), np.float64, seed=11),
    "h": np.array([2e-4, -1e-3, 0.5], np.float16),
    "k": np.array([6e4, -3e4, 2e4], np.float16),
    "yes": np.array([True, False]),
}
x, z, v, u, m, w, b, t, s, i, j, d, h, k, _ = (a.astype(np.float64) for a in INPUTS.values())


def run(body, results="%y"):
    """Runs nodes on those of INPUTS that they name."""
    inputs = {name: INPUTS[name] for name in re.findall(r"%(\w+)", body) if name in INPUTS}
    names = ", ".join(f"%{name}" for name in inputs)
    Path("graph.txt").write_text(f"graph({names}):\n{body}\nreturn({results})\n")
    return leat.load("graph.txt").run(inputs)


def check(call, expected, dtype=np.float32):
    assert_close(run(f"%y = {call}")["y"], np.asarray(expected).astype(dtype))


def softmax(a, axis):
    return np.exp(a) / np.exp(a).sum(axis, keepdims=True)


def normalise(a, axes=-1, eps=1e-5):
    return (a - a.mean(axes, keepdims=True)) / np.sqrt(a.var(axes, keepdims=True) + eps)


GELU = x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))
TANH_GELU = x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))

FLOAT_CASES = {
    "add.Tensor(self=%x, other=%v)": x + v,
    "add.Tensor(self=%x, other=%z, alpha=1)": x + z,
    "add.Tensor(self=%x, other=%z, alpha=-2)": x - 2 * z,
    "add.Tensor(self=%x, other=3, alpha=0.5)": x + 1.5,
    "add.Scalar(self=%s, other=1e-1)": s + 0.1,
    "add.Tensor(self=%i, other=0.5)": i + 0.5,
    "sub.Tensor(self=%x, other=%m, alpha=0.25)": x - m / 4,
    "sub.Tensor(other=%x, self=%s)": s - x,
    "sub.Tensor(self=%x, other=true)": x - 1,
    "mul.Tensor(self=%x, other=%x)": x * x,
    "mul.Tensor(self=%x, other=-inf)": x * -np.inf,
    "mul.Tensor(self=%i, other=2.0)": i * 2,
    "div.Tensor(self=%x, other=%v)": x / v,
    "div.Tensor(self=%x, other=8)": x / 8,
    "div.Tensor(self=%i, other=%j)": i / j,
    "div.Tensor(self=%i, other=2)": i / 2,
    "div.Tensor_mode(self=%x, other=%j, rounding_mode=None)": x / j,
    "relu.default(self=%x)": np.maximum(x, 0),
    "gelu.default(self=%x)": GELU,
    'gelu.default(self=%x, approximate="none")': GELU,
    'gelu.default(self=%x, approximate="tanh")': TANH_GELU,
    "sigmoid.default(self=%x)": 1 / (1 + np.exp(-x)),
    "sigmoid.default(self=%j)": 1 / (1 + np.exp(-j)),
    "tanh.default(input=%x)": np.tanh(x),
    "matmul.default(self=%x, other=%t)": x @ t,
    "matmul.default(self=%x, other=%v)": x @ v,
    "matmul.default(self=%v, other=%t)": v @ t,
    "matmul.default(self=%v, other=%u)": v @ u,
    "linear.default(input=%m, weight=%w)": m @ w.T,
    "linear.default(input=%x, weight=%w, bias=None)": x @ w.T,
    "linear.default(input=%x, weight=%w, bias=%b)": x @ w.T + b,
    "linear.default(bias=%b, weight=%w, input=%v)": v @ w.T + b,
    "linear.default(input=%x, weight=%v)": x @ v,
    "softmax.int(self=%x, dim=-1)": softmax(x, -1),
    "softmax.int(self=%x, dim=0, dtype=None)": softmax(x, 0),
    "softmax.int(self=%d, dim=-2, dtype=ScalarType::FLOAT)": softmax(d, 0),
    "_softmax.default(self=%x, dim=1, half_to_float=false)": softmax(x, 1),
    "_softmax.default(self=%h, dim=0, half_to_float=true)": softmax(h, 0),
    "layer_norm.default(input=%x, normalized_shape=[4])": normalise(x),
    "layer_norm.default(input=%x, normalized_shape=[3, 4], weight=%m)": normalise(x, (1, 2)) * m,
    "layer_norm.default(input=%x, normalized_shape=[4], weight=None, bias=%u)": normalise(x) + u,
    "layer_norm.default(input=%x, normalized_shape=[4], weight=%v, bias=%u, eps=0.5, "
    "cudnn_enable=false)": normalise(x, eps=0.5) * v + u,
    "view.default(self=%x, size=[6, 4])": x.reshape(6, 4),
    "view.default(self=%x, size=[-1, 1, 2])": x.reshape(-1, 1, 2),
    "view.default(self=%s, size=[])": s,
    "reshape.default(self=%x, shape=[-1])": x.ravel(),
    "permute.default(self=%x, dims=[2, 0, 1])": x.transpose(2, 0, 1),
    "permute.default(self=%x, dims=[0, -1, -2])": x.transpose(0, 2, 1),
    "permute.default(self=%s, dims=[])": s,
}


@pytest.mark.parametrize("call", FLOAT_CASES)
def test_float_results(call):
    check(f"torch.ops.aten.{call}", FLOAT_CASES[call])


def test_integers_stay_exact():
    whole = INPUTS["i"]
    check(f"aten.add(self=%i, other={2**60 + 1})", whole + 2**60 + 1, np.int64)
    check("aten.sub(self=%i, other=%j, alpha=3)", whole - 3 * INPUTS["j"], np.int64)
    check("aten.relu(self=%i)", np.maximum(whole, 0), np.int64)


def test_a_number_keeps_all_its_digits_beside_float64():
    check("aten.add(self=%d, other=0.1, alpha=0.7)", d + 0.07, np.float64)


def test_a_number_may_lie_outside_the_range_of_float16():
    check("aten.mul(self=%h, other=100000)", h * 1e5, np.float16)
    check("aten.div(self=%k, other=1e5)", k / 1e5, np.float16)
    check("aten.add(self=%h, other=%h, alpha=1e5)", h + h * 1e5, np.float16)
    check("aten.sub(self=%k, other=70000)", np.where(k > 4500, k - 7e4, -np.inf), np.float16)


@pytest.mark.parametrize(("dim", "axis"), [("", 0), (", dim=1", 1), (", dim=-1", 2)])
def test_cat(dim, axis):
    body = f"""%r = aten.relu(self=%z)
        %l[] = prim.ListPack(l0=%x, l1=%r, l2=%x)
        %y = torch.ops.aten.cat.default(tensors=%l[%x, %r, %x]{dim})"""
    expected = np.concatenate([x, np.maximum(z, 0), x], axis)
    assert_close(run(body)["y"], expected.astype(np.float32))


def test_unpacking():
    body = """%r = aten.tanh(self=%v)
        %l[] = prim.ListPack(l0=%x, l1=%r, l2=%m)
        %p, %q, %unused = prim.ListUnpack(input=%l)
        %y = aten.sub(self=%q, other=%p)"""
    results = run(body, "%y, %p, %q")
    for name, expected in {"y": np.tanh(v) - x, "p": x, "q": np.tanh(v)}.items():
        assert_close(results[name], expected.astype(np.float32))


def test_one_model_takes_other_shapes_ranks_and_types():
    Path("graph.txt").write_text("graph(%x): %y = aten.div(self=%x, other=4) return(%y)")
    model = leat.load("graph.txt")
    for name, dtype in [("x", "f4"), ("m", "f4"), ("w", "f4"), ("d", "f8"), ("i", "f4")]:
        assert_close(model.run({"x": INPUTS[name]})["y"], (INPUTS[name] / 4).astype(dtype))


PACK = "%l[] = prim.ListPack(l0=%x, l1=%z)\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("%y = aten.conv2d.default(input=%x)", "aten.conv2d.default"),
        ("%y = aten.relu_.default(self=%x)", "aten.relu_.default"),
        ('%y = aten.div.Tensor_mode(self=%x, other=2, rounding_mode="floor")', "rounding_mode"),
        ("%y = aten.add.out(self=%x, other=%z, out=%x)", '"out" is unknown'),
        ("%y = aten.mul(self=%x, other=%z, alpha=2)", '"alpha" is unknown'),
        ("%y = aten.add(self=%x, other=1, other=2)", '"other" is unknown or repeated'),
        ("%y = aten.add(self=%x)", '"other" is missing'),
        ("%y = aten.add(self=%x, other=None)", '"other" is missing'),
        ("%y = aten.sub(self=1, other=%x)", '"self" is of another kind'),
        ("%y = aten.add(self=%x, other=%z, alpha=%s)", '"alpha" is of another kind'),
        ("%y = aten.add(self=%i, other=%j, alpha=0.5)", '"alpha" is of another kind'),
        ("%y = aten.add(self=%m, other=%d)", "float64"),
        ("%y = aten.mul(self=%m, other=%i)", "int64"),
        ("%y = aten.add(self=%h, other=%s, alpha=2)", "float16"),
        ("%y = aten.add(self=%yes, other=2)", "bool"),
        ("%y = aten.mul(self=%yes, other=2)", "bool"),
        ("%y = aten.add(self=%x, other=%b)", "broadcast"),
        ('%y = aten.gelu(self=%x, approximate="fast")', "fast"),
        ("%y = aten.linear(input=%x, weight=%z)", "weight has 3 axes"),
        ("%y = aten.linear(input=%x, weight=%t)", 'node "y"'),
        ("%y = aten.softmax(self=%x)", '"dim" is missing'),
        ("%y = aten.softmax(self=%x, dim=3)", "axis"),
        ("%y = aten.softmax(self=%x, dim=0, dtype=ScalarType::COMPLEXFLOAT)", '"dtype"'),
        ("%y = aten.layer_norm(input=%x, normalized_shape=[])", "normalized_shape"),
        ("%y = aten.layer_norm(input=%v, normalized_shape=[3, 4])", "normalized_shape"),
        ("%y = aten.layer_norm(input=%x, normalized_shape=[5])", 'node "y"'),
        ("%y = aten.layer_norm(input=%x, normalized_shape=[3, 4], weight=%v)", "normalized_shape"),
        ("%y = aten.view(self=%x, size=[5, -1])", 'node "y"'),
        ("%y = aten.view(self=%x, size=[0, 12])", 'node "y"'),
        ("%y = aten.view(self=%x, size=[-1, -1])", 'node "y"'),
        ("%y = aten.view.dtype(self=%x, dtype=ScalarType::INT)", '"dtype" is unknown'),
        ("%y = aten.permute(self=%x, dims=[1, 0])", "dims has 2 axes"),
        ("%y = aten.permute(self=%x, dims=[0, 0, 1])", 'node "y"'),
        ("%y = aten.permute(self=%x, dims=[0, 1, -4])", "dims has -4"),
        ("%y, %more = aten.relu(self=%x)", 'output "more"'),
        ("%y = aten.cat(tensors=%x)", "prim.ListPack"),
        ("%l[] = prim.ListPack(l0=%x, l1=1) %y = aten.cat(tensors=%l)", 'list "l"'),
        ("%l[] = prim.ListPack(l0=%x, l1=None) %y = aten.cat(tensors=%l)", 'list "l"'),
        ("%l[] = prim.ListPack() %y = aten.cat(tensors=%l)", 'node "y"'),
        (PACK + "%y = prim.ListUnpack(input=%l)", "expected 2"),
        (PACK + "%y = aten.relu(self=%l)", "expected a tensor"),
        (PACK + "%y = Relu(X=%l)", '"l" is a list'),
        ("%y[] = prim.ListPack(l0=%x)", '"y" is a list'),
        ("%l[], %r = prim.ListPack(l0=%x) %y = aten.cat(tensors=%r)", "expected one list"),
    ],
)
def test_refusals(body, words):
    with pytest.raises(leat.Error, match=re.escape(words)):
        run(body)


# ---- ONNX's operators ----


def test_onnx_operators():
    check("Gemm(A=%m, B=%w, C=%b, transB=1, alpha=0.5)", m @ w.T / 2 + b)
    check("ai.onnx.Sub(left=%x, right=%v)", x - v)
    check("Clip(input=%x, min=None, max=%s)", np.minimum(x, s))
    check("Softmax(input=%x, axis=1)", softmax(x, 1))
    check("Softmax.11(input=%x, axis=1)", softmax(x, (1, 2)))
    check("Cast(input=%x, to=ScalarType::DOUBLE)", x, np.float64)


def test_onnx_and_aten_together():
    body = """%r = aten.mul(self=%x, other=2)
        %p, %q = Split(input=%r, axis=-1, num_outputs=2)
        %y = aten.sub(self=%p, other=%q)"""
    assert_close(run(body)["y"], (2 * (x[..., :2] - x[..., 2:])).astype(np.float32))


def test_inputs_that_onnx_names_for_another_place_are_refused():
    source = Path(__file__).parents[3] / "graph" / "formats" / "text" / "input_names.c"
    operators = re.findall(r'^ +\{"(\w+)", \{', source.read_text(), re.MULTILINE)
    assert "Sub" in operators
    for op in operators:
        for place, parameter in enumerate(onnx.defs.get_schema(op).inputs):
            before = "" if place else "first=%x, "
            with pytest.raises(leat.Error, match=f"is input {place} of {op},"):
                run(f"%y = {op}({before}{parameter.name}=%x)")
