"""Builds small ONNX models, and checks Leat's results for them against an independent engine's.

    check("Softmax", [x], axis=0)
    check("Reshape", [x, ints(0, -1)], constants=[1], opset=13)
    check_graph([node("Relu", "x", "r"), node("Add", "r w", "y")], {"x": x}, ["y"], {"w": w})
    load(node_model("Softmax", [x], axis=9))  # raises

Every check runs its model in each of GUISES, so it tests symbolic shape rules, and the rules that
let a batch be split, along with the arithmetic.
"""

import re
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import leat

OPSET = 21
FLOAT32 = onnx.TensorProto.FLOAT

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype(name) for name in ("float32", "float64", "float16")] + [BFLOAT16]
SIGNED = [np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)]
UNSIGNED = [np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
DTYPES = [*NUMBERS, np.dtype(bool)]

# The default for both rtol and atol. Integers and bools must be equal.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 1.6e-2}

# How a model declares its inputs: with numbers; with a symbol for each dimension; or with the one
# symbol "batch" for axis 0 of the first input, and of the others where it has the same size.
GUISES = ("static", "symbolic", "batch")
WORKER_COUNTS = (1, 3)

# A small run is one plain loop. With this many floats beside it, it is cut into slices where its
# records are found not to mix, and runs as a parallel task graph where they may.
BALLAST_COUNT = 1 << 18

# How ONNX Runtime says that a valid model has an opset or a type that it lacks.
RUNTIME_LACKS = re.compile("NOT_IMPLEMENTED|under development|Unsupported model IR version")


# ---- Arrays ----


def random(shape, dtype=np.float32, seed=0):
    """Normal floats, integers from -100 (or 0) to 100, or bools."""
    dtype = np.dtype(dtype)
    generator = np.random.default_rng(seed)
    if dtype in FLOATS:
        return np.asarray(generator.standard_normal(shape)).astype(dtype)
    least, most = {"b": (0, 1), "u": (0, 100), "i": (-100, 100)}[dtype.kind]
    return np.asarray(generator.integers(least, most, shape, endpoint=True)).astype(dtype)


def random_indices(shape, size, dtype=np.int64):
    """Positions along an axis of that size, from its start or from its end."""
    return np.asarray(np.random.default_rng(0).integers(-size, size, shape), dtype)


def ints(*values):
    """An int64 vector, as shapes and axes are."""
    return np.array(values, np.int64)


# ---- Models ----


def node(op, inputs, outputs, **attributes):
    """Names come as a list or apart by spaces. An attribute may be an array, or None for absent."""
    inputs, outputs = (n.split() if isinstance(n, str) else n for n in (inputs, outputs))
    result = helper.make_node(op, inputs, outputs, domain=attributes.pop("domain", None))
    result.attribute.extend(_attribute(k, v) for k, v in attributes.items() if v is not None)
    return result


def _attribute(name, value):
    if isinstance(value, np.ndarray):
        return helper.make_attribute(name, numpy_helper.from_array(value))
    if isinstance(value, list | tuple) and not value:
        return helper.make_attribute(name, value, attr_type=onnx.AttributeProto.INTS)
    return helper.make_attribute(name, value)


def graph_model(nodes, inputs, outputs, constants=None, opset=OPSET, *, guise="static"):
    """`inputs` and `constants` map names to arrays; `outputs` are names, left without a type.

    `guise` is one of GUISES, or the declared shapes by name: {"x": ["batch", "length", 384]}.
    """
    inputs = _as_arrays(inputs)
    shapes = _declared_shapes(inputs, guise)
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), shape)
            for (name, x), shape in zip(inputs.items(), shapes, strict=True)
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(x, name) for name, x in _as_arrays(constants or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    oldest_with_plain_initializers = 4
    ir_version = max(helper.find_min_ir_version_for(opsets), oldest_with_plain_initializers)
    opsets += [helper.make_opsetid(domain, 1) for domain in {n.domain for n in nodes} - {""}]
    return helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)


def _as_arrays(named):
    return {name: np.asarray(value) for name, value in named.items()}


def _declared_shapes(inputs, guise):
    if isinstance(guise, dict):
        return [guise.get(name, x.shape) for name, x in inputs.items()]
    if guise == "symbolic":
        return [[f"{name}_{axis}" for axis in range(x.ndim)] for name, x in inputs.items()]

    shapes = [x.shape for x in inputs.values()]
    batch = next((shape[:1] for shape in shapes if shape), None) if guise == "batch" else None
    return [("batch", *shape[1:]) if shape[:1] == batch else shape for shape in shapes]


def _one_node_graph(op, inputs, constants, outputs, attributes):
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    given = {name: x for name, x in zip(names, inputs, strict=True) if name}
    fixed = {name: given.pop(name) for i, name in enumerate(names) if name and i in constants}
    results = [f"y{i}" for i in range(outputs)]
    return [node(op, names, results, **attributes)], given, results, fixed


def node_model(op, inputs, opset=OPSET, constants=(), outputs=1, *, guise="static", **attributes):
    """The model that `check` makes. Its inputs are x0, x1, ... and its outputs y0, y1, ..."""
    graph = _one_node_graph(op, inputs, constants, outputs, attributes)
    return graph_model(*graph, opset, guise=guise)


# ---- Running ----


