"""Seeded random graphs. Each node is run by ONNX's reference evaluator as it is added, so the next
one is chosen knowing the values that it gets."""

import math
import warnings
from random import Random

import numpy as np
from onnx.reference import ReferenceEvaluator

from harness import graph_model, ints, node

OPSET = 21
MOST_AXES = 5
MOST_ELEMENTS = 2000
LARGEST = 200  # so that an absolute tolerance still means something
SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 6]

F, I64, BOOL = np.dtype(np.float32), np.dtype(np.int64), np.dtype(bool)
NUMBERS = (F, I64)
ALL = (F, I64, BOOL)


class UnsuitableError(Exception):
    """The step does not suit the value that it was offered."""


def require(condition):
    if not condition:
        raise UnsuitableError


class Graph:
    """Floats start as multiples of a quarter. Those that no operator has yet rounded are `exact`,
    and only they go into an operator that jumps, such as Floor or Less."""

    def __init__(self, seed):
        self.dice = Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.sizes = SIZES + [0] * 2 if self.dice.random() < 0.25 else SIZES
        self.nodes, self.values, self.inputs, self.constants = [], {}, {}, {}
        self.exact = set()
        self.results = [self.fresh(self.shape(), F, self.inputs)]

    def shape(self, least=0, most=MOST_AXES):
        return [self.dice.choice(self.sizes) for _ in range(self.dice.randint(least, most))]

    def flag(self):
        return self.dice.randint(0, 1)

    def add(self, array, kind=None):
        name = f"v{len(self.values)}"
        self.values[name] = (self.constants if kind is None else kind)[name] = np.asarray(array)
        self.exact.add(name)
        return name

    def fresh(self, shape, dtype, kind=None):
        drawn = self.numbers.integers(-8, 9, shape)
        array = np.asarray({F: drawn / 4, I64: drawn, BOOL: drawn > 0}[dtype], dtype)
        return self.add(array, self.inputs if kind is None and self.flag() else kind)

    def pick(self, dtypes=(F,), least_rank=0, *, exact=False, filled=False):
        """A recent result, and its value."""
        names = [
            name
            for name in self.results
            if self.values[name].dtype in dtypes
            and self.values[name].ndim >= least_rank
            and (name in self.exact or not exact)
            and (self.values[name].size or not filled)
        ]
        require(names)
        name = names[-1] if self.flag() else self.dice.choice(names)
        return name, self.values[name]

    def partner(self, x, dtype=None, *, exact=False):
        """Something that broadcasts with x: an earlier result, if there is one, or a new value."""
        dtype = x.dtype if dtype is None else dtype
        name = self.dice.choice(self.results)
        other = self.values[name]
        pairs = zip(x.shape[::-1], other.shape[::-1], strict=False)
        fits = all(a == b or 1 in (a, b) for a, b in pairs)
        if fits and other.dtype == dtype and (name in self.exact or not exact):
            return name
        shape = [size if self.dice.random() < 0.7 else 1 for size in x.shape]
        return self.fresh(shape[self.dice.randint(0, x.ndim) :], dtype)

    def axis(self, rank):
        return self.dice.randrange(-rank, rank)

    def axes(self, rank):
        chosen = self.dice.sample(range(rank), self.dice.randint(1, rank))
        return [axis - rank * self.flag() for axis in chosen]

    def apply(self, op, inputs, *, rounds=False, outputs=1, **attributes):
        """Adds the node, and gives the name of its first output."""
        names = [f"v{len(self.values) + i}" for i in range(outputs)]
        new = node(op, inputs, names, **attributes)
        given = {name: self.values[name] for name in inputs if name}
        try:
            with warnings.catch_warnings(action="ignore"):
                results = ReferenceEvaluator(graph_model([new], given, names)).run(None, given)
        except (ValueError, TypeError, IndexError, RuntimeError) as error:  # on empty arrays
            raise UnsuitableError from error

        for y in map(np.asarray, results):
            require(y.dtype in ALL and y.ndim <= MOST_AXES and y.size <= MOST_ELEMENTS)
            require((np.abs(y.astype(float)) <= LARGEST).all())
        for name, y in zip(names, map(np.asarray, results), strict=True):
            self.values[name] = y
            if y.dtype != F or (
                not rounds and self.exact >= set(given) and not (y * 256 % 1).any()
            ):
                self.exact.add(name)
        self.nodes.append(new)
        self.results += names
        return names[0]


