"""What the tests of ai.onnx.ml add to the harness: that domain's versions, and strings."""

import numpy as np

import harness

DOMAIN = "ai.onnx.ml"


def strings(values):
    return np.array(values, object)


def ml_model(op, inputs, version=1, outputs=1, **attributes):
    """One node, with a free batch axis. Its inputs are x0, x1, ..."""
    model = harness.node_model(
        op, inputs, outputs=outputs, guise="batch", domain=DOMAIN, **attributes
    )
    model.opset_import[1].version = version
    return model


def named(inputs):
    return {f"x{index}": x for index, x in enumerate(inputs)}


def check_model(model, inputs, expected=harness.run_oracle, tolerance=None):
    """Returns Leat's outputs as a list. They must not depend on the worker count.

    `expected` is a list of arrays, or a function such as `harness.run_reference`.
    """
    results, others = (
        list(harness.load(model, threads).run(inputs).values()) for threads in harness.WORKER_COUNTS
    )
    wanted = expected(model, inputs) if callable(expected) else expected
    for actual, other, oracle in zip(results, others, wanted, strict=True):
        np.testing.assert_array_equal(actual, other)
        harness.assert_close(actual, oracle, tolerance, tolerance)
    return results


def check_rows(model, inputs, expected=harness.run_oracle, tolerance=None):
    """Also that batches split, and that a row alone gets the very same result."""
    results = check_model(model, inputs, expected, tolerance)
    loaded = harness.load(model)
    assert loaded.info()["batches"] == {"split": True, "reason": None}
    for rows in (slice(0), slice(1), slice(2, 5)):
        few = loaded.run({name: x[rows] for name, x in inputs.items()})
        for actual, whole in zip(few.values(), results, strict=True):
            np.testing.assert_array_equal(actual, whole[rows], strict=True)
    return results


def check_ml(op, inputs, version=1, outputs=1, **attributes):
    keywords = {key: attributes.pop(key) for key in ("expected", "tolerance") if key in attributes}
    return check_rows(
        ml_model(op, inputs, version, outputs, **attributes), named(inputs), **keywords
    )


def run_ml(op, inputs, version=1, outputs=1, **attributes):
    """Unchecked: for use under pytest.raises."""
    model = harness.load(ml_model(op, inputs, version, outputs, **attributes))
    return list(model.run(named(inputs)).values())
