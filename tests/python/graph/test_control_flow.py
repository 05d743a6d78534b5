"""If, Loop and Scan."""

import time

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import leat
from bodies import body, branch, check_nodes, counted, loop_body, operators, text, through_a_pack
from harness import assert_close, graph_model, ints, load, node, random, run_oracle

X = random((3, 4))
W = random((4, 4), seed=1)
ONE = np.float32(1)
BOTH = [{"c": True, "x": X}, {"c": False, "x": X[:2]}]

PRODUCT_OR_NEGATIVE = branch("c", "y", node("MatMul", "x w", "t"), node("Neg", "x", "e"))
DOUBLING = counted("v", [node("Add", "v v", "next"), node("Neg", "v", "row")], "next row")


def loaded(nodes, inputs, outputs="y", constants=None, **options):
    return load(graph_model(nodes, inputs, outputs.split(), constants), **options)


# ---- If ----


def test_a_branch_packs_the_outer_weights_and_tells_its_shapes():
    model = check_nodes([PRODUCT_OR_NEGATIVE, node("Relu", "y", "z")], BOTH, "z", {"w": W})
    assert operators(model) == {"If": 1, "Dense": 1, "Neg": 1, "Relu": 1}
    assert model.info()["operators"]["source"]["MatMul"] == 1
    assert model.info()["weights"]["packed_bytes"] >= W.nbytes
    assert model.outputs[0].shape == (3, 4)
    assert model.info(BOTH[0])["plan"]["late_nodes"] == 0


def test_new_weights_reach_a_branch():
    model = loaded([PRODUCT_OR_NEGATIVE], BOTH[0], constants={"w": W})
    model.set_weights({"w": 2 * W})
    assert_close(model.run(BOTH[0])["y"], X @ (2 * W))


def test_branches_may_differ_in_shape_and_rank():
    nodes = [
        branch("c", "y", node("Concat", "x x", "t", axis=1), node("Neg", "x", "e")),
        branch("c", "r", node("ReduceSum", "y", "t", keepdims=0), node("Abs", "y", "e")),
        node("Exp", "r", "z"),
    ]
    check_nodes(nodes, BOTH, "y z")


def test_a_condition_from_shapes_is_decided_at_load_so_that_batches_split():
    inner = branch("wide", "t", node("MatMul", "x w", "tt"), node("Squeeze", "x last", "te"))
    nodes = [
        node("Shape", "x", "size", start=1),
        node("Greater", "size one", "wide"),
        branch("wide", "y", inner, node("Squeeze", "x last", "e")),
        node("Relu", "y", "z"),
    ]
    constants = {"w": W, "one": ints(1), "last": ints(1)}
    model = load(graph_model(nodes, {"x": X}, ["z"], constants, guise="batch"))
    assert len(operators(model)) == 1
    assert model.info()["batches"]["split"]
    assert_close(model.run({"x": X})["z"], np.maximum(X @ W, 0))


def test_a_branch_that_does_not_suit_its_inputs_fails_only_if_it_is_taken():
    nodes = [branch("c", "y", node("Squeeze", "x last", "t"), node("Neg", "x", "e"))]
    model = loaded(nodes, BOTH[0], constants={"last": ints(1)})
    assert_close(model.run({"c": False, "x": X})["y"], -X)
    with pytest.raises(ValueError, match=r'\(If\): node "t" \(Squeeze\): cannot squeeze'):
        model.run({"c": True, "x": X})


@pytest.mark.parametrize("constants", [{}, {"c": True}])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_composite_operators_work_in_a_branch_and_after_it(constants, dtype):
    product = node("Einsum", "x turned", "t", equation="ij,jk->ik")
    nodes = [
        node("Transpose", "w", "turned"),
        branch("c", "y", product, node("Neg", "x", "e")),
        node("Einsum", "y", "z", equation="ij->ji"),
    ]
    feed = {"x": X.astype(dtype)} | ({} if constants else {"c": True})
    weights = constants | {"w": W.astype(dtype)}
    wanted = (weights["w"].astype(np.float64) @ feed["x"].T).astype(dtype)
    model = check_nodes(nodes, [feed], "z", weights, expected=lambda *_: [wanted])
    assert ("If" in operators(model)) == (not constants)
    assert "Dense" in operators(model)


