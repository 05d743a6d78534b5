"""Jobs that are stopped and resumed, or split into shards, end with an unbroken job's bytes."""

import contextlib
import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
from harness import graph_model, node, random

COUNT = 6000
WIDTH = 512
IDS = np.random.default_rng(0).integers(0, 50, (COUNT, 4))
BAD_RECORDS = [0, 5, 3000, COUNT - 1]
OUTPUTS = ["y.npy", "y.npz", "y.safetensors", "y.jsonl", "y.csv", "y.jsonl.gz"]
OFTEN, NEVER = "--checkpoint-seconds=1e-6", "--checkpoint-seconds=1e6"


def slow_model(seed=0):
    """It takes long enough to be caught at work, and fails on an id of 50 or more."""
    nodes = [node("Gather", "table ids", "rows"), node("Flatten", "rows", "h0")]
    for i in range(4):
        nodes += [node("MatMul", f"h{i} w", f"p{i}"), node("Tanh", f"p{i}", f"h{i + 1}")]
    nodes.append(node("MatMul", "h4 last", "y"))
    weights = {
        "table": random((50, WIDTH // 4), seed=seed),
        "w": random((WIDTH, WIDTH)) / 20,
        "last": random((WIDTH, 32)),
    }
    return graph_model(nodes, {"ids": IDS}, ["y"], weights, guise="batch")


def save_inputs(stem, ids):
    np.save(f"{stem}.npy", ids)
    Path(f"{stem}.jsonl").write_text("".join(f'{{"ids": {row}}}\n' for row in ids.tolist()))
    np.savetxt(f"{stem}.csv", ids, "%d", ",", header="a,b,c,d", comments="")


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    onnx.save(slow_model(), folder / "model.onnx")
    ids = IDS.copy()
    save_inputs(folder / "good", ids)
    save_inputs(folder / "few", ids[:3])
    save_inputs(folder / "some", ids[:101])
    ids[BAD_RECORDS[-2]] = 50
    save_inputs(folder / "late", ids)
    ids[BAD_RECORDS] = 50
    save_inputs(folder / "bad", ids)
    return folder


@pytest.fixture(autouse=True)
def files(folder, originals):
    shutil.copytree(originals, folder, dirs_exist_ok=True)


def partial(output):
    return Path(f"{output}.leat-partial")


def checkpoint(output):
    return partial(output) / "checkpoint.json"


def has_begun(output):
    """Whether a good record has been written, as a checkpoint needs."""
    return any(spool.stat().st_size > 2000 for spool in partial(output).glob("spool-[1-9]*"))


def has_checkpoint(output):
    return checkpoint(output).exists()


def take_results(output):
    """The bytes of all that a job has left, by name. It removes them."""
    results = {path.name: path.read_bytes() for path in Path().glob(f"{output}*")}
    for name in results:
        os.remove(name)
    return results


class Job:
    def __init__(self, command, command_path, source, output, *flags):
        self.command, self.command_path, self.output = command, command_path, output
        self.words = ["run", "model.onnx", source, "-o", output, *flags]
        self.status = 0
        if source.startswith("bad"):
            self.words.append("--keep-going")
            self.status = 3

    def run(self, *flags, **options):
        options.setdefault("status", self.status)
        return self.command(*self.words, *flags, **options)

    def results(self, *flags):
        self.stderr = self.run("--threads=2", *flags).stderr
        return take_results(self.output)

    def _freeze_when(self, process, condition):
        """Whether it was caught with most of its work still to do."""
        while process.poll() is None:
            process.send_signal(signal.SIGSTOP)
            if process.returncode is not None:
                break
            state = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            if state.si_code != os.CLD_STOPPED or Path(self.output).exists():
                break
            if condition(self.output):
                return True
            process.send_signal(signal.SIGCONT)
            time.sleep(0.001)
        return False

    @contextlib.contextmanager
    def frozen(self, condition, *flags):
        """The job's process, stopped where `condition` holds. One that ends first is run again."""
        for _ in range(20):
            with subprocess.Popen(
                [self.command_path, *self.words, "--threads=1", *flags],
                stderr=subprocess.PIPE,
                text=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                try:
                    if self._freeze_when(process, condition):
                        yield process
                        return
                    process.send_signal(signal.SIGCONT)
                    assert process.wait() == self.status, process.stderr.read()
                finally:
                    process.kill()
            take_results(self.output)
        pytest.fail("the job always ended before it could be stopped")

    def send(self, numbers, condition, *flags):
        """The exit status and message of the job, after those signals."""
        with self.frozen(condition, *flags) as process:
            for number in [*numbers, signal.SIGCONT]:
                process.send_signal(number)
            message = process.communicate()[1]
            return process.returncode, message

    def fill_disk(self, size):
        """It leaves a checkpoint, which on a slow disk may have only the first record."""

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        message = self.run("--threads=2", OFTEN, status=1, preexec_fn=limit).stderr
        assert "too large" in message
        assert message.endswith("; the next run goes on from the checkpoint\n")


@pytest.fixture
def job_for(command, command_path):
    return lambda *words: Job(command, command_path, *words)


# ---- Ways to stop. Each gets the size of the whole output. ----


def politely(number):
    def stop(job, _):
        status, message = job.send([number], has_begun, NEVER)
        count = json.loads(checkpoint(job.output).read_text())["records"]
        assert status == 1
        assert message.startswith(f"leat: stopped by {number.name} after {count} record")
        assert message.endswith("; the next run goes on from the checkpoint\n")

    return stop


def kill_early(job, _):
    assert job.send([signal.SIGKILL], has_begun, NEVER)[0] == -signal.SIGKILL
    assert not has_checkpoint(job.output)


def kill_late(job, _):
    assert job.send([signal.SIGKILL], has_checkpoint, OFTEN)[0] == -signal.SIGKILL


STOPS = {
    "SIGINT": politely(signal.SIGINT),
    "SIGTERM": politely(signal.SIGTERM),
    "early_kill": kill_early,
    "late_kill": kill_late,
    "full_disk": lambda job, size: job.fill_disk(size // 2),
    "last_byte": lambda job, size: job.fill_disk(size - 1),
}
SOURCES = ["good.npy", "bad.jsonl", "good.csv", "bad.npy", "good.jsonl", "bad.csv"]


@pytest.mark.parametrize(
    ("stop", "output", "source"),
    [  # a Latin square: every pair of two of the three comes once
        (stop, output, SOURCES[(i + k) % len(SOURCES)])
        for (i, stop), (k, output) in itertools.product(enumerate(STOPS), enumerate(OUTPUTS))
    ],
)
def test_resuming_gives_the_same_bytes(job_for, stop, output, source):
    job = job_for(source, output)
    expected = job.results()
    assert len(expected) == (2 if job.status else 1)

    STOPS[stop](job, len(expected[output]))
    assert not Path(output).exists()
    assert job.results("--threads=3") == expected
    assert ("resumed)" in job.stderr) == (stop != "early_kill")


def test_a_job_that_is_stopped_twice(job_for):
    job = job_for("bad.jsonl", "y.csv")
    expected = job.results()
    job.fill_disk(len(expected["y.csv"]) // 3)
    job.words.append("--resume")
    job.fill_disk(len(expected["y.csv"]) * 2 // 3)
    assert job.results() == expected


def test_a_second_signal_kills(job_for):
    status, _ = job_for("good.npy", "y.npy").send([signal.SIGINT, signal.SIGTERM], has_begun)
    assert status in (-signal.SIGINT, -signal.SIGTERM)


def test_a_timeout(job_for):
    job = job_for("good.npy", "y.npy")
    expected = job.results()
    assert job.run("--timeout=1e-6", status=1).stderr.startswith("leat: timed out at 1e-06 s")
    assert job.results("--resume") == expected


def test_going_on_past_a_bad_record(job_for):
    job = job_for("late.jsonl", "y.jsonl")
    message = job.run(OFTEN, status=1).stderr
    assert message.startswith("leat: record 3000")
    assert message.endswith("; mend it or give --keep-going, to go on from the checkpoint\n")

    job.status = 3
    assert job.results("--resume", "--keep-going") == job.results("--keep-going")


def test_going_on_past_the_limit_of_failures(job_for):
    job = job_for("bad.npy", "y.npy")
    assert "raise --max-failures" in job.run(OFTEN, "--max-failures=2", status=1).stderr
    assert job.results("--resume", "--max-failures=4") == job.results()


def test_an_old_output_stays_until_the_end(job_for):
    job = job_for("good.npy", "y.npy")
    Path("y.npy").write_text("old")
    job.fill_disk(400_000)
    assert Path("y.npy").read_text() == "old"
    job.run("--resume")
    assert np.load("y.npy").shape == (COUNT, 32)


def test_two_jobs_on_one_output(job_for):
    job = job_for("good.npy", "y.npy")
    expected = job.results()
    with job.frozen(has_checkpoint, OFTEN) as process:
        for flags in ([], ["--resume"]):
            message = job.run(*flags, status=1).stderr
            assert message == 'leat: cannot write "y.npy": another job is writing it\n'
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    assert take_results("y.npy") == expected


# ---- Refusals ----


@pytest.fixture
def cannot_resume(job_for, refused):
    """Leaves a checkpoint; the result checks that resuming is refused, and changes no file."""
    job = job_for("good.npy", "y.npy")
    job.fill_disk(400_000)

    def check(words, flags="", **options):
        line = " ".join([*job.words, flags])
        refused(line, "cannot resume", words, "--restart to discard that work and start", **options)
        assert has_checkpoint("y.npy")

    return check


def edit_checkpoint(**changes):
    document = json.loads(checkpoint("y.npy").read_text())
    checkpoint("y.npy").write_text(json.dumps(document | changes))


def test_another_model(cannot_resume):
    cannot_resume("the model has changed", "--normalize")
    onnx.save(slow_model(seed=1), "model.onnx")
    cannot_resume("the model has changed")


def test_other_options(cannot_resume):
    for flags, words in [
        ("--records", "records was false, and is true"),
        ("--shard 0/2", "shard_count was 1, and is 2"),
        ("--memory 1G", "memory_bytes was null"),
        ("--keep-denormals", "keep_denormals"),
        ("--precision int8", 'precision was "f32", and is "int8"'),
        ("--disable-passes chains", 'disable_passes was "", and is "chains"'),
    ]:
        cannot_resume(f"an option has changed since its checkpoint: {words}", flags)


def test_other_columns(job_for, refused):
    job = job_for("good.csv", "y.npy")
    expected = job.results()
    job.fill_disk(400_000)
    refused("run model.onnx good.csv -o y.npy --columns b,a,c,d", "columns was null", "--restart")
    refused("run model.onnx good.csv -o y.npy --no-header", "header was null", "--restart")
    assert job.results("--columns=a,b,c,d", "--header") == expected
    assert " resumed" in job.stderr


def test_another_number_of_records(cannot_resume):
    np.save("good.npy", np.concatenate([IDS, IDS[:1]]))
    cannot_resume("in its number of records")


def test_a_pipe_does_not_discard_a_checkpoint(job_for, refused):
    job_for("good.npy", "y.npy").fill_disk(400_000)
    refused("run model.onnx - -o y.npy", "is a pipe", "--restart", input="[1, 2, 3, 4]\n")


def save_unseen(ids):
    """Writes the inputs anew, and gives them the times that they had."""
    times = {path: path.stat().st_mtime_ns for path in Path().glob("good.*")}
    save_inputs("good", ids)
    for path, ns in times.items():
        os.utime(path, ns=(ns, ns))


@pytest.mark.parametrize("source", ["good.npy", "good.csv", "good.jsonl"])
@pytest.mark.parametrize("edit", ["swap two records", "swap two values"])
def test_an_edit_that_keeps_the_size_the_time_and_the_ends(job_for, refused, source, edit):
    ids = IDS.copy()
    ids[-1] = 50
    save_inputs("good", ids)
    job_for(source, "y.npy").run("--threads=2", OFTEN, status=1)
    assert json.loads(checkpoint("y.npy").read_text())["records"] > 1002

    ids[1000:1002] = ids[1000:1002][::-1] if edit == "swap two records" else ids[1000:1002, ::-1]
    size = os.path.getsize(source)
    save_unseen(ids)
    assert os.path.getsize(source) == size
    refused(f"run model.onnx {source} -o y.npy", "the input has changed", "--restart")


def test_an_edited_header(job_for, refused):
    job_for("good.csv", "y.npy", "--columns=a,b,c,d").fill_disk(400_000)
    Path("good.csv").write_text(Path("good.csv").read_text().replace("a,b", "b,a"))
    refused("run model.onnx good.csv -o y.npy --columns=a,b,c,d", "the input has changed")


def test_an_edited_input_that_all_records_share(command, refused):
    inputs = {"x": random((5, 3)), "w": random((3,))}
    onnx.save(graph_model([node("Mul", "x w", "y")], inputs, ["y"], guise="batch"), "mul.onnx")
    Path("in.jsonl").write_text("[1, 2, 3]\n[1, 2]\n")
    np.save("w.npy", inputs["w"])
    command("run", "mul.onnx", "in.jsonl", "w=w.npy", "-o", "y.npy", OFTEN, status=1)
    np.save("w.npy", -inputs["w"])
    refused("run mul.onnx in.jsonl w=w.npy -o y.npy", "the input has changed")


@pytest.mark.parametrize("extension", ["npy", "csv", "jsonl"])
@pytest.mark.parametrize("shard", ["0/1", "1/2"])
def test_a_copy_of_everything_goes_on(job_for, extension, shard):
    job = job_for(f"good.{extension}", "y.npy", f"--shard={shard}")
    expected = job.results()
    job.fill_disk(300_000)
    shutil.copyfile("model.onnx", "copy.onnx")
    shutil.copyfile(f"good.{extension}", f"copy.{extension}")
    job.words[1:3] = ["copy.onnx", f"copy.{extension}"]
    assert job.results() == expected
    assert " resumed)" in job.stderr


@pytest.mark.parametrize("extension", ["npy", "csv", "jsonl"])
def test_a_bad_record_may_be_mended(job_for, extension):
    expected = job_for(f"good.{extension}", "y.npy").results()
    job = job_for(f"late.{extension}", "y.npy")
    job.run(OFTEN, status=1)
    save_inputs("late", IDS)
    assert job.results() == expected
    assert " resumed)" in job.stderr


def test_another_build_goes_on(job_for):
    job = job_for("good.npy", "y.npy", "--manifest=run.json")
    expected = job.results()
    job.fill_disk(300_000)
    edit_checkpoint(build="0.0.1")
    count = json.loads(checkpoint("y.npy").read_text())["records"]
    job.fill_disk(600_000)
    assert job.results() == expected
    assert " resumed, from another build)" in job.stderr
    (part,) = json.loads(Path("run.json").read_text())["earlier_parts"]
    assert (part["build"], part["records"]) == ("0.0.1", count)


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 1e-5), ("bf16", 0.05), ("int8", 0.1)])
def test_another_instruction_set_goes_on(job_for, monkeypatch, precision, tolerance):
    job = job_for("good.npy", "y.npy", f"--precision={precision}", "--manifest=run.json")
    job.run()
    expected, best = np.load("y.npy"), json.loads(Path("run.json").read_text())["instruction_set"]
    job.fill_disk(760_000)
    other = "avx2" if best == "avx512" else "portable"
    if best == other:
        edit_checkpoint(instruction_set="avx2")
    count = json.loads(checkpoint("y.npy").read_text())["records"]

    monkeypatch.setenv("LEAT_ISA", other)
    assert f"({count} resumed, from another instruction set)" in job.run().stderr
    manifest = json.loads(Path("run.json").read_text())
    assert manifest["instruction_set"] == other != manifest["earlier_parts"][0]["instruction_set"]
    np.testing.assert_array_equal(np.load("y.npy")[:count], expected[:count])
    np.testing.assert_allclose(np.load("y.npy"), expected, atol=tolerance * np.abs(expected).max())


def test_python_goes_on_and_restarts(job_for):
    job = job_for("good.npy", "y.npy")
    expected = job.results()
    job.fill_disk(400_000)
    with pytest.raises(leat.InvalidArgumentError, match="the model has changed"):
        leat.load("model.onnx", normalize=True).run_files("good.npy", "y.npy")
    edit_checkpoint(build="0.0.1")
    summary = leat.load("model.onnx").run_files("good.npy", "y.npy")
    assert summary.resumed > 0 and summary.mixes_builds and not summary.mixes_instruction_sets
    assert take_results("y.npy") == expected

    job.fill_disk(400_000)
    assert leat.load("model.onnx").run_files("good.npy", "y.npy", restart=True).resumed == 0
    assert take_results("y.npy") == expected


def test_damage(cannot_resume):
    os.truncate(partial("y.npy") / "spool-1", 10)
    cannot_resume("shorter than its checkpoint says")
    edit_checkpoint(records=-1)
    cannot_resume("damaged")
    edit_checkpoint(format=3)
    cannot_resume("has format 3")
    checkpoint("y.npy").write_text("{")
    cannot_resume("damaged")


def test_restart_discards_a_checkpoint(job_for):
    job = job_for("good.npy", "y.npy", "--normalize")
    expected = job.results()
    job_for("good.npy", "y.npy").fill_disk(400_000)
    assert job.results("--restart") == expected


def test_a_restart_that_cannot_begin_discards_nothing(job_for, refused):
    job_for("good.csv", "y.npy").fill_disk(400_000)
    refused("run model.onnx good.csv -o y.npy --restart --columns a,b,c,e", 'no column "e"')


# ---- Manifests and shards ----


def test_the_manifest(job_for):
    job = job_for("bad.csv", "y.npy", "--shard=1/2", "--manifest=run.json")
    job.run()
    manifest = json.loads(Path("run.json").read_text())
    assert (manifest["first_record"], manifest["records"], manifest["failed"]) == (3000, 3000, 2)
    assert (manifest["input_paths"], manifest["output"]) == (["bad.csv"], "y.npy")
    assert (manifest["options"]["shard_index"], manifest["options"]["shard_count"]) == (1, 2)
    assert all(manifest[key] for key in ("model", "build", "instruction_set"))

    os.remove("run.json")
    job.fill_disk(200_000)
    assert not Path("run.json").exists()
    job.run("--resume")
    assert json.loads(Path("run.json").read_text()) == manifest


@pytest.mark.parametrize("extension", ["npy", "jsonl", "csv"])
@pytest.mark.parametrize(("stem", "count"), [("some", 3), ("few", 5)])
def test_shards_join_up(job_for, extension, stem, count):
    def array(*flags):
        job_for(f"{stem}.{extension}", "y.npy").run(*flags)
        return np.load("y.npy")

    text = job_for(f"{stem}.{extension}", "y.jsonl")
    shards = [f"--shard={i}/{count}" for i in range(count)]
    assert b"".join(text.results(shard)["y.jsonl"] for shard in shards) == text.results()["y.jsonl"]
    np.testing.assert_array_equal(np.concatenate([*map(array, shards)]), array(), strict=True)
