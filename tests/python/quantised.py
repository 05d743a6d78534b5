"""What the tests of reduced precision share."""

import numpy as np

from harness import graph_model, load, random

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