def test_an_lstm_in_a_branch_is_packed():
    lstm = node("LSTM", "x w r", "t", hidden_size=5)
    nodes = [branch("c", "y", lstm, node("Unsqueeze", "x one", "e"))]
    weights = {"w": random((1, 20, 4)), "r": random((1, 20, 5), seed=1), "one": ints(1)}
    model = check_nodes(
        nodes, [{"c": c, "x": random((6, 2, 4))} for c in (True, False)], "y", weights
    )
    assert model.info()["weights"]["packed_bytes"] > 0


def test_a_node_that_nothing_needs_does_not_make_its_branch_look_unfit():
    nodes = [node("Squeeze", "x last", "unused"), node("Concat", "x x", "t", axis=0)]
    other = body("", [node("Neg", "x", "e")], "e")
    choice = node("If", "c", "y", then_branch=body("", nodes, "t"), else_branch=other)
    assert len(loaded([choice], BOTH[0], constants={"last": ints(1)}).run(BOTH[0])["y"]) == 6


def test_a_body_sees_later_nodes_and_may_hide_outer_names():
    hiding = body("", [node("Add", "x late", "y")], "y x y", {"x": W[0]})
    passing = body("", [], "x late x")
    nodes = [
        node("If", "c", "y second third", then_branch=hiding, else_branch=passing),
        node("Neg", "x", "late"),
    ]

    def expected(_, feed):
        x = feed["x"]
        return [W[0] - x, W[0], W[0] - x] if feed["c"] else [x, -x, x]

    check_nodes(nodes, BOTH, "y second third", expected=expected)


def test_strings_that_a_branch_makes_or_holds_outlast_it():
    nodes = [branch("c", "y", node("StringConcat", "s tail", "t"), node("Identity", "tail", "e"))]
    feeds = [{"c": c, "s": text("a", "é")} for c in (True, False)]
    check_nodes(nodes, feeds, "y", {"tail": text("!", "?")})


def test_a_large_branch_gives_the_same_bytes_on_any_workers():
    feed, weights = {"c": True, "x": random((512, 128))}, {"w": random((128, 128))}
    alone, shared = (loaded([PRODUCT_OR_NEGATIVE], feed, "y", weights, threads=n) for n in (1, 3))
    assert alone.run(feed)["y"].tobytes() == shared.run(feed)["y"].tobytes()
    assert_close(alone.run(feed)["y"], feed["x"] @ weights["w"], atol=1e-4)


# ---- Loop ----


def test_a_counted_loop_carries_and_gathers():
    feeds = [{"n": np.int64(n), "x": X} for n in (3, 1)]
    model = check_nodes([node("Loop", ["n", "", "x"], "y rows", body=DOUBLING)], feeds, "y rows")
    assert [port.shape for port in model.outputs] == [(3, 4), (None, 3, 4)]

    for n in (0, -1):
        results = model.run({"n": n, "x": X})
        assert_close(results["y"], X)
        assert_close(results["rows"], np.zeros((0, 3, 4), np.float32))


def test_a_loop_ends_by_its_condition_and_its_values_may_grow():
    nodes = [
        node("Concat", "v x", "longer", axis=0),
        node("Size", "longer", "size"),
        node("Less", "size limit", "more"),
        node("Identity", "i", "count"),
    ]
    growing = loop_body("v", nodes, "more longer count")
    feeds = [{"c": True, "x": X, "limit": np.int64(limit)} for limit in (50, 0)]
    model = check_nodes([node("Loop", ["", "c", "x"], "y counts", body=growing)], feeds, "y counts")
    assert model.outputs[0].shape == (None, 4)


def test_carried_values_that_change_places_lose_their_shapes():
    rotating = counted("a b c", [node("Neg", name, name * 2) for name in "abc"], "bb cc aa")
    nodes = [node("Loop", ["n", "", "x", "x", "w"], "p q r", body=rotating)]
    check_nodes(nodes, [{"n": np.int64(n), "x": X, "w": W} for n in (2, 1, 3)], "p q r")


def test_a_carried_value_may_change_its_rank():
    deepening = counted("v", [node("Unsqueeze", "v zero", "next")], "next")
    feed = {"n": np.int64(3), "x": X}
    model = loaded(
        [node("Loop", ["n", "", "x"], "y", body=deepening)], feed, "y", {"zero": ints(0)}
    )
    assert_close(model.run(feed)["y"], X[None, None, None])


