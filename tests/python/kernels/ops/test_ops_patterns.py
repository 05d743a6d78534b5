"""Regular expressions, in RegexFullMatch and Tokenizer, beside ONNX Runtime's RE2."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto, helper

import leat
from bodies import assert_same, check_nodes, operators, text
from harness import graph_model, load, node, node_model, run, run_oracle

WORDS = text("a", "", "naïve")
TOKENIZER = {"domain": "com.microsoft", "mark": 0, "mincharnum": 1, "pad_value": "#"}
SUBJECTS = text(
    *("".join(letters) for n in range(5) for letters in itertools.product("abÉ1 \n", repeat=n))
)


@pytest.mark.parametrize(
    "pattern",
    [
        *[
            "",
            "a|b|",
            "(a|b)*1",
            "a+?b?",
            "(a*)*",
            "(ab?){2}",
            "a{1,3}b{2,}",
            "(a|b){0}1",
            "a{0,}b",
        ],
        *[".+", "(?s).*", "(?i)A[à-ÿ]", "(?i:B)a", "[^a-b]*", r"[\D][^\W]\S", r"\d+\s\w", "[]a-]+"],
        *[
            "[[:alpha:][:^graph:]]+",
            r"\x61\x{c9}\061",
            r"^a$\n?",
            r"(?m)a$\n^b",
            r".*\b1\B.",
            "a{|b",
        ],
        *[r"\pL\p{Lu}\PL", r"[\p{^Latin}a]+", r"\Qa\Eb\Q1\E*", r"a\Q\E+|\Q\|(", "a(?i)*B"],
        *["a{,2}|b", "(?m)a\n^", "(?m:^a$)\n*", "(?U)a+b*?", "([a-b][É1]){0,1000}"],
        *[r"(?P<first>a)(?:b|\ )", r"\Aa\z|1", "a{02}|b{1,02}|1", "(?i)[[:^lower:]][[:^upper:]]"],
    ],
)
def test_patterns_mean_what_they_do_to_re2(pattern):
    model = node_model("RegexFullMatch", [SUBJECTS], pattern=pattern)
    (expected,) = run_oracle(model, {"x0": SUBJECTS})
    assert expected.any()
    assert_same(load(model).run({"x0": SUBJECTS})["y0"], expected)


@pytest.mark.parametrize(
    "pattern",
    [
        "(a",
        "a)",
        "[a",
        "*a",
        "a**",
        "[b-a]",
        "a{2,1}",
        "a\\",
        r"\p{Nope}",
        r"\p{L",
        r"(?i)\p{Lu}",
        r"\C",
        r"\K",
        r"\h",
        r"a\Z",
        "a++",
        "(?<=a)b",
        "(?>a)",
        "(?x)a",
        "(?R)",
        "(?C1)",
        "(*UCP)a",
        "(*ACCEPT)",
        r"(a)\1",
        "(?=a)",
        "(?s)?",
        "[[:no:]]",
        "(a{999}){999}",
        "(" * 99,
    ],
)
def test_bad_patterns_are_refused(pattern):
    with pytest.raises(leat.Error, match="the pattern"):
        run("RegexFullMatch", [WORDS], pattern=pattern)


@pytest.mark.parametrize("pattern", ["(a" * 64 + ")*" * 64, "(a?b?){0,1000}"])
def test_deep_groups_do_not_overrun_a_small_stack(pattern):
    assert run("RegexFullMatch", [WORDS], pattern=pattern)[0].tolist() == [True, True, False]
    usual = threading.stack_size(64 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            error = pool.submit(run, "RegexFullMatch", [WORDS], pattern=pattern).exception()
    finally:
        threading.stack_size(usual)
    assert error is None or "this thread's stack" in str(error)


# ---- Random patterns ----

LETTERS = "aaabbAkKsS1_ -\n\r\v\u00a0éÉ\u017f\u212aι\u0345\u0342٣日😀\u0378"
SETS = [
    *"aabbkSé1 _\n.",
    *(rf"\{letter}" for letter in "dswDSWvn-"),
    *["[ab]", "[^a]", "[a-s]", r"[^\W1]", r"[\Wa]", r"[^\s\d]", "[à-ÿ]", r"[\x00-\x{200}]"],
    *["[[:alpha:]]", "[[:^upper:]]", "[[:space:]]", "[^[:^xdigit:]]", "[[:punct:]]"],
    *[r"\pL", r"\pN", r"\PZ", r"\pC", r"\PC", r"[^\pL\d]", r"[\p{Lo}\W]", r"\p{Any}"],
    *[r"(?-i:\p{Greek})", r"(?-i:\P{Lu})", r"(?-i:\p{Inherited})", r"\Qa.\E", r"\x{1F600}"],
]
PLACES = ["^", "$", r"\A", r"\z", r"\b", r"\b", r"\B", "(?i)", "(?m)", "(?s)", "(?-i)"]
COUNTS = ["*", "+", "?", "*?", "+?", "{2}", "{0,2}", "{1,3}?", "{2,}", "{0}", "{,2}"]


def draw_pattern(rng, depth=0):
    def item():
        roll = rng.random()
        if roll < 0.15:
            return rng.choice(PLACES)
        drawn = rng.choice(SETS)
        if roll < 0.35 and depth < 2:
            drawn = f"({rng.choice(['', '?:', '?i:', '?ms:'])}{draw_pattern(rng, depth + 1)})"
        return drawn + (rng.choice(COUNTS) if rng.random() < 0.5 else "")

    sizes = [rng.choice([0, 1, 1, 1, 2, 2, 2, 3]) for _ in range(rng.choice([1, 1, 2, 3]))]
    return "|".join("".join(item() for _ in range(size)) for size in sizes)


def draw_texts(rng, most_length, letters=LETTERS):
    lengths = [rng.randrange(most_length + 1) for _ in range(200)]
    return text(*("".join(rng.choices(letters, k=length)) for length in lengths))


def draw_node(kind, rng):
    if kind == "pattern":
        return "RegexFullMatch", draw_texts(rng, 4), {"pattern": draw_pattern(rng)}

    patterns = [draw_pattern(rng) or "a" for _ in range(rng.choice([1, 2]))]
    attributes = TOKENIZER | {"mark": rng.choice([0, 1]), "mincharnum": rng.choice([1, 1, 2, 3])}
    attributes[kind] = patterns if kind == "separators" else patterns[0]
    if "." in patterns:
        attributes["mincharnum"] = 1

    # RE2 finds \B between the bytes of one character, where ONNX Runtime then fails.
    is_plain = any(r"\B" in pattern for pattern in patterns)
    letters = [letter for letter in LETTERS if letter.isascii() or not is_plain]
    return "Tokenizer", draw_texts(rng, 12, letters), attributes


@pytest.mark.parametrize("kind", ["pattern", "tokenexp", "separators"])
@pytest.mark.parametrize("count", [150, pytest.param(5000, marks=pytest.mark.full)])
def test_random_patterns(kind, count):
    rng = random.Random(count)
    for _ in range(count):
        op, texts, attributes = draw_node(kind, rng)
        model = node_model(op, [texts], **attributes)
        (expected,) = run_oracle(model, {"x0": texts})
        assert load(model).run({"x0": texts})["y0"].tolist() == expected.tolist(), attributes


# ---- Time ----


@pytest.mark.parametrize(
    ("pattern", "length"),
    [
        *[(hard, 100_000) for hard in ["(a+)+", "(a|aa)*", "(a|a+)+", "(a*)*a*a*", "(a{2,})+"]],
        *[("(a?){200}a{200}", 200), ("[ab]*a[ab]{100}", 2000), ("([a-z][ab]){1000}", 2000)],
    ],
)
def test_matching_never_backtracks(pattern, length):
    subjects = text("a" * length, "a" * length + "!")
    assert run("RegexFullMatch", [subjects], pattern=pattern)[0].tolist() == [True, False]
    assert run("RegexFullMatch", [subjects], pattern=f"{pattern}!")[0].tolist() == [False, True]


def test_a_deadline_stops_a_match():
    subject = text("a" * 1_000_000)
    model = load(node_model("RegexFullMatch", [subject], pattern="((a?){900})*"))
    with pytest.raises(TimeoutError):
        model.run({"x0": subject}, timeout=0.05)


def counting(tokenizer, pool, shape=("batch",), flatten=False, **more):
    """The model that counts each of the pool's words, and the pair of its last two."""
    ngrams = {
        "mode": "TF",
        "min_gram_length": 1,
        "max_gram_length": 2,
        "max_skip_count": 1,
        "ngram_counts": [0, len(pool)],
        "ngram_indexes": list(range(len(pool) + 1)),
        "pool_strings": pool + pool[-2:],
    }
    nodes = [
        node("Tokenizer", "x", "tokens", **TOKENIZER | tokenizer),
        node("Flatten" if flatten else "Identity", "tokens", "rows", **more),
        node("TfIdfVectorizer", "rows", "y", **ngrams),
    ]
    x = np.full([1] * len(shape), "", object)
    return graph_model(nodes, {"x": x}, ["y"], guise={"x": list(shape)})


