"""Tree ensembles, on seeded trees with every kind of test."""

import itertools

import numpy as np
import pytest

import leat
from harness import random, run_reference
from ml_harness import check_ml, run_ml

MODES = [f"BRANCH_{name}" for name in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
FEATURE_COUNT = 5

# Features and thresholds both come from these, so that they are often equal.
GRID = [-np.inf, -2.5, -1, -0.0, 0.0, 1, np.nextafter(np.float32(1), 2), 3, np.inf]


def table(count=43, dtype=np.float32):
    return (
        np.random.default_rng(count).choice([*GRID, np.nan], (count, FEATURE_COUNT)).astype(dtype)
    )


def columns(rows, *names):
    return {name: list(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}


def named_trees(prefix, targets, modes=MODES, least_weight=-1, tree_count=11):
    """Each leaf has a weight for all the targets."""
    generator = np.random.default_rng(0)
    nodes, votes = [], []

    def grow(tree, ids, depth):
        own = next(ids)
        if depth == 0 or generator.random() < 0.15:
            nodes.append([tree, own, "LEAF", 0, 0.0, 0, 0, 0])
            votes.extend((tree, own, t, generator.uniform(least_weight, 1) / 8) for t in targets)
            return own
        feature, missing = generator.integers([FEATURE_COUNT, 2]).tolist()
        test = [str(generator.choice(modes)), feature, float(generator.choice(GRID)), missing]
        nodes.append(node := [tree, own, *test])
        if_false = grow(tree, ids, depth - 1)
        node += [grow(tree, ids, depth - 1), if_false]
        return own

    for tree in range(tree_count):
        grow(tree, itertools.count(), tree % 7)
    names = "treeids nodeids modes featureids values missing_value_tracks_true truenodeids"
    return {
        **columns(nodes, *(f"nodes_{name}" for name in [*names.split(), "falsenodeids"])),
        **columns(votes, *(f"{prefix}_{n}" for n in ("treeids", "nodeids", "ids", "weights"))),
    }


def regressor(targets=2, **keywords):
    return named_trees("target", range(targets), **keywords) | {"n_targets": targets}


# ---- TreeEnsembleRegressor ----


@pytest.mark.parametrize("modes", [*([mode] for mode in MODES), MODES], ids=[*MODES, "mixed"])
def test_modes_and_missing_features(modes):
    check_ml("TreeEnsembleRegressor", [table()], **regressor(modes=modes))


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize("bases", [[0.5], [0.5, -1.0, 2.0]])
def test_aggregates(aggregate, bases):
    trees = regressor(len(bases)) | {"aggregate_function": aggregate, "base_values": bases}
    check_ml("TreeEnsembleRegressor", [table()], **trees)


@pytest.mark.parametrize("aggregate", ["SUM", "MIN"])
def test_a_target_without_votes_is_zero(aggregate):
    trees = regressor(2) | {"n_targets": 3, "aggregate_function": aggregate}
    (y,) = check_ml("TreeEnsembleRegressor", [table()], **trees)
    assert not y[:, 2].any()


def test_many_rows_go_in_blocks_on_several_workers():
    check_ml("TreeEnsembleRegressor", [table(3001)], **regressor())


def test_probit():
    trees = regressor(least_weight=0, tree_count=7)
    check_ml("TreeEnsembleRegressor", [table()], **trees, post_transform="PROBIT", tolerance=1e-3)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integer_features(dtype):
    x = random((20, FEATURE_COUNT), dtype) // 30
    (expected,) = check_ml("TreeEnsembleRegressor", [x.astype(np.float32)], **regressor())
    check_ml("TreeEnsembleRegressor", [x], expected=[expected], **regressor())


STUMP = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_featureids": [1, 0, 0],
    "nodes_values": [1.0, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
    "target_treeids": [0, 0],
    "target_nodeids": [1, 2],
    "target_ids": [0, 0],
    "target_weights": [10.0, 20.0],
    "n_targets": 1,
}


def test_doubles_are_compared_as_doubles():
    tensors = {
        "nodes_values": None,
        "nodes_values_as_tensor": np.array([1 + 1e-12, 0, 0]),
        "target_weights": None,
        "target_weights_as_tensor": np.array([10.0, 20.0]),
        "base_values_as_tensor": np.array([0.5]),
    }
    x = np.array([[0, 1 + 1e-12], [0, 1 + 2e-12]])
    (y,) = run_ml("TreeEnsembleRegressor", [x], 3, **STUMP | tensors)
    np.testing.assert_array_equal(y, np.float32([[10.5], [20.5]]), strict=True)


@pytest.mark.parametrize("mode", MODES)
def test_a_threshold_of_nan(mode):
    changes = {"nodes_modes": [mode, "LEAF", "LEAF"], "nodes_values": [np.nan, 0.0, 0.0]}
    check_ml("TreeEnsembleRegressor", [table()], **STUMP | changes)


def test_a_vector_is_one_row():
    (y,) = run_ml("TreeEnsembleRegressor", [np.float32([0, 2])], **STUMP)
    assert y.tolist() == [[20]]


def test_ids_need_be_neither_dense_nor_in_order():
    trees = regressor()
    expected = check_ml("TreeEnsembleRegressor", [table()], **trees)
    for name in filter(lambda name: name.endswith(("nodeids", "treeids")), list(trees)):
        trees[name] = [(each + 5) * 7919 % 1009 - 500 for each in trees[name]]
    check_ml("TreeEnsembleRegressor", [table()], expected=expected, **trees)


def test_a_long_chain_whose_nodes_share_a_leaf():
    """So LightGBM's converter tests for a set of categories."""
    count = 5000
    chain = {
        "nodes_treeids": [0] * (count + 2),
        "nodes_nodeids": list(range(count + 2)),
        "nodes_modes": ["BRANCH_EQ"] * count + ["LEAF"] * 2,
        "nodes_featureids": [0] * (count + 2),
        "nodes_values": [2.0 * index for index in range(count + 2)],
        "nodes_truenodeids": [count + 1] * count + [0, 0],
        "nodes_falsenodeids": [*range(1, count + 1), 0, 0],
        "target_nodeids": [count + 1, count],
    }
    x = np.arange(-3, 2 * count + 9, 333, dtype=np.float32)[:, None]
    expected = np.where((x % 2 == 0) & (x >= 0) & (x < 2 * count), 10, 20).astype(np.float32)
    check_ml("TreeEnsembleRegressor", [x], expected=[expected], **STUMP | chain)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "a tree has a cycle"),
        ({"nodes_modes": ["BRANCH_LT", "BRANCH_LT", "LEAF"]}, "a tree has a cycle"),
        ({"nodes_falsenodeids": [7, 0, 0]}, "tree 0 has no node 7"),
        ({"nodes_treeids": [0, 0, 1]}, "tree 0 has no node 2"),
        ({"nodes_nodeids": [0, 1, 1]}, "tree 0 has node 1 twice"),
        ({"nodes_featureids": [-1, 0, 0]}, "tests feature -1"),
        ({"nodes_featureids": [1, 0]}, '"nodes_featureids" has 2 elements; expected 3'),
        ({"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}, 'unknown mode "BRANCH"'),
        ({"nodes_values_as_tensor": np.zeros(3)}, "it has both"),
        ({"nodes_values": [1, 0, 0]}, '"nodes_values" holds int64'),
        ({"target_ids": [0, 1]}, "class or target 1, but has 1"),
        ({"target_nodeids": [1, 9]}, "tree 0 has no node 9"),
        ({"base_values": [1.0, 2.0]}, '"base_values" has 2 elements; expected 1'),
        ({"n_targets": 0}, "it has 0 targets"),
        (dict.fromkeys(STUMP.keys() - {"n_targets"}), "it has no trees"),
    ],
)
def test_malformed_trees_are_refused(changes, words):
    with pytest.raises(leat.MalformedError, match=words):
        run_ml("TreeEnsembleRegressor", [table()], 3, **STUMP | changes)


def test_too_few_features_are_refused():
    with pytest.raises(leat.Error, match="expected at least 2 features"):
        run_ml("TreeEnsembleRegressor", [table()[:, :1]], **STUMP)


# ---- TreeEnsembleClassifier ----


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(
    "labels", [{"classlabels_int64s": [7, -1, 3]}, {"classlabels_strings": ["b", "é", ""]}]
)
def test_several_classes(transform, labels):
    trees = named_trees("class", range(3)) | labels | {"base_values": [0.1, 0.0, -0.1]}
    check_ml("TreeEnsembleClassifier", [table()], outputs=2, post_transform=transform, **trees)


@pytest.mark.parametrize(
    ("least_weight", "transform", "bases"),
    [(0, "NONE", None), (-1, "NONE", None), (-1, "LOGISTIC", None), (-1, "LOGISTIC", [-0.1])],
)
def test_one_score_for_two_classes(least_weight, transform, bases):
    trees = named_trees("class", [0], least_weight=least_weight, tree_count=8)
    trees |= {"classlabels_int64s": [4, 9], "post_transform": transform, "base_values": bases}
    labels, _ = check_ml("TreeEnsembleClassifier", [table()], outputs=2, **trees)
    assert set(labels) == {4, 9}


@pytest.mark.parametrize(("targets", "least_weight"), [([0], 0), ([0, 1], 0), ([0, 1], -1)])
def test_two_classes_as_the_reference_has_them(targets, least_weight):
    trees = named_trees("class", targets, MODES[:4], least_weight, tree_count=8)
    trees |= {"classlabels_int64s": [4, 9], "post_transform": "LOGISTIC"}
    check_ml("TreeEnsembleClassifier", [table()], outputs=2, expected=run_reference, **trees)


# ---- TreeEnsemble ----


def indexed_trees(dtype, tree_count=9):
    generator = np.random.default_rng(1)
    nodes, leaves, sets = [], [], []

    def grow(depth):
        """Gives an index, and whether it is a leaf's."""
        if depth == 0:
            leaves.append((int(generator.integers(3)), generator.uniform(-1, 1)))
            return len(leaves) - 1, 1
        index = len(nodes)
        mode, feature, missing = generator.integers([8, FEATURE_COUNT, 2]).tolist()
        nodes.append(node := [min(mode, 6), feature, generator.choice(GRID), missing])
        if mode >= 6:
            sets.extend([*generator.choice(GRID, generator.integers(1, 6)), np.nan])
        node += [*grow(depth - 1), *grow(generator.integers(depth))]
        return index, 0

    roots = [grow(1 + tree % 5)[0] for tree in range(tree_count)]
    names = "modes featureids splits missing_value_tracks_true truenodeids trueleafs falsenodeids"
    trees = columns(nodes, *(f"nodes_{name}" for name in [*names.split(), "falseleafs"]))
    trees |= columns(leaves, "leaf_targetids", "leaf_weights") | {"membership_values": sets}
    for name in ("nodes_splits", "leaf_weights", "membership_values", "nodes_modes"):
        trees[name] = np.array(trees[name], np.uint8 if name == "nodes_modes" else dtype)
    return trees | {"tree_roots": roots, "n_targets": 3}


def walk(trees, x):
    """For each tree, what it adds to each target in each row."""
    tests = [np.less_equal, np.less, np.greater_equal, np.greater, np.equal, np.not_equal, np.isin]
    members = trees["membership_values"]
    sets = iter(np.split(members, np.flatnonzero(np.isnan(members))))
    modes = trees["nodes_modes"]
    operands = [
        next(sets) if m == 6 else s for m, s in zip(modes, trees["nodes_splits"], strict=True)
    ]

    def votes(index, is_leaf):
        if is_leaf:
            return np.eye(3)[trees["leaf_targetids"][index]] * trees["leaf_weights"][index]
        feature = x[:, [trees["nodes_featureids"][index]]]
        passes = tests[modes[index]](feature, operands[index])
        passes |= np.isnan(feature) & bool(trees["nodes_missing_value_tracks_true"][index])
        ways = (
            votes(trees[f"nodes_{way}nodeids"][index], trees[f"nodes_{way}leafs"][index])
            for way in ("true", "false")
        )
        return np.where(passes, *ways)

    return np.array([votes(root, False) for root in trees["tree_roots"]])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("transform", [0, 1, 2])
def test_indexed_trees_with_sets(dtype, transform):
    trees, x = indexed_trees(dtype), table(100, dtype)
    mean = walk(trees, x).mean(axis=0)
    scores = [mean, np.exp(mean) / np.exp(mean).sum(1, keepdims=True), 1 / (1 + np.exp(-mean))]
    trees |= {"aggregate_function": 0, "post_transform": transform}
    check_ml("TreeEnsemble", [x], 5, expected=[scores[transform].astype(dtype)], **trees)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tree_roots": [999]}, "names node 999"),
        ({"leaf_targetids": [0], "leaf_weights": np.float32([1])}, r"names leaf \d+, but has 1"),
        ({"membership_values": None}, "too few sets"),
        ({"aggregate_function": 4}, "expected 0 to 3"),
        ({"n_targets": 2}, "class or target 2, but has 2"),
    ],
)
def test_malformed_indexed_trees_are_refused(changes, words):
    with pytest.raises(leat.MalformedError, match=words):
        run_ml("TreeEnsemble", [table()], 5, **indexed_trees(np.float32) | changes)
