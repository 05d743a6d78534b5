"""Small models for the tests of the command, its files and the Python package."""

import numpy as np

from harness import graph_model, node, random

X = random((5, 3))
W = random((3, 4), seed=1)
TABLE = random((10, 4), seed=2)
IDS = np.arange(10).reshape(5, 2)
MASK = random((5, 2), seed=3)


def dense():
    """y = relu(x W), for x of [batch, 3]."""
    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    return graph_model(nodes, {"x": X}, ["y"], {"w": W}, guise="batch")


def dense_result(x):
    return np.maximum(x @ W, 0)


def lookup(table=TABLE):
    """Two inputs of [batch, length], and the outputs of `lookup_result`."""
    nodes = [node("Gather", "table ids", "rows"), node("Neg", "mask", "negated")]
    shapes = {"ids": ["batch", "length"], "mask": ["batch", "length"]}
    inputs = {"ids": IDS, "mask": MASK}
    return graph_model(nodes, inputs, ["rows", "negated"], {"table": table}, guise=shapes)


def lookup_result():
    return {"rows": TABLE[IDS], "negated": -MASK}


def identity(x, guise="symbolic"):
    """y = x, for arrays of the type and rank of `x`."""
    x = np.asarray(x, x.dtype.newbyteorder("="))
    return graph_model([node("Identity", "x", "y")], {"x": x}, ["y"], guise=guise)


def unknown_operators():
    nodes = [node("Mill", "x", "a"), node("Sluice", "a", "b"), node("Mill", "b", "y")]
    return graph_model(nodes, {"x": X}, ["y"])