def test_a_search_that_is_quadratic_fails_its_record_alone():
    model = load(counting({"tokenexp": r"\w+@\w"}, ["a@b", "c@d"]))
    records = [{"x": "a@b"}, {"x": "a" * 100_000 + " a@b"}, {"x": "a@b " * 100_000}]
    results = model.map(records)
    assert next(results)["y"].tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="100004 characters is past the limit"):
        next(results)
    assert next(results)["y"].tolist() == [100_000, 0, 0]


# ---- Tokenizer ----

TEXTS = text("One, two.  Three", "", "naïve 日本語\nb", " ,", "ab a b " * 1000)


@pytest.mark.parametrize(
    "attributes",
    [
        {"tokenexp": "."},
        {"separators": [""]},
        {"tokenexp": "a|ab|ab a"},
        {"tokenexp": r"\S+", "mincharnum": 4},
        {"separators": [" ", "[,.]", "^t"], "tokenexp": "unused"},
        {"separators": [" "], "mincharnum": 2, "pad_value": ""},
    ],
    ids=str,
)
@pytest.mark.parametrize("mark", [0, 1])
def test_tokenizer(attributes, mark):
    nodes = [node("Tokenizer", "x", "y", **TOKENIZER | attributes | {"mark": mark})]
    check_nodes(nodes, [{"x": TEXTS}, {"x": text("", "")}], "y")
    check_nodes(nodes, [{"x": TEXTS[:4].reshape(2, 2)}], "y")
    check_nodes(nodes, [{}], "y", {"x": TEXTS})


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({}, "it has no pattern"),
        ({"tokenexp": "(a"}, "an open group"),
        ({"tokenexp": "a", "mincharnum": 0}, "expected at least 1"),
        ({"tokenexp": ".", "mincharnum": 2}, "each character is a token"),
        ({"tokenexp": "a", "pad_value": None}, "pad_value"),
        ({"separators": ["a"] * 1025}, "the limit is 1024"),
    ],
)
def test_bad_tokenizers_are_refused(attributes, words):
    with pytest.raises(leat.Error, match=words):
        run("Tokenizer", [WORDS], **TOKENIZER | attributes)


