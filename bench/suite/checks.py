"""What Leat's outputs must pass before they are timed. Each check prints what it has found."""

from collections.abc import Iterable

import leat
from suite import agreement, contests, drift, workloads
from suite.agreement import TOLERANCE, relative_error
from suite.parts import DEFAULT, MODELS, Part, Variant
from suite.rivals import load_onnxruntime
from suite.workloads import Workload, cut

MOST_RECORDS = 16


def judge(subject: str, error: float) -> bool:
    agrees = error <= TOLERANCE
    print(
        f"{subject}: worst error {error:.1e}, "
        f"{'within' if agrees else 'OUTSIDE'} {TOLERANCE:.0e} of the largest magnitude"
    )
    return agrees


def check_default(workload: Workload) -> bool:
    errors = agreement.errors(workload.fetch(), workload.checked_inputs, workload.records_per_core)
    (batch_size, workers), worst = max(errors.items(), key=lambda item: item[1])
    return judge(f"{workload.title} (at batch {batch_size}, workers {workers})", worst)


def check_without_pass(workload: Workload, variant: Variant) -> bool:
    path, inputs = workload.fetch(), workload.checked_inputs(workload.records_per_core)
    model = variant.load(path)
    expected = load_onnxruntime(path, model.threads)(inputs)
    return judge(f"{workload.title}, {variant}", relative_error(model.run(inputs), expected))


def check_ragged(workload: Workload) -> bool:
    """Each record's result, both ways, is what ONNX Runtime gives for it alone."""
    path, padded = workload.fetch(), workloads.ragged_tokens()
    model, records = leat.load(path), workloads.unpadded_batches(padded, 1)
    oracle = load_onnxruntime(path, model.threads)
    masked = cut(model.run(padded, mask="attention_mask"), 1)

    worst = 0.0
    for record, mapped, whole in zip(records, model.map(records), masked, strict=True):
        trimmed = {name: array[:, : record["input_ids"].shape[1]] for name, array in whole.items()}
        expected = oracle(record)
        worst = max(worst, relative_error(mapped, expected), relative_error(trimmed, expected))
    return judge(f"{workload.name}, ragged", worst)


def check_quantised(workload: Workload) -> bool:
    found = drift.of_file(workload)
    print(f"{workload.title}: {found}{'' if found.agrees else '; TOO FAR'}")
    return found.agrees


def check_precision(workload: Workload, precision: str) -> bool:
    if workload is MODELS["minilm"]:
        cosines = drift.of_minilm(precision)
    else:
        inputs = workload.checked_inputs(min(MOST_RECORDS, 2 * workload.records_per_core))
        cosines = drift.of_model(workload.fetch(), precision, inputs)

    is_small = drift.is_small(cosines, precision)
    print(
        f"{precision} {workload.title}: cosine to float32 over {len(cosines)} records, "
        f"mean {cosines.mean():.6f}, worst {cosines.min():.6f}{'' if is_small else '; TOO FAR'}"
    )
    return is_small


def check_variant(workload: Workload, variant: Variant) -> bool:
    if workload.is_quantised:
        return check_quantised(workload)
    if variant == DEFAULT:
        return check_default(workload)
    if variant.disabled_pass:
        return check_without_pass(workload, variant)
    return check_precision(workload, variant.precision)


def check_parts(parts: Iterable[Part]) -> bool:
    """Makes every check that they need, once, even after one has failed."""
    variants: dict[tuple[Workload, Variant], None] = {}
    ragged: set[Workload] = set()
    for part in parts:
        variants |= dict.fromkeys((part.workload, variant) for variant in part.variants)
        if part.contest in (contests.ragged, contests.unsorted) and not part.workload.is_quantised:
            ragged.add(part.workload)
    return all([*(check_variant(*each) for each in variants), *map(check_ragged, ragged)])
