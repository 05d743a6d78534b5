"""What is known at load about the operators that move elements: shapes, and whether batches split.

A case is a few lines of `Operator inputs output attribute=value`. An input is "x", an earlier
output, or a literal int64 constant. The last output is the graph's.
"""

from ast import literal_eval
from itertools import pairwise

import numpy as np
import pytest

from harness import check_graph, graph_model, load, node, random, run_reference

SIZES = {"batch": 6, "length": 5}
TOKENS = ("batch", "length", 8)
TABLE = np.arange(12 * 8, dtype=np.float32).reshape(12, 8)

# How exporters take a shape apart: as scalars, and as vectors of one element.
PRELUDE = """
    Shape x shape; Gather shape 0 b; Gather shape 1 s; Unsqueeze b [0] bs; Slice shape [1] [2] ss
"""


def parse(text):
    nodes, constants = [], {"table": TABLE}
    for line in filter(str.strip, text.replace(";", "\n").splitlines()):
        op, *words = line.split()
        *inputs, outputs = (word for word in words if "=" not in word)
        pairs = (word.split("=") for word in words if "=" in word)
        constants |= {n: np.array(literal_eval(n), np.int64) for n in inputs if not n[0].isalpha()}
        nodes.append(node(op, inputs, outputs.split(","), **{k: literal_eval(v) for k, v in pairs}))
    return nodes, [nodes[-1].output[0]], constants


def checked(text, shape=TOKENS):
    """The loaded model, once its results have been checked."""
    nodes, outputs, constants = parse(PRELUDE + text)
    inputs = {"x": random([SIZES.get(size, size) for size in shape])}
    check_graph(nodes, inputs, outputs, constants, guises=[{"x": shape}], rtol=0, atol=0)
    return load(graph_model(nodes, inputs, outputs, constants, guise={"x": shape}))


def splits(model):
    return model.info()["batches"]["split"]


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("Concat bs ss [2,4] t axis=0; Reshape x t y", "batch length 2 4"),
        ("Concat bs [-1] [2,4] t axis=0; Reshape x t y allowzero=1", "batch length 2 4"),
        ("Mul bs ss n; Concat n [-1] t axis=0; Reshape x t y", "batch*length 8"),
        ("Reshape x [-1,8] r; Neg r n; Reshape n shape y", "batch length 8"),
        ("Transpose x t perm=[0,2,1]; Concat [-1] ss u axis=0; Reshape t u y", "8*batch length"),
        ("Transpose x t perm=[1,0,2]; Reshape t [0,-1,4] y", "length 2*batch 4"),
        ("Flatten x y", "batch 8*length"),
        ("Unsqueeze x [0] u; Neg u n; Squeeze n [0] y", "batch length 8"),
        ("Split shape p,q,r num_outputs=3; Concat p r q t axis=0; Reshape x t y", "batch 8 length"),
        ("Slice shape [1] [-9] [0] [-1] t; ConstantOfShape t y", "length batch"),
        ("Expand ss [2] t; Concat bs t u axis=0; ConstantOfShape u y", "batch length length"),
        ("Size x n; Unsqueeze n [0] t; ConstantOfShape t y", "8*batch*length"),
        ("Range 0 s 1 r; Concat bs [1] t axis=0; Expand r t y", "batch length"),
        ("Add s 2 e; Range s e 1 t; ConstantOfShape t y", "length length+1"),
        ("Slice table [0] ss t; Add x t y", "batch length 8"),
        ("Concat bs [1] t axis=0; Tile table t y", "12*batch 8"),
        ("Slice x [0,0] [2147483647,9223372036854775807] y", "batch length 8"),
        ("Concat x x y axis=1", "batch 2*length 8"),
        ("Tile x [1,3,1] y", "batch 3*length 8"),
        ("Concat [0] ss [0,0,0,0] p axis=0; Pad x p y", "batch 2*length 8"),
        ("Gather x 0 y axis=1", "batch 8"),
        ("Gather x [[1,2]] y axis=2", "batch length 1 2"),
        ("Split x [3,5] y,z axis=2", "batch length 3"),
        ("Trilu x y", "batch length 8"),
        ("Cast x i to=7; Gather table i y", "batch length 8 8"),
        ("Cast x i to=7; GatherElements x i y axis=2", "batch length 8"),
        ("Cast x i to=7; ScatterElements x i x y axis=2", "batch length 8"),
        ("Cast x i to=7; Slice i [0] [1] [2] t; GatherND x t y batch_dims=2", "batch length"),
        ("Cast x i to=7; OneHot i s [0,1] y", "batch length 8 length"),
    ],
)
def test_shapes_are_known_and_batches_split(text, shape):
    model = checked(text)
    assert list(map(str, model.outputs[0].shape)) == shape.split()
    assert splits(model), model.info()["batches"]["reason"]


@pytest.mark.parametrize(
    "text",
    [
        "Reshape x [2,-1] y",
        "Reshape x [-1,16] y",
        "Concat ss bs [8] t axis=0; Reshape x t y",
        "Transpose x t perm=[1,0,2]; Reshape t [-1,8] y",
        "Transpose x t perm=[1,0,2]; Concat bs [-1] u axis=0; Reshape t u y",
        "Concat x x y axis=0",
        "Tile x [2,1,1] y",
        "Split x y,z num_outputs=2",
        "Slice x [1] [99] y",
        "Slice x [-1] [-9223372036854775807] [0] [-1] y",
        "Slice x [0] bs [2] y",
        "Slice table [0] bs y",
        "Pad x [1,0,0,-1,0,0] y",
        "Range 0 b 1 y",
        "Gather x [0] y",
        "Gather x b y axis=2",
        "Flatten x f; Trilu f y",
        "Flatten x f; EyeLike f y",
        "Cast x i to=7; GatherElements x i y",
        "Cast x i to=7; ScatterElements x i x y",
        "Cast x i to=7; Slice i [0] [1] [2] t; GatherND x t y",
        "Cast x i to=7; Gather i 0 j axis=2; Gather x j y axis=2",
        "Cast x i to=7; OneHot i b [0,1] y",
        "NonZero x y",
    ],
)
def test_records_that_mix_are_kept_together(text):
    assert not splits(checked(text))