@pytest.mark.parametrize(
    ("shape", "options", "is_fused"),
    [
        (["batch"], {}, True),
        (["batch", 1], {"flatten": True}, True),
        (["batch", 2], {"flatten": True, "axis": 2}, True),
        (["batch", 2], {"flatten": True}, False),
        (["batch"], {"flatten": True, "axis": 0}, False),
    ],
)
def test_tokens_are_counted_as_they_are_found(shape, options, is_fused):
    model = counting({"tokenexp": r"\w+"}, ["two", "a", "b"], shape, **options)
    x = text("a two a", "b", "", "a b b a two b").reshape(-1, *shape[1:])
    loaded = load(model, 2)
    assert_same(loaded.run({"x": x})["y"], run_oracle(model, {"x": x})[0])
    assert ("TextNgrams" in operators(loaded)) == loaded.info()["batches"]["split"] == is_fused


@pytest.mark.parametrize(("mode", "is_fused"), [("TF", True), ("TFIDF", False)])
def test_counts_that_are_cast_to_bool_and_back(mode, is_fused):
    model = counting({"tokenexp": r"\w+"}, ["two", "a", "b"])
    counter = model.graph.node[-1]
    counter.output[0] = "counts"
    next(each for each in counter.attribute if each.name == "mode").s = mode.encode()
    counter.attribute.append(helper.make_attribute("weights", [0.0, 2.0, 3.0, 4.0]))
    casts = [
        node("Cast", "counts", "truths", to=TensorProto.BOOL),
        node("Cast", "truths", "y", to=TensorProto.FLOAT),
    ]
    model.graph.node.extend(casts)

    x = text("a two a", "", "a b b a two b")
    loaded = load(model)
    assert_same(loaded.run({"x": x})["y"], run_oracle(model, {"x": x})[0])
    assert ("Cast" not in operators(loaded)) == is_fused


def test_a_longer_neighbour_adds_no_padding_or_marks_to_the_counts():
    model = counting({"tokenexp": ".", "mark": 1}, ["\x02", "#", "a", "\x03"])
    x = text("a", "", "a#b#aa")
    alone = [run_oracle(model, {"x": text(each)})[0][0] for each in x]
    assert_same(load(model).run({"x": x})["y"], np.stack(alone))
