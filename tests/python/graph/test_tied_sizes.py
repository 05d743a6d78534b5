"""A size's name is a hint: inputs that give it two sizes run as they do in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper

import leat
from harness import FLOAT32, assert_close, graph_model, load, node, random, run_oracle


def two_inputs(op, shape, constants=None, nodes=(), **attributes):
    inputs = {name: random([1] * len(shape)) for name in "ab"}
    nodes = [node(op, "a b", "joined" if nodes else "y", **attributes), *nodes]
    return graph_model(nodes, inputs, ["y"], constants, guise=dict.fromkeys("ab", shape))


def pair(a_shape, b_shape):
    return {"a": random(a_shape), "b": random(b_shape, seed=1)}


def with_weights():
    product = [node("MatMul", "joined w", "y")]
    return two_inputs("Concat", ["batch", "n", 64], {"w": random((64, 256))}, product, axis=1)


@pytest.mark.parametrize("threads", [1, 3])
def test_sizes_that_disagree_then_agree(threads):
    file = two_inputs("Concat", ["n"], axis=0)
    model = load(file, threads)
    for a, b in [(2, 0), (3, 3), (0, 5), (1, 1), (4, 1)]:
        inputs = pair(a, b)
        assert_close(model.run(inputs)["y"], run_oracle(file, inputs)[0], 0, 0)


def test_what_the_passes_took_from_a_tie_is_forgotten():
    """Were the sizes equal, the Expand would do nothing and the difference would be 0."""
    nodes = [
        *(node("Shape", name, f"{name}_shape") for name in "ab"),
        node("Expand", "b a_shape", "y"),
        node("Sub", "a_shape b_shape", "difference"),
    ]
    inputs = pair((3, 2), (1, 2))
    shapes = dict.fromkeys("ab", ["batch", "n"])
    file = graph_model(nodes, inputs, ["y", "difference"], guise=shapes)
    for ours, theirs in zip(load(file).run(inputs).values(), run_oracle(file, inputs), strict=True):
        assert_close(ours, theirs, 0, 0)


def test_one_input_may_give_a_name_two_sizes():
    inputs = {"x": random((2, 5))}
    file = graph_model([node("Transpose", "x", "y")], inputs, ["y"], guise={"x": ["n", "n"]})
    assert_close(load(file).run(inputs)["y"], inputs["x"].T, 0, 0)


def test_the_other_names_stay_tied_so_the_batch_still_splits():
    model = load(with_weights(), 3)
    facts = model.info(pair((64, 20, 64), (64, 9, 64)))
    assert facts["batches"]["split"]
    assert facts["plan"]["slices"] > 1


def test_a_mistake_names_the_sizes():
    model = load(with_weights())
    words = r'input "b" has shape \[3, 4, 64\].* batch is 2 as in input "a": node "joined"'
    with pytest.raises(leat.InvalidArgumentError, match=words):
        model.run(pair((2, 4, 64), (3, 4, 64)))


def test_a_mistake_is_named_as_well_once_such_inputs_have_run():
    model = load(two_inputs("Add", ["n"]))
    model.run(pair(4, 1))
    with pytest.raises(leat.InvalidArgumentError, match='n is 4 as in input "a": node "y"'):
        model.run(pair(4, 3))


def test_records_of_both_kinds_go_through_one_map():
    file = with_weights()
    records = [pair((1, 3, 64), (1, length, 64)) for length in (3, 0, 3, 3, 5, 5, 3)]
    for record, result in zip(records, load(file, 3).map(records), strict=True):
        assert_close(result["y"], run_oracle(file, record)[0], 1e-4, 1e-4)


def test_new_weights_reach_both_programs():
    model = load(with_weights())
    inputs, weights = pair((2, 3, 64), (2, 1, 64)), random((64, 256), seed=5)
    model.run(inputs)
    model.set_weights({"w": weights})
    expected = np.concatenate([inputs["a"], inputs["b"]], 1) @ weights
    assert_close(model.run(inputs)["y"], expected, 1e-4, 1e-4)


def test_a_pack_has_the_weights_for_both(tmp_path):
    file, inputs = with_weights(), pair((2, 3, 64), (2, 1, 64))
    load(file).pack(tmp_path / "model.leat")
    result = leat.load(tmp_path / "model.leat").run(inputs)["y"]
    assert_close(result, run_oracle(file, inputs)[0], 1e-4, 1e-4)


def test_a_merged_decoders_first_step():
    """Its cache is empty, yet has the name of the encoder's length."""

    def branch(source):
        result = helper.make_tensor_value_info("out", FLOAT32, None)
        return helper.make_graph([node("Softmax", source, "out")], source, [], [result])

    nodes = [node("If", "use_cache", "y", then_branch=branch("b"), else_branch=branch("a"))]
    first = pair((2, 7), (2, 0)) | {"use_cache": np.array([False])}
    later = pair((2, 7), (2, 7)) | {"use_cache": np.array([True])}
    file = graph_model(nodes, first, ["y"], guise=dict.fromkeys("ab", ["batch", "length"]))
    model = load(file)
    for inputs in (first, later, first):
        assert_close(model.run(inputs)["y"], run_oracle(file, inputs)[0])


def test_a_mask_needs_its_ties():
    model = load(two_inputs("Mul", ["batch", "n"]))
    with pytest.raises(leat.InvalidArgumentError, match='n is 4 as in input "a"$'):
        model.run(pair((2, 4), (2, 1)), mask="a")


@pytest.mark.parametrize(
    ("file", "inputs"),
    [
        (two_inputs("Concat", ["n"], axis=0), pair(2, 0)),
        (with_weights(), pair((5, 3, 64), (5, 1, 64))),
    ],
)
def test_a_job(command, tmp_path, file, inputs):
    onnx.save(file, tmp_path / "model.onnx")
    np.savez(tmp_path / "in.npz", **inputs)
    command("run", tmp_path / "model.onnx", tmp_path / "in.npz", "-o", tmp_path / "y.npy")
    assert_close(np.load(tmp_path / "y.npy"), run_oracle(file, inputs)[0], 1e-4, 1e-4)


def test_a_job_refuses_arrays_with_different_numbers_of_records(tmp_path):
    np.savez(tmp_path / "in.npz", **pair((5, 3), (1, 3)))
    model = load(two_inputs("Add", ["batch", 3]))
    with pytest.raises(leat.InvalidArgumentError, match='batch is 5 as in input "a"'):
        model.run_files(tmp_path / "in.npz", tmp_path / "y.npy")