@pytest.mark.parametrize(
    "text",
    [
        "Sub ss [5] zero; Concat zero [-1] t axis=0; Reshape x t y",
        "Sub ss [6] wildcard; Concat wildcard [8] t axis=0; Reshape x t y",
        "Sub ss [7] negative; Slice table negative [99] y",
        "Sub ss [2] positive; Slice table positive [99] y",
        "Neg ss start; Slice table start [99] y",
        "Slice table ss [-99] [0] [-2] y",
        "Sub s 9 start; Range s start -2 y",
        "Sub ss [7] crop; Concat crop [0,0,0] p axis=0; Pad table p y",
    ],
)
def test_an_expression_may_turn_out_to_be_zero_or_negative(text):
    checked(text)


def test_pads_are_followed_through_a_matrix():
    """torch reorders its pads with a reshape, a reversal and a transposition."""
    text = """
        Concat [0,0,1] ss [0,0] p axis=0; Reshape p [-1,2] m; Slice m [-1] [-9] [0] [-1] r
        Transpose r t; Reshape t [-1] pads; Pad x pads y
    """
    assert checked(text).outputs[0].shape == ("batch", "2*length+1", 8)


def random_move(generator, shape):
    """A line for a tensor of that shape, with gaps for the names of its input and its output."""
    rank = len(shape)
    axis = int(generator.integers(rank))

    def listed(items):
        return f"[{','.join(map(str, items))}]"

    def only_on_axis(value, elsewhere, count):
        return listed(value if i == axis else elsewhere for i in range(count))

    moves = [
        f"Transpose {{0}} {{1}} perm={listed(generator.permutation(rank))}",
        f"Flatten {{0}} {{1}} axis={axis}",
        f"Reshape {{0}} {listed([0] * axis + [-1])} {{1}}",
        f"Unsqueeze {{0}} [{axis}] {{1}}",
        f"Concat {{0}} {{0}} {{1}} axis={axis}",
        f"Tile {{0}} {only_on_axis(2, 1, rank)} {{1}}",
        f"Pad {{0}} {only_on_axis(1, 0, 2 * rank)} {{1}}",
        f"Slice {{0}} [0] [{2**63 - 1}] [{axis}] [{generator.integers(1, 3)}] {{1}}",
        f"Gather {{0}} [0,-1] {{1}} axis={axis}",
    ]
    if shape[axis] % 2 == 0:
        halves = listed([0] * axis + list(generator.permutation([-1, 2])))
        moves += [f"Reshape {{0}} {halves} {{1}}"] * 3
    return generator.choice(moves)


@pytest.mark.parametrize("seed", range(100))
def test_random_chains_of_moves(seed):
    generator = np.random.default_rng(seed)
    y = random([SIZES.get(size, size) for size in TOKENS])
    lines = []
    for source, result in pairwise("xtuvy"):
        lines.append(random_move(generator, y.shape).format(source, result))
        nodes, outputs, constants = parse(lines[-1])
        (y,) = run_reference(graph_model(nodes, {source: y}, outputs, constants), {source: y})
    checked(";".join(lines))


# ---- Ranges, and indices that only count ----

ROWS = "Range 0 b 1 r; Unsqueeze r [1] rows"
COLUMNS = f"{ROWS}; Sub s 2 n; Range 1 n 1 columns"
FLAT = f"{COLUMNS}; Reshape x [-1,8] flat; Mul rows s firsts"

# As torch writes x[rows, columns], from two index tensors that broadcast.
TUPLES = """
    Add rows columns both; Shape both size; Expand rows size i; Expand columns size j
    Unsqueeze i [-1] ii; Unsqueeze j [-1] jj; Concat ii jj tuples axis=-1
"""
START = f"{ROWS}; Range 0 s 1 all; Slice all [0] [3] columns; {TUPLES}; Slice x [0] [3] [1] u"


@pytest.mark.parametrize(
    "text",
    [
        f"{FLAT}; Add firsts columns at; Gather flat at y",
        f"{COLUMNS}; {TUPLES}; GatherND x tuples y",
        f"{START}; Neg u v; ScatterND x tuples v y",
        f"{ROWS}; Range 0 s 1 columns; {TUPLES}; Neg x v; ScatterND x tuples v y",
        *(
            f"Cast 0 zero to={to}; Cast 1 one to={to}; Cast s n to={to}; Range zero n one r;"
            "Cast r f to=1; Unsqueeze f [1] p; Add x p y"
            for to in (1, 6, 11)
        ),
    ],
)
def test_a_range_over_positions_lets_the_batch_split(text):
    assert splits(checked(text))


@pytest.mark.parametrize(
    "text",
    [
        f"{FLAT}; Sub columns 2 back; Add firsts back at; Gather flat at y",
        f"{FLAT}; Add rows columns at; Gather flat at y",
        f"{COLUMNS}; {TUPLES.replace('Concat ii jj', 'Concat jj jj')}; GatherND x tuples y",
        f"{START}; ScatterND x tuples u y reduction='add'",
        f"{ROWS}; Range 1 3 1 columns; {TUPLES}; Slice x [0] [2] [1] u; ScatterND x tuples u y",
    ],
)
def test_indices_that_do_more_than_count_are_kept(text):
    assert not splits(checked(text))