def load(model, threads=1, **options):
    """A leat.Model for an onnx.ModelProto."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        onnx.save(model, path)
        return leat.load(path, threads=threads, **options)


def run(op, inputs, opset=OPSET, constants=(), outputs=1, *, guise="static", **attributes):
    """Leat's outputs for one node, as a list, unchecked: for use under pytest.raises."""
    graph = _one_node_graph(op, inputs, constants, outputs, attributes)
    model = load(graph_model(*graph, opset, guise=guise))
    return list(model.run(_as_arrays(graph[1])).values())


def run_reference(model, inputs):
    """The outputs of onnx.reference, as a list."""
    with np.errstate(all="ignore"):
        return [np.asarray(y) for y in ReferenceEvaluator(model).run(None, inputs)]


def run_oracle(model, inputs):
    """The outputs of ONNX Runtime, unoptimised; or of onnx.reference, for what that lacks."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        ports = session.get_inputs() + session.get_outputs()
        if not any("bfloat16" in port.type for port in ports):  # which it cannot pass to NumPy
            return session.run(None, inputs)
    except Exception as error:  # its exceptions share no other base
        if not RUNTIME_LACKS.search(str(error)):
            raise
    return run_reference(model, inputs)


# ---- Checking ----


def assert_close(actual, expected, rtol=None, atol=None, what="result"):
    """The same dtype and shape, NaN in the same places, and values within the tolerance."""
    expected = np.asarray(expected)
    assert actual.dtype == expected.dtype, f"{what} is {actual.dtype}; expected {expected.dtype}"
    assert actual.shape == expected.shape, f"{what} is {actual.shape}; expected {expected.shape}"
    if expected.dtype not in FLOATS:
        np.testing.assert_array_equal(actual, expected, err_msg=what)
        return

    default = TOLERANCES[expected.dtype.name]
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(
            actual.astype(np.float64),
            expected.astype(np.float64),
            rtol=default if rtol is None else rtol,
            atol=default if atol is None else atol,
            err_msg=what,
        )


def _load_bytes(model, threads):
    """Quicker than `load`, which makes a folder and a file."""
    return leat.load(model.SerializeToString(), threads=threads)


def _run_with_ballast(model, inputs):
    """On several workers, beside a large input that has the first free batch axis, if any."""
    ports = [port for port in model.graph.input if port.type.tensor_type.shape.dim]
    axes = [(port.type.tensor_type.shape.dim[0], len(inputs[port.name])) for port in ports]
    symbol, size = next(((axis.dim_param, size) for axis, size in axes if axis.dim_param), (1, 1))
    ballast = np.zeros((size, BALLAST_COUNT // max(size, 1)), np.float32)

    heavy = onnx.ModelProto()
    heavy.CopyFrom(model)
    declared = [symbol, ballast.shape[1]]
    heavy.graph.input.append(helper.make_tensor_value_info("ballast", FLOAT32, declared))
    heavy.graph.node.append(node("Neg", "ballast", "sunk"))
    heavy.graph.output.append(helper.make_empty_tensor_value_info("sunk"))
    return _load_bytes(heavy, WORKER_COUNTS[-1]).run(inputs | {"ballast": ballast})


def _run_on_every_worker_count(model, inputs, guise):
    models = [_load_bytes(model, threads) for threads in WORKER_COUNTS]
    first, *others = (loaded.run(inputs) for loaded in models)
    others.append(_run_with_ballast(model, inputs))
    for port in models[0].outputs:
        y = first[port.name]
        what = f"{port.name} ({guise})"
        for other in others:
            assert other[port.name].shape == y.shape, f"{what} depends on the worker count"
            assert other[port.name].tobytes() == y.tobytes(), f"{what} depends on the worker count"
        if port.shape is not None:
            sizes = zip(port.shape, y.shape, strict=True)
            agree = all(said == size for said, size in sizes if isinstance(said, int))
            assert agree, f"{what} is {y.shape}, but was inferred to be {port.shape}"
    return first


def check_graph(
    nodes,
    inputs,
    outputs,
    constants=None,
    opset=OPSET,
    *,
    rtol=None,
    atol=None,
    expected=run_oracle,
    guises=GUISES,
):
    """Checks the model that `graph_model` makes, and returns Leat's outputs as a list.

    `expected` is a list of arrays, one array, or a function such as `run_reference`.
    """
    inputs = _as_arrays(inputs)
    models = [graph_model(nodes, inputs, outputs, constants, opset, guise=g) for g in guises]
    if callable(expected):
        expected = expected(graph_model(nodes, inputs, outputs, constants, opset), inputs)
    if not isinstance(expected, list | tuple):
        expected = [expected]

    untouched = [x.tobytes() for x in inputs.values()]
    for guise, model in zip(guises, models, strict=True):
        results = _run_on_every_worker_count(model, inputs, guise)
        assert [x.tobytes() for x in inputs.values()] == untouched, f"an input changed ({guise})"
        for name, wanted in zip(outputs, expected, strict=True):
            assert_close(results[name], wanted, rtol, atol, f"{name} ({guise})")
    return [results[name] for name in outputs]


def check(op, inputs, opset=OPSET, constants=(), outputs=1, **attributes):
    """Checks one node, and returns Leat's outputs as a list.

    `inputs` is a list of arrays, with None for one that is left out; `constants` has the indices of
    those that are initializers; `outputs` is a count. The keywords of `check_graph` work here too.
    """
    keywords = {k: attributes.pop(k) for k in check_graph.__kwdefaults__ if k in attributes}
    graph = _one_node_graph(op, inputs, constants, outputs, attributes)
    return check_graph(*graph, opset, **keywords)


def check_exact(op, inputs, **keywords):
    """`check` with no tolerance, for an operator that only moves elements."""
    return check(op, inputs, rtol=0, atol=0, **keywords)
