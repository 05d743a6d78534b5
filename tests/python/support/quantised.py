"""What the tests of reduced precision share."""

import numpy as np

from harness import check_graph, graph_model, load, node, random, run_oracle

F = np.float32
BYTES = [np.uint8, np.int8]


def integers(shape, dtype, seed=0):
    """Over the whole range of the type."""
    limits = np.iinfo(dtype)
    drawn = np.random.default_rng(seed).integers(limits.min, limits.max, shape, endpoint=True)
    return np.asarray(drawn, dtype)


def scales(shape):
    return np.asarray(abs(random(shape, seed=5)) / 50 + 0.01, F)


def operators(nodes, inputs, outputs, constants, **options):
    """Their counts once the graph is optimised, with a free batch axis."""
    model = graph_model(nodes, inputs, outputs, constants, guise="batch")
    return load(model, **options).info()["operators"]["optimised"]


def run_all_ways(graph, precision):
    """The one output, which neither the worker count nor a record's neighbours may change."""
    inputs, (name,) = graph[1:3]
    model = graph_model(*graph, guise="batch")
    results = [load(model, n, precision=precision).run(inputs)[name] for n in (1, 3)]
    records = ({"x": x} for x in inputs["x"])
    results.append(np.stack([y[name] for y in load(model, 2, precision=precision).map(records)]))
    assert len({y.tobytes() for y in results}) == 1
    return results[0]


def assert_nearly_all_equal(actual, expected):
    """Bytes that were rounded from floats: a near tie may fall either way, but few are near."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    gaps = abs(actual.astype(int) - expected)
    assert gaps.max() <= 1 and gaps.sum() <= 1 + gaps.size / 500
    assert len(np.unique(expected)) > min(20, expected.size / 4), "the case is saturated"


class Qdq:
    """Builds a graph whose values are each quantised and dequantised."""

    def __init__(self, dtype):
        self.dtype, self.nodes, self.constants = dtype, [], {}

    def add(self, op, inputs, **attributes):
        self.nodes.append(node(op, inputs, f"v{len(self.nodes)}", **attributes))
        return self.nodes[-1].output[0]

    def constant(self, array):
        self.constants[name := f"c{len(self.constants)}"] = array
        return name

    def quantization(self, scale, zero=120):
        """The power keeps scales from simple ratios, whose results would be full of ties."""
        zero = self.dtype(zero + np.iinfo(self.dtype).min)
        return [self.constant(F(scale**1.01)), self.constant(zero)]

    def quantize(self, x, *quantization):
        return self.add("QuantizeLinear", [x, *self.quantization(*quantization)])

    def pair(self, x, *quantization):
        return self.add(
            "DequantizeLinear", [self.quantize(x, *quantization), *self.quantization(*quantization)]
        )

    def weights(self, shape, axis=0):
        size = np.sqrt(np.prod(shape) / shape[axis])
        parts = integers(shape, np.int8, len(self.nodes)), scales(shape[axis]) / F(2 * size)
        return self.add("DequantizeLinear", list(map(self.constant, parts)), axis=axis)

    def bias(self, count):
        parts = integers(count, np.int16).astype(np.int32), F(1e-5)
        return self.add("DequantizeLinear", list(map(self.constant, parts)))

    def check(self, x, y):
        """Gives the operators that are left."""
        graph = self.nodes, {"x": x}, [y], self.constants
        actual = load(graph_model(*graph)).run({"x": x})[y]
        assert_nearly_all_equal(actual, run_oracle(graph_model(*graph), {"x": x})[0])
        check_graph(*graph, expected=actual)
        return operators(*graph)