# ---- Steps. Each adds a node, or a few. ----


def smooth(g):
    ops = "Sigmoid Tanh Erf Exp Sin Cos Softplus Softsign Elu Selu HardSigmoid HardSwish Gelu Mish"
    g.apply(g.dice.choice([*ops.split(), "LeakyRelu", "Atan"]), [g.pick()[0]], rounds=True)


def unary(g):
    op = g.dice.choice(["Neg", "Abs", "Relu", "Identity", "Sign", "Floor", "Ceil", "Round"])
    g.apply(op, [g.pick(exact=op in ("Sign", "Floor", "Ceil", "Round"))[0]])


def clip(g):
    bounds = [g.add(F.type(bound)) if g.flag() else "" for bound in (-0.5, 1.25)]
    g.apply("Clip", [g.pick()[0], *bounds])


def arithmetic(g):
    name, x = g.pick(NUMBERS)
    op = g.dice.choice(["Add", "Add", "Sub", "Mul", "Mul", "Min", "Max"])
    g.apply(op, g.dice.sample([name, g.partner(x)], 2))


def divide(g):
    name, x = g.pick(NUMBERS)
    divisor = g.add(g.numbers.choice([-3, -2, 1, 4], x.shape[-1:]).astype(x.dtype))
    g.apply("Mod" if x.dtype == I64 and g.flag() else "Div", [name, divisor], rounds=True)


def compare(g):
    name, x = g.pick(NUMBERS, exact=True)
    op = g.dice.choice(["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"])
    g.apply(op, [name, g.partner(x, exact=True)])


def logic(g):
    name, x = g.pick([BOOL])
    op = g.dice.choice(["And", "Or", "Xor", "Not"])
    g.apply(op, [name] if op == "Not" else [name, g.partner(x)])


def where(g):
    name, x = g.pick(NUMBERS)
    g.apply("Where", [g.partner(x, BOOL), *g.dice.sample([name, g.partner(x)], 2)])


def cast(g):
    g.apply("Cast", [g.pick(ALL, exact=True)[0]], to=g.dice.choice([1, 1, 7, 9]))


def transpose(g):
    name, x = g.pick(ALL, 2)
    g.apply("Transpose", [name], perm=g.dice.sample(range(x.ndim), x.ndim))


