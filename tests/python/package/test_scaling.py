"""Process pools, Ray and Spark give the bytes that one process gives, each on its share of CPUs.

Functions for Ray's and Spark's workers are nested, so that they travel by value.
"""

import multiprocessing
import os
import signal
import sys
import uuid

import numpy as np
import pytest

import labelling
import leat
import leat.image
import leat.ray
import leat.spark
import leat.text
import pictures
import small_models
from clusters import ray_cluster, spark_session
from harness import graph_model, node, random
from process_facts import compute_threads, run_in_worker

SHARD_SIZES = (0, 1, 37)
WIDTH = 512  # enough for 37 records to wake a second worker, if there is one
X = random((sum(SHARD_SIZES), WIDTH))
IDS = np.arange(len(X))
SHARDS = np.split(IDS, np.cumsum(SHARD_SIZES)[:-1])

# The CPUs of a task, its environment, the workers that it should have, and what it gets of a path.
SHARES = [
    (1, {}, 1, str),
    (2, {"OMP_NUM_THREADS": "1"}, 1, str),
    (1, {"OMP_NUM_THREADS": "8"}, 1, str),
    (1, {"OMP_NUM_THREADS": "8"}, 1, leat.load),
    (2, {}, min(2, len(os.sched_getaffinity(0))), leat.load),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    nodes = [node("MatMul", "x w", "h"), node("Tanh", "h", "t"), node("MatMul", "t w", "y")]
    model = graph_model(nodes, {"x": X}, ["y"], {"w": random((WIDTH, WIDTH))}, guise="batch")
    path = tmp_path_factory.mktemp("scaling") / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return str(path)


@pytest.fixture(scope="module")
def expected(path):
    return leat.load(path, threads=3).run({"x": X})["y"]


def assert_same_rows(ids, rows, expected):
    """Each row once, in any order."""
    assert sorted(ids) == list(range(len(expected)))
    assert np.array(rows, np.float32)[np.argsort(ids)].tobytes() == expected.tobytes()


def assert_share(worker_counts, thread_counts, expected):
    assert set(worker_counts) == {expected}
    assert (max(thread_counts) == 1) == (expected == 1)


# ---- Pools ----


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize(("variable", "count"), [("OMP_NUM_THREADS", 1), ("LEAT_THREADS", 3)])
def test_pools(method, variable, count, path, expected, monkeypatch):
    model = leat.load(path)
    model.run({"x": X})
    monkeypatch.delenv("LEAT_THREADS", raising=False)
    monkeypatch.setenv(variable, str(count))

    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.starmap(run_in_worker, [(model, {"x": X[shard]}) for shard in SHARDS], 1)
    outputs, worker_counts, thread_counts = zip(*results, strict=True)

    assert [y["y"].shape for y in outputs] == [(size, WIDTH) for size in SHARD_SIZES]
    assert np.concatenate([y["y"] for y in outputs]).tobytes() == expected.tobytes()
    assert_share(worker_counts, thread_counts, count)


# ---- Ray ----


def observed_predictor():
    """A Predictor that adds columns about its worker."""

    class Observed(leat.ray.Predictor):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.load = uuid.uuid4().hex

        def __call__(self, batch):
            import ray

            batch = super().__call__(batch)
            facts = {
                "load": self.load,
                "pid": os.getpid(),
                "node": ray.get_runtime_context().get_node_id(),
                "workers": self.model.threads,
                "threads": compute_threads(),
            }
            return batch | {name: [fact] * len(batch["id"]) for name, fact in facts.items()}

    return Observed


def column(rows, name):
    return [row[name] for row in rows]


@pytest.fixture
def labelled(tmp_path):
    """Models, each with a column, its values, and the results that it gives in this process."""
    texts = ["", "7", "water mill", "wheel 水 " * 20]
    files = [pictures.encode(pictures.photo(seed=seed)) for seed in range(3)]
    classifier = leat.text.Classifier(labelling.save_classifier(tmp_path / "classifier"))
    tagger = leat.text.Tagger(labelling.save_tagger(tmp_path / "tagger"))
    of_pictures = leat.image.Classifier(labelling.save_for_pictures(tmp_path / "pictures"))
    return [
        (classifier, "text", texts, classifier.classify(texts)),
        (tagger, "text", texts, [{"entities": found} for found in tagger.tag(texts)]),
        (of_pictures, "image", files, of_pictures.classify(files)),
    ]


def assert_labelled(rows, results):
    rows = sorted(rows, key=lambda row: row["id"])
    assert [{name: row[name] for name in results[0]} for row in rows] == results


@pytest.mark.full
class TestRay:
    @pytest.fixture(scope="class")
    @staticmethod
    def ray():
        paths = os.pathsep.join(sys.path)
        with ray_cluster(cpus_per_node=3, PYTHONPATH=paths) as ray:
            yield ray

    @staticmethod
    def score(ray, predictor, path, shards, **options):
        blocks = [{"id": shard, "x": X[shard % len(X)]} for shard in shards]
        dataset = ray.data.from_items(list(range(len(blocks))), override_num_blocks=len(blocks))
        return (
            dataset.map_batches(lambda batch: blocks[batch["item"][0]], batch_size=None)
            .materialize()
            .map_batches(
                predictor,
                fn_constructor_args=[path],
                batch_size=None,
                compute=ray.data.ActorPoolStrategy(size=2, max_tasks_in_flight_per_actor=1),
                **options,
            )
            .take_all()
        )

    @pytest.mark.parametrize(("cpus", "environment", "workers", "give"), SHARES)
    def test_shards_and_shares(self, ray, path, expected, cpus, environment, workers, give):
        options = {"num_cpus": cpus, "runtime_env": {"env_vars": environment}}
        rows = self.score(ray, observed_predictor(), give(path), SHARDS, **options)
        assert_same_rows(column(rows, "id"), column(rows, "y"), expected)

        assert_share(column(rows, "workers"), column(rows, "threads"), workers)

    def test_texts_and_pictures(self, ray, labelled):
        for task, column_name, values, results in labelled:
            dataset = ray.data.from_items([{"id": i, column_name: v} for i, v in enumerate(values)])
            rows = dataset.map_batches(
                leat.ray.Predictor,
                fn_constructor_args=[task],
                batch_size=2,
                compute=ray.data.ActorPoolStrategy(size=1),
            ).take_all()
            assert_labelled(rows, results)

    def test_batches_of_arrow(self, ray, path, expected):
        rows = self.score(ray, leat.ray.Predictor, path, SHARDS, batch_format="pyarrow")
        assert_same_rows(column(rows, "id"), column(rows, "y"), expected)

    def test_a_killed_worker_loses_and_repeats_no_row(self, ray, path, expected, tmp_path):
        """Two actors of two CPUs cannot share a node of three."""
        victim = tmp_path / "victim"

        class Doomed(observed_predictor()):
            def __call__(self, batch):
                scored = super().__call__(batch)
                if 20 * len(X) in batch["id"] and not victim.exists():
                    victim.write_text(str(os.getpid()))
                    os.kill(os.getpid(), signal.SIGKILL)
                return scored

        shards = np.split(np.arange(40 * len(X)), 40)
        rows = self.score(ray, Doomed, path, shards, num_cpus=2)
        assert_same_rows(column(rows, "id"), column(rows, "y"), np.tile(expected, (40, 1)))

        assert victim.exists()
        assert len(set(column(rows, "node"))) == 2
        assert len(set(column(rows, "load"))) == len(set(column(rows, "pid"))) <= 3


# ---- Spark ----


def spark_rows(spark, make_predict, columns, return_type, shapes):
    from pyspark.ml.functions import predict_batch_udf

    shards = [[(int(i), X[i].tolist()) for i in shard] for shard in SHARDS * 3]
    partitions = spark.sparkContext.parallelize(shards, len(shards)).flatMap(lambda rows: rows)
    frame = spark.createDataFrame(partitions, "id long, x array<double>")
    predict = predict_batch_udf(
        make_predict, return_type=return_type, batch_size=16, input_tensor_shapes=shapes
    )
    return frame.select("id", predict(*columns).alias("result")).collect()


@pytest.mark.full
@pytest.mark.parametrize(("cpus", "environment", "workers", "give"), SHARES)
def test_spark(path, expected, tmp_path, cpus, environment, workers, give):
    from pyspark import cloudpickle
    from pyspark.sql.types import ArrayType, FloatType

    import process_facts

    make_predict = leat.spark.predictor(give(path))

    def make_observed():
        predict = make_predict()
        note = tmp_path / f"{os.getpid()}.{uuid.uuid4().hex}"

        def observed(x):
            y = predict(x)
            predict(X)
            note.write_text(f"{predict.model.threads} {compute_threads()}")
            return y

        return observed

    cloudpickle.register_pickle_by_value(process_facts)
    with spark_session(cpus, **environment) as spark:
        rows = spark_rows(spark, make_observed, ["x"], ArrayType(FloatType()), [[WIDTH]])
    for start in range(0, len(rows), len(X)):
        part = rows[start : start + len(X)]
        assert_same_rows(column(part, "id"), column(part, "result"), expected)

    loads = list(tmp_path.iterdir())
    assert len(rows) == 3 * len(X)
    assert len(loads) == len({note.stem for note in loads})
    assert_share(*np.array([np.loadtxt(note) for note in loads]).T, workers)


@pytest.mark.full
def test_spark_with_several_inputs_and_outputs():
    from pyspark.sql.types import ArrayType, FloatType, LongType, StructType

    nodes = [node("Neg", "n", "negated"), node("Abs", "x", "sizes")]
    model = graph_model(nodes, {"n": IDS, "x": X}, ["negated", "sizes"], guise="batch")
    struct = StructType().add("negated", LongType()).add("sizes", ArrayType(FloatType()))
    with spark_session() as spark:
        make_predict = leat.spark.predictor(model.SerializeToString())
        rows = spark_rows(spark, make_predict, ["id", "x"], struct, [None, [WIDTH]])
    assert [tuple(row.result) for row in rows] == [(-i, abs(X[i]).tolist()) for i in IDS] * 3


@pytest.mark.full
def test_spark_with_ragged_outputs_and_failed_rows():
    rows = [(2**60 + i, {"n": i}, list(range(i % 4 + 1)), [1.0] * (i % 4 + 1)) for i in range(40)]
    rows[7] = (*rows[7][:2], None, [1.0])
    model = leat.load(small_models.lookup().SerializeToString())
    with spark_session() as spark:
        schema = "id long, who struct<n: int>, ids array<long>, mask array<double>"
        frame = spark.createDataFrame(rows, schema).repartition(3)
        found = (
            leat.spark.run(frame, model, keep=["id", "who"], keep_going=True).sort("id").collect()
        )

    assert [(row.id, row.who.asDict()) for row in found] == [row[:2] for row in rows]
    expected = [ids and small_models.TABLE[ids].tolist() for _, _, ids, _ in rows]
    assert column(found, "rows") == expected
    assert [i for i, row in enumerate(found) if row.error] == [7]


@pytest.mark.full
def test_spark_with_texts_and_pictures(labelled):
    with spark_session() as spark:
        for task, column_name, values, results in labelled:
            frame = spark.createDataFrame(list(enumerate(values)), ["id", column_name])
            rows = leat.spark.run(frame, task, keep="id").collect()
            assert_labelled([row.asDict(recursive=True) for row in rows], results)