def test_loops_nest_around_branches():
    nodes = [
        node("Less", "i outer_i", "early"),
        branch("early", "next", node("MatMul", "u w", "t"), node("Add", "u x", "e")),
    ]
    inner = counted("u", nodes, "next")
    inner.input[1].name = inner.node[-1].input[0] = "inner_going"
    nodes = [node("Identity", "i", "outer_i"), node("Loop", ["n", "", "v"], "after", body=inner)]
    loops = [node("Loop", ["n", "", "x"], "y", body=counted("v", nodes, "after"))]

    def expected(_, feed):
        y = feed["x"]
        for outer, i in np.ndindex(feed["n"], feed["n"]):
            y = y @ (W / 4) if i < outer else y + feed["x"]
        return [y]

    model = check_nodes(loops, [{"n": np.int64(3), "x": X}], "y", {"w": W / 4}, expected=expected)
    assert model.outputs[0].shape == X.shape


def test_a_body_may_declare_its_count_as_a_vector():
    counting = counted("", [node("Identity", "i", "row")], "row")
    counting.input[0].CopyFrom(helper.make_tensor_value_info("i", TensorProto.INT64, [1]))
    model = loaded([node("Loop", "n", "y", body=counting)], {"n": np.int64(2)})
    assert model.run({"n": 2})["y"].tolist() == [[0], [1]]


def test_a_failure_names_its_iteration():
    picking = counted("", [node("Gather", "x i", "row")], "row")
    model = loaded([node("Loop", "n", "y", body=picking)], {"n": np.int64(0), "x": X})
    with pytest.raises(ValueError, match=r"\(Loop\): iteration 3: .*index 3 is outside"):
        model.run({"n": 5, "x": X})

    widening = counted("v", [node("Concat", "v v", "next", axis=0)], "next v")
    model = loaded([node("Loop", ["n", "", "x"], "z y", body=widening)], {"n": np.int64(0), "x": X})
    with pytest.raises(ValueError, match=r"iteration 1: output 1: .*\[6, 4\], but was .*\[3, 4\]"):
        model.run({"n": 2, "x": X})


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("nodes", [[], [node("Neg", "v", "next")]])
def test_an_endless_loop_obeys_the_deadline(threads, nodes):
    endless = loop_body("v", nodes, "going next" if nodes else "going v")
    nodes = [node("Loop", ["", "", "x"], "y", body=endless), node("NonZero", "x", "late")]
    for outputs in ("y", "y late"):
        model = loaded(nodes, {"x": X}, outputs, threads=threads)
        with pytest.raises(TimeoutError):
            model.run({"x": X}, timeout=0.01)
        with pytest.raises(TimeoutError):
            list(model.map([{"x": X}] * 2, timeout=0.01))


def test_an_endless_loop_that_gathers_meets_the_budget():
    nodes = [node("Loop", ["", "", "x"], "y rows", body=DOUBLING)]
    with pytest.raises(MemoryError, match="memory budget"):
        loaded(nodes, {"x": X}, "rows", memory="100K").run({"x": X})


@pytest.mark.full
def test_time_is_linear_in_the_iterations():
    feed = {"n": np.int64(0), "x": X}
    model = loaded([node("Loop", ["n", "", "x"], "y rows", body=DOUBLING)], feed, "rows")
    start = time.process_time()
    assert len(model.run({"n": 500_000, "x": X})["rows"]) == 500_000
    assert time.process_time() - start < 60  # copying all rows each time would take an hour


# ---- Scan ----

SUMMING = body(
    "sum a b",
    [node("Add", "sum a", "more"), node("Mul", "more b", "next"), node("Neg", "next", "row")],
    "next more row",
)


@pytest.mark.parametrize(
    "ways",
    [
        {},
        {"scan_input_directions": [1, 0], "scan_output_directions": [0, 1]},
        {"scan_input_axes": [1, -1], "scan_output_axes": [-1, 1], "scan_input_directions": [0, 1]},
    ],
)
def test_scan_slices_and_joins_along_any_axes(ways):
    scan = node("Scan", "start p q", "y sums rows", body=SUMMING, num_scan_inputs=2, **ways)
    feeds = [
        {"start": random((n, n)), "p": random((n,) * 3), "q": random((n,) * 3, seed=1)}
        for n in (3, 1)
    ]
    assert check_nodes([scan], feeds, "y sums rows").outputs[1].shape == (3, 3, 3)


def test_scan_of_nothing_and_of_unequal_lengths():
    scan = node("Scan", "start p q", "y sums", body=SUMMING, num_scan_inputs=2)
    feed = {"start": X[0], "p": X[:0], "q": X[:0]}
    model = load(graph_model([scan], feed, ["y", "sums"], guise="symbolic"))
    assert_close(model.run(feed)["y"], X[0])
    assert len(model.run(feed)["sums"]) == 0
    with pytest.raises(ValueError, match="input 2 has length 3; expected 0, as input 1 has"):
        model.run(feed | {"q": X})