def reshape(g):
    """As exporters write it, with the sizes that are kept taken from the input's shape."""
    name, x = g.pick(ALL)
    kept = g.dice.randint(0, x.ndim)
    rest = math.prod(x.shape[kept:])
    factor = g.dice.choice([n for n in range(1, 7) if rest % n == 0])
    tail = [factor, -1 if x.size and g.flag() else rest // factor][factor == 1 and g.flag() :]
    head = g.apply("Shape", [name], end=kept)
    shape = g.apply("Concat", [head, g.add(ints(*tail))], axis=0)
    g.apply("Reshape", [name, shape], allowzero=int(x.size == 0))


def view(g):
    name, x = g.pick(ALL)
    ones = [axis - x.ndim * g.flag() for axis, size in enumerate(x.shape) if size == 1]
    if ones and g.flag():
        g.apply("Squeeze", [name, g.add(ints(g.dice.choice(ones)))])
    elif x.ndim and g.flag():
        g.apply("Flatten", [name], axis=g.axis(x.ndim))
    else:
        g.apply("Unsqueeze", [name, g.add(ints(g.axis(x.ndim + 1)))])


def stretch(g):
    name, x = g.pick(ALL)
    if x.ndim and g.flag():
        g.apply("Tile", [name, g.add(ints(*(g.dice.choice([1, 1, 2]) for _ in x.shape)))])
    else:
        sizes = [g.dice.choice(g.sizes if size == 1 else [1, size]) for size in x.shape]
        g.apply("Expand", [name, g.add(ints(*g.shape(0, 1), *sizes))])


def cut(g):
    name, x = g.pick(ALL, 1)
    axes = g.axes(x.ndim)
    steps = [g.dice.choice([1, 1, 1, 2, -1, -2]) for _ in axes]
    starts = [g.dice.randint(-x.shape[axis], x.shape[axis] // 2) for axis in axes]
    ends = [step * g.dice.choice([2**40, 2**40, 5, 1, -1]) for step in steps]
    g.apply("Slice", [name, *(g.add(ints(*each)) for each in (starts, ends, axes, steps))])


def split(g):
    name, x = g.pick(ALL, 1)
    axis = g.axis(x.ndim)
    first = g.dice.randint(0, x.shape[axis])
    g.apply("Split", [name, g.add(ints(first, x.shape[axis] - first))], outputs=2, axis=axis)


def concat(g):
    name, x = g.pick(ALL, 1)
    axis, shape = g.axis(x.ndim), list(x.shape)
    shape[axis] = g.dice.choice(g.sizes)
    g.apply("Concat", g.dice.sample([name, name, g.fresh(shape, x.dtype)], 2), axis=axis)


def pad(g):
    name, x = g.pick(NUMBERS, 1)
    mode = g.dice.choice(["constant", "edge", "reflect", "wrap"]) if x.size else "constant"
    pads = [g.dice.randint(0, 2 if mode == "constant" else min(n - 1, 2)) for n in x.shape * 2]
    g.apply("Pad", [name, g.add(ints(*pads))], mode=mode)


def index(g):
    name, x = g.pick(ALL, 1, filled=True)
    axis = g.axis(x.ndim)
    size = x.shape[axis]
    op = g.dice.choice(["Gather", "Gather", "GatherElements", "ScatterElements"])
    shape = g.shape(0, 2) if op == "Gather" else x.shape
    indices = g.add(g.numbers.integers(-size, size, shape), g.inputs if g.flag() else None)
    if op == "ScatterElements":
        require(x.dtype != BOOL)
        g.apply(op, [name, indices, name], axis=axis, reduction=g.dice.choice(["add", "max"]))
    else:
        g.apply(op, [name, indices], axis=axis)


def triangle(g):
    g.apply("Trilu", [g.pick(NUMBERS, 2)[0], g.add(np.int64(g.axis(2)))], upper=g.flag())


def reduce(g):
    op = g.dice.choice(["Sum", "Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp"])
    rounds = op in ("Mean", "L2", "LogSumExp")
    name, x = g.pick([F] if rounds else NUMBERS, filled=op in ("Mean", "LogSumExp"))
    axes = [g.add(ints(*g.axes(x.ndim)))] if x.ndim and g.dice.random() < 0.8 else []
    g.apply(f"Reduce{op}", [name, *axes], keepdims=g.flag(), rounds=rounds)


def rank(g):
    name, x = g.pick(NUMBERS, 1, exact=True, filled=True)
    axis = g.axis(x.ndim)
    if g.flag():
        count = g.add(ints(g.dice.randint(1, x.shape[axis])))
        g.apply("TopK", [name, count], outputs=2, axis=axis, largest=g.flag())
    else:
        op = g.dice.choice(["ArgMax", "ArgMin"])
        g.apply(op, [name], axis=axis, keepdims=g.flag(), select_last_index=g.flag())


def nonzero(g):
    """Its shape depends on data, as do those of all that follows from it."""
    g.apply("Cast", [g.apply("NonZero", [g.pick(ALL, 1, exact=True)[0]])], to=1)


def accumulate(g):
    name, x = g.pick(NUMBERS, 1)
    axis = g.add(np.int64(g.axis(x.ndim)))
    g.apply("CumSum", [name, axis], exclusive=g.flag(), reverse=g.flag())


def normalise(g):
    name, x = g.pick(least_rank=1, filled=True)
    axis = g.axis(x.ndim)
    if g.flag():
        g.apply(g.dice.choice(["Softmax", "LogSoftmax"]), [name], axis=axis, rounds=True)
    else:
        terms = [g.fresh(x.shape[axis:], F) for _ in range(1 + g.flag())]
        g.apply("LayerNormalization", [name, *terms], axis=axis, epsilon=0.1, rounds=True)


def product(g):
    name, x = g.pick(least_rank=1)
    if x.ndim == 2 and g.flag():
        columns, turned = g.dice.choice(g.sizes), g.flag()
        weights = g.fresh([x.shape[1], columns][:: 1 - 2 * turned], F)
        bias = g.fresh([columns][g.flag() :], F)
        g.apply("Gemm", [name, weights, bias], transB=turned, alpha=g.dice.choice([1.0, 0.5]))
    else:
        batch = [size if g.flag() else 1 for size in x.shape[:-2]] if g.flag() else []
        g.apply("MatMul", [name, g.fresh([*batch, x.shape[-1], *g.shape(len(batch) > 0, 1)], F)])


def attend(g):
    name, x = g.pick(least_rank=3, filled=True)
    keys = g.apply("Transpose", [name], perm=[*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])
    scores = g.apply("Mul", [g.apply("MatMul", [name, keys]), g.add(F.type(0.125))])
    if g.flag():
        scores = g.apply("Add", [scores, g.partner(g.values[scores])])
    g.apply("MatMul", [g.apply("Softmax", [scores], rounds=True), name])


def einsum(g):
    name, x = g.pick()
    sizes = dict(zip("abcde", x.shape, strict=False)) | {"z": g.dice.choice(g.sizes)}
    other = "".join(g.dice.choices(list(sizes), k=g.dice.randint(0, 3)))
    own = "abcde"[: x.ndim]
    letters = sorted(set(own + other))
    kept = "".join(g.dice.sample(letters, g.dice.randint(0, len(letters))))
    operand = g.fresh([sizes[letter] for letter in other], F)
    g.apply("Einsum", [name, operand], equation=f"{own},{other}->{kept}")


def window(g):
    name, x = g.pick(least_rank=3, filled=True)
    require(x.size < 200)  # the reference is slow
    kernel = [g.dice.randint(1, min(size, 3)) for size in x.shape[2:]]
    how = {"kernel_shape": kernel, "strides": [g.dice.randint(1, 2) for _ in kernel]}
    op = g.dice.choice(["Conv", "Conv", "MaxPool", "AveragePool", "GlobalAveragePool"])
    if op == "Conv":
        group = g.dice.choice([1, x.shape[1]])
        filters = group * g.dice.randint(1, 3)
        terms = [g.fresh([filters, x.shape[1] // group, *kernel], F), g.fresh([filters], F)]
        pads = [g.dice.randint(0, 1) for _ in kernel * 2]
        g.apply(op, [name, *terms[: 1 + g.flag()]], group=group, pads=pads, **how)
    else:
        g.apply(op, [name], rounds=op != "MaxPool", **({} if "Global" in op else how))


STEPS = [
    *[smooth, smooth, unary, clip, arithmetic, arithmetic, arithmetic, divide, compare, logic],
    *[where, cast, transpose, transpose, reshape, reshape, view, view, stretch, cut, split, concat],
    *[pad, index, triangle, reduce, reduce, rank, nonzero, accumulate, normalise, product, product],
    *[attend, einsum, window, window],
]


def random_graph(seed, node_count=12):
    """The arguments of `graph_model`, and the outputs that the reference evaluator gives."""
    g = Graph(seed)
    while len(g.nodes) < node_count:
        try:
            g.dice.choice(STEPS)(g)
        except UnsuitableError:
            continue

    read = {name for each in g.nodes for name in each.input}
    made = [name for each in g.nodes for name in each.output]
    outputs = [name for name in made if name not in read or g.dice.random() < 0.05]
    inputs, constants = (
        {name: x for name, x in named.items() if name in read} for named in (g.inputs, g.constants)
    )
    return (g.nodes, inputs, outputs, constants, OPSET), [g.values[name] for name in outputs]
