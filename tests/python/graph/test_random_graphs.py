"""Random graphs agree with ONNX's reference evaluator or with ONNX Runtime, passes on and off."""

from random import Random

import pytest

from harness import GUISES, assert_close, graph_model, load, run_oracle
from random_graphs import random_graph
from test_passes import PASSES

TOLERANCE = 1e-3


def assert_all_close(results, names, expected, what):
    for name, wanted in zip(names, expected, strict=True):
        assert_close(results[name], wanted, TOLERANCE, TOLERANCE, f"{name} ({what})")


def check_seed(seed):
    graph, expected = random_graph(seed)
    _, inputs, outputs, _, _ = graph
    some = Random(seed).sample(PASSES, len(PASSES) // 2)
    for guise in GUISES:
        model = graph_model(*graph, guise=guise)
        for disabled in ([], some, PASSES):
            what = f"seed {seed}, {guise}, without {disabled}"
            results = load(model, disable_passes=disabled).run(inputs)
            try:
                assert_all_close(results, outputs, expected, what)
            except AssertionError:
                assert_all_close(results, outputs, run_oracle(graph_model(*graph), inputs), what)


@pytest.mark.parametrize("seed", range(60))
def test_a_few(seed):
    check_seed(seed)


@pytest.mark.full
@pytest.mark.parametrize("first", range(60, 3060, 100))
def test_many(first):
    for seed in range(first, first + 100):
        check_seed(seed)