# ---- Files ----


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (node("Loop", "n", "y", body=DOUBLING), "its body has 3 inputs; expected 2"),
        (node("Loop", "n c x", "y a b", body=DOUBLING), "its body has 3 outputs; expected 4"),
        (node("Loop", "x c x", "y", body=DOUBLING), r"trip count is float32 \[3, 4\]"),
        (node("If", "c", "y", then_branch=body("", [], "x")), '"else_branch" is missing'),
        (node("If", "c", "y", then_branch=DOUBLING, else_branch=DOUBLING), "3 inputs; expected 0"),
        (branch("x", "y", node("Neg", "x", "t"), node("Abs", "x", "e")), "expected one bool"),
        (branch("c", "y", node("Neg", "ghost", "t"), node("Abs", "x", "e")), '"ghost" is not def'),
        (branch("c", "y", node("Neg", "y", "t"), node("Abs", "x", "e")), "cycle"),
        (node("Scan", "x", "y", body=SUMMING, num_scan_inputs=1), "3 inputs; expected 1"),
        (node("Scan", "x x x", "y", body=SUMMING, num_scan_inputs=4), "expected 4 or more"),
        (node("Scan", "x x x", "y", body=SUMMING, num_scan_inputs=2, scan_input_axes=[0]), "axes"),
        (
            node("Scan", "x x x", "y", body=SUMMING, num_scan_inputs=1, scan_input_axes=[2]),
            "axis 2",
        ),
    ],
)
def test_bad_control_flow_is_refused(bad, words):
    feed = {"n": np.int64(1), "c": True, "x": X}
    with pytest.raises(leat.Error, match=words):
        loaded([bad], feed).run(feed)


def test_unknown_operators_in_bodies_are_listed_with_the_rest():
    nodes = [node("Foo", "x", "z"), branch("c", "y", node("Bar", "x", "t"), node("Foo", "x", "e"))]
    with pytest.raises(NotImplementedError, match=r"Foo \(2 nodes\), Bar \(1 node\)"):
        loaded(nodes, BOTH[0])


def test_nesting_has_a_limit():
    def nested(depth):
        inner = node("Neg", "x", "y0")
        for level in range(depth):
            inner = branch("c", f"y{level + 1}", inner, node("Abs", "x", "e"))
        return loaded([inner], BOTH[0], f"y{depth}")

    assert_close(through_a_pack(nested(16)).run(BOTH[0])["y16"], -X)
    with pytest.raises(NotImplementedError, match="nested past the limit of 16"):
        nested(17)


def test_external_data_in_bodies_and_attributes_may_lie_past_4_gb(tmp_path):
    arrays = {"w": W, "bias": W[0], "fill": W[0, :1]}
    tensors = {name: numpy_helper.from_array(x, name) for name, x in arrays.items()}

    def model():
        nodes = [
            helper.make_node("Constant", [], ["bias"], value=tensors["bias"]),
            helper.make_node("ConstantOfShape", ["shape"], ["fill"], value=tensors["fill"]),
            node("MatMul", "x w", "product"),
            node("Sum", "product bias fill", "t"),
        ]
        inner = body("", nodes, "t", {"shape": ints(4)})
        inner.initializer.append(tensors["w"])
        other = body("", [node("Neg", "x", "e")], "e")
        return graph_model(
            [node("If", "c", "y", then_branch=inner, else_branch=other)], BOTH[0], ["y"]
        )

    feed = {"c": np.array(True), "x": X}
    expected = run_oracle(model(), feed)[0]
    with (tmp_path / "data").open("wb") as sparse:
        sparse.seek(5 << 30)
        for tensor in tensors.values():
            onnx.external_data_helper.set_external_data(tensor, "data", sparse.tell())
            sparse.write(tensor.raw_data)
            tensor.ClearField("raw_data")
    (tmp_path / "model.onnx").write_bytes(model().SerializeToString())
    assert_close(leat.load(tmp_path / "model.onnx").run(feed)["y"], expected)


def test_the_report_counts_the_operators_of_bodies(command):
    nodes = [branch("c", "y", node("Neg", "x", "t"), node("Abs", "x", "e"))]
    model = graph_model(nodes, {"c": True, "x": random(3)}, ["y"])
    onnx.save(model, "model.onnx")
    report = command("info", "model.onnx").stdout
    assert "Operators in the file: 3\n" in report
    assert "Operators after optimising: 3\n" in report
