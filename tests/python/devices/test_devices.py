"""Devices' memory and pins in Python; whole models on devices; and Leat's view of the drivers."""

import gc
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
from accelerators import device_spans, double_environment, need, operators_on
from conftest import ROOT
from harness import graph_model, load, node, random
from suite.agreement import TOLERANCE, relative_error
from suite.workloads import WORKLOADS, padded_tokens
from test_models import minilm  # noqa: F401


def run_python(code, env):
    source = f"import leat, numpy as np, os, pytest\n{code}"
    process = subprocess.run(
        [sys.executable, "-c", source], env=os.environ | env, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr


# ---- Memory ----


def test_allocated_follows_a_tensor_however_the_device_is_named(device):
    gc.collect()
    leat.set_device(device)
    for name in [leat.Device(device), 0, np.int64(0), device, None]:
        tensor = leat.empty([256], "float32", name)
        assert leat.memory_allocated(name) == leat.memory_allocated() == 1024
        assert tensor.device == leat.Device(device)
        del tensor
        assert leat.memory_allocated(name) == 0


def test_peaks_and_the_cache(device):
    leat.empty_cache(device)
    leat.reset_peak_memory(device)
    leat.empty((3, 100), np.int8, device)
    assert leat.max_memory_allocated(device) == leat.memory_reserved(device) == 512
    leat.empty_cache(device)
    assert (leat.memory_reserved(device), leat.max_memory_reserved(device)) == (0, 512)
    with pytest.raises(MemoryError, match=f"{device} is out of memory .* 0 are allocated"):
        leat.empty(1 << 43, "float32", device)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("cpu", '"cpu"; expected an accelerator'),
        (99, "99 is past the count"),
        (1 << 80, "past the count"),
        (-2, "-2 is negative"),
        (0.5, "0.5; expected a leat.Device"),
        ("opencl1", '"opencl1" names no device'),
    ],
)
def test_what_is_no_accelerator(device, given, words):
    for function in (leat.memory_allocated, leat.set_device, leat.empty_cache):
        with pytest.raises(leat.InvalidArgumentError, match=words):
            function(given)


def test_a_machine_without_an_accelerator(folder):
    code = """
assert leat.device_count() == 0
with pytest.raises(ValueError, match="this machine has no accelerator"):
    leat.memory_allocated()
with pytest.raises(leat.Error, match="the opencl back end is absent"):
    leat.memory_allocated("opencl:0")
assert leat.empty(3, "int8", "cpu").shape == (3,)
"""
    run_python(
        code, {"OCL_ICD_VENDORS": str(folder), "CUDA_VISIBLE_DEVICES": "", "LD_LIBRARY_PATH": ""}
    )


def test_a_tensor_holds_its_elements_and_feeds_a_model(device):
    x = random((4, 6))
    tensor = leat.empty((6, 4), x.dtype, device)
    tensor.copy_from(x.T)
    np.testing.assert_array_equal(tensor.numpy(), x.T)
    model = load(graph_model([node("Neg", "x", "y")], {"x": x.T}, ["y"]))
    np.testing.assert_array_equal(model.run({"x": tensor})["y"], -x.T)
    with pytest.raises(ValueError, match=r"expected float32 \(6, 4\)"):
        tensor.copy_from(x)


def test_the_child_of_a_fork_is_refused_the_device(device, folder):
    onnx.save(graph_model([node("Neg", "x", "y")], {"x": random(3)}, ["y"]), "neg.onnx")
    code = f"""
model, x = leat.load("neg.onnx", device="{device}"), {{"x": np.ones(3, "f")}}
model.run(x)
if os.fork() == 0:
    with pytest.raises(leat.UnsupportedError, match="fork"):
        model.run(x)
    del model
    leat.empty_cache("{device}")
    os._exit(7)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7 and model.run(x)["y"][0] == -1
"""
    run_python(code, {})


# ---- Pins ----


def locked_kibibytes():
    return int(Path("/proc/self/status").read_text().split("VmLck:")[1].split()[0])


def test_dropping_the_handle_unpins():
    array = np.zeros(5000)
    for _ in range(10):
        pin = leat.pin(array)
        assert leat.is_pinned(array) and leat.is_pinned(array[::-3])
        assert leat.device_count("cuda") or 40 <= locked_kibibytes() <= 44
        del pin
        assert not leat.is_pinned(array) and locked_kibibytes() == 0


def test_what_cannot_be_pinned():
    array = np.zeros((40, 6))
    for view, words in [
        (array.T, "not contiguous"),
        (array[:, :3], "not contiguous"),
        (array[10:20], "starts inside its storage"),
        (np.frombuffer(bytearray(64), offset=8), "starts inside its storage"),
    ]:
        with pytest.raises(leat.InvalidArgumentError, match=words):
            leat.pin(view)
    with pytest.raises(TypeError, match="a list cannot be pinned"):
        leat.pin([1.0])

    with leat.pin(array[10:10]), leat.pin(np.zeros(0)), leat.pin(array[:10]):
        assert leat.is_pinned(array[:10])
        assert not leat.is_pinned(array) and not leat.is_pinned(array[10:10])
    assert not leat.is_pinned(array[:10])


def test_a_mapped_file_is_pinned_whole(folder):
    np.save("x.npy", random(100))
    array = np.load("x.npy", mmap_mode="r")
    with leat.pin(array):
        assert leat.is_pinned(array)
    with pytest.raises(ValueError, match="inside"):
        leat.pin(array[1:])


def test_a_set_pins_its_members_but_not_their_replacements():
    a, b, c = np.zeros(9), np.zeros((), bool), np.zeros(3)
    arrays = leat.pin({"a": a, "b": b})
    assert all(map(leat.is_pinned, [arrays, a, b]))
    arrays["a"] = c
    assert [leat.is_pinned(each) for each in (arrays, a, b, c)] == [True, False, True, False]
    arrays.close()
    assert not leat.is_pinned(arrays) and not leat.is_pinned(b)

    with pytest.raises(ValueError, match="inside"):
        leat.pin({"a": a, "part": c[1:]})
    assert not leat.is_pinned(a)


# ---- Whole models ----


def assert_agrees_whole_and_split(path, inputs, device, second_half):
    expected = leat.load(path).run(inputs)
    whole = leat.load(path, device=device)
    on_cpu = {name for name in whole.info()["operators"]["optimised"] if device not in name}
    assert on_cpu <= {"Unsqueeze"}  # of an input, which is only a view
    assert relative_error(whole.run(inputs), expected) <= TOLERANCE

    split = leat.load(path, device=device, placement={second_half: "cpu"})
    assert operators_on(split, device)["Download"] >= 1
    assert any(
        name.startswith(("Dense", "Channels")) for name in split.info()["operators"]["optimised"]
    )
    assert relative_error(split.run(inputs), expected) <= TOLERANCE


def test_minilm(minilm, device):  # noqa: F811
    assert_agrees_whole_and_split(minilm, padded_tokens(3), device, "/encoder/layer.[345]/*")


@pytest.mark.full
def test_resnet18(device):
    workload = WORKLOADS["resnet18"]
    assert_agrees_whole_and_split(workload.fetch(), workload.timed_inputs(3), device, "*[02468]")


def test_one_slice_is_copied_while_another_is_computed(device, command):
    x, w = random((4096, 256)), random((256, 256)) / 16
    nodes = [node("MatMul", "x w", "a"), node("Sin", "a", "b"), node("MatMul", "b w", "y")]
    onnx.save(graph_model(nodes, {"x": x}, ["y"], {"w": w}, guise="batch"), "m.onnx")
    np.save("x.npy", x)
    command(*f"run m.onnx x.npy -o y.npy --device {device} --threads 4 --trace t.json".split())
    np.testing.assert_allclose(np.load("y.npy"), np.sin(x @ w) @ w, atol=1e-4)

    spans = device_spans("t.json")
    launches = [span for span in spans if span[0] in ("a", "y")]
    copies = [span for span in spans if span[0].startswith(("copy ", "input ", "output "))]
    assert len(copies) == 2 * len(launches) > 4
    assert any(c[1] < k[2] and k[1] < c[2] for c in copies for k in launches)


def test_the_command_lists_devices(device, command):
    listed = command("devices").stdout
    assert f"{device:17}{leat.Device(device).description}" in listed


# ---- The drivers ----


def test_all_on_a_double_of_cuda(command_path):
    tests = [
        ROOT / "tests/python" / name
        for name in ("devices/test_device_kernels.py", "graph/test_tvm.py")
    ]
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "cuda", *tests],
        env=os.environ | double_environment(command_path),
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0 and "skipped" not in process.stdout, process.stdout


def test_a_kernels_fault_fails_every_later_run_on_cuda(command_path, folder):
    onnx.save(graph_model([node("Neg", "x", "y")], {"x": random(3)}, ["y"]), "neg.onnx")
    code = """
kernel = '''LEAT_KERNEL {
    LEAT_FOR_EACH (i) if ((LEAT_OUTPUT(0)[i] = -LEAT_INPUT(0)[i]) > 0) __trap();
}'''
model = leat.load("neg.onnx", device="cuda:1", kernels={"Neg": kernel})
assert list(model.run({"x": [1, 2, 3]})["y"]) == [-1, -2, -3]
for x in [1, -2, 3], [1, 2, 3]:
    with pytest.raises(leat.Error, match="cuda:1: .* CUDA needs a new process"):
        model.run({"x": x})
    assert leat.memory_allocated("cuda:1") == 0
del model
assert list(leat.load("neg.onnx").run({"x": [1, 2, 3]})["y"]) == [-1, -2, -3]
"""
    run_python(code, double_environment(command_path))


@pytest.mark.parametrize(
    ("release", "capability", "refusal"),
    [(12, 90, None), (13, 120, None), (11, 90, "of CUDA 13, whose code a driver of CUDA 11")],
)
def test_the_compiler_and_its_target_suit_the_driver(
    command_path, folder, release, capability, refusal
):
    """The double of NVRTC is there as of CUDA 12 and 13, and knows no capability above 9.0."""
    onnx.save(graph_model([node("Neg", "x", "y")], {"x": random(3)}, ["y"]), "neg.onnx")
    environment = double_environment(command_path)
    for name in "libnvrtc.so.12", "libnvrtc.so.11.2":  # the second passes for 13
        shutil.copy(Path(environment["LD_LIBRARY_PATH"], "libnvrtc.so"), name)
    environment["LD_LIBRARY_PATH"] += f":{folder}"
    code = f"""
import contextlib, ctypes
driver, refusal = ctypes.CDLL("libcuda.so.1"), {refusal!r}
ctypes.c_int.in_dll(driver, "double_release").value = {release}
ctypes.c_int.in_dll(driver, "double_capability").value = {capability}
with pytest.raises(leat.UnsupportedError, match=refusal) if refusal else contextlib.nullcontext():
    assert list(leat.load("neg.onnx", device="cuda").run({{"x": [1, 2, 3]}})["y"]) == [-1, -2, -3]
"""
    run_python(code, environment)


def test_no_worker_waits_for_cuda(command_path, folder):
    """The double counts the calls in which the driver would hold its caller."""
    nodes = [node("Gather", ["x", "rows"], "picked"), node("Neg", "picked", "y")]
    inputs = {"x": random((300, 100)), "rows": np.arange(300)}
    onnx.save(graph_model(nodes, inputs, ["y"]), "pick.onnx")
    code = """
import ctypes
waits = ctypes.CDLL("libcuda.so.1").double_wait_count
model = leat.load("pick.onnx", device="cuda:0", threads=1)
x, rows = np.random.default_rng(0).random((300, 100), "float32"), np.arange(300)[::-1].copy()

with leat.pin(x[:10]):
    for _ in range(3):  # until its pinned memory has grown
        model.run({"x": x, "rows": rows})
    before = waits()
    for _ in range(20):
        x += 1
        assert (model.run({"x": x, "rows": rows})["y"] == -x[rows]).all()
    with pytest.raises(leat.Error, match="300"):
        model.run({"x": x, "rows": rows + 1})
    assert waits() == before

    leat.empty(x.shape, "float32", "cuda:0").copy_from(x)
    assert waits() > before
"""
    run_python(code, double_environment(command_path))


def test_cuda_copies_what_is_pinned_in_pieces_or_cannot_be_written(command_path, folder):
    np.save("x.npy", random(100))
    code = """
for x in np.load("x.npy"), np.load("x.npy", mmap_mode="r"):
    pins, tensor = [], leat.empty(100, "float32", "cuda")
    for count in 10, 30, 100:
        pins.append(leat.pin(x[:count]))
        tensor.copy_from(x * 0)
        tensor.copy_from(x)
        assert (tensor.numpy() == x).all()
"""
    run_python(code, double_environment(command_path))


# One platform, whose devices are of every type. Only the last can be used.
ODD_OPENCL = """
#include <CL/cl.h>
#include <string.h>
static struct _cl_device_id { char version[16]; cl_bool is_available, compiles; } all[] = {
    {"OpenCL 1.1 old", 1, 1}, {"OpenCL 3.0 a", 0, 1}, {"OpenCL 3.0 b", 1, 0}, {"OpenCL 1.2 c", 1, 1}
};
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    *platforms = (cl_platform_id)all, *count = 1;
    return 0;
}
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *ids, cl_uint *count) {
    for (*count = 0; *count < 4; ++*count)
        ids[*count] = &all[*count];
    return 0;
}
cl_int clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t room, void *to, size_t *size) {
    memset(to, 0, room);
    if (name == CL_DEVICE_VERSION || name == CL_DEVICE_NAME)
        strcpy(to, id->version);
    if (name == CL_DEVICE_AVAILABLE || name == CL_DEVICE_COMPILER_AVAILABLE)
        *(cl_bool *)to = name == CL_DEVICE_AVAILABLE ? id->is_available : id->compiles;
    return 0;
}
cl_context clCreateContext(const cl_context_properties *list, cl_uint count, const cl_device_id *id,
                           void (*tell)(const char *, const void *, size_t, void *), void *data,
                           cl_int *code) {
    int names_platform = list && list[0] == CL_CONTEXT_PLATFORM && list[1] == (intptr_t)all;
    *code = names_platform ? CL_SUCCESS : CL_INVALID_PLATFORM;
    return (cl_context)all;
}
"""


def test_opencl_lists_each_usable_device_once(folder):
    names = re.findall(r"X\(\w+, (cl\w+)", (ROOT / "devices/opencl_api.h").read_text())
    unused = [f"-Wl,--defsym={name}=clGetDeviceIDs" for name in names if name not in ODD_OPENCL]
    flags = ["-shared", "-fPIC", "-DCL_TARGET_OPENCL_VERSION=120", "-o", "libOpenCL.so.1", *unused]
    subprocess.run(["cc", *flags, "-x", "c", "-"], input=ODD_OPENCL, text=True, check=True)
    code = """
assert leat.device_count("opencl") == 1
assert leat.Device("opencl:0").description == "OpenCL 1.2 c"
"""
    run_python(code, {"LD_LIBRARY_PATH": str(folder)})


def test_the_limits_of_an_opencl_device_are_named(folder):
    """PoCL can be told to have small groups."""
    need("opencl")
    onnx.save(graph_model([node("Neg", "x", "y")], {"x": random(3)}, ["y"]), "neg.onnx")
    code = """
device = leat.Device(f"opencl:{leat.device_count('opencl') - 1}")
with pytest.raises(MemoryError, match="its driver gives at most [1-9][0-9]* at once"):
    leat.empty(1 << 43, "int8", device)
with pytest.raises(leat.UnsupportedError, match="groups of 32 work items at most; expected 64"):
    leat.load("neg.onnx", device=device)
"""
    run_python(code, {"POCL_MAX_WORK_GROUP_SIZE": "32"})


SAME_AS_HEADERS = """
#define FUNCTION(result, name, parameters) \\
    _Static_assert(__builtin_types_compatible_p(__typeof__(&name), result (*) parameters), #name);
#define CONSTANT(name, number) _Static_assert((name) == (number), #name);
"""


def compile_check(includes, lists, *flags):
    source = "".join(f"#include <{name}>\n" for name in includes) + SAME_AS_HEADERS + lists
    compiler = ["cc", "-fsyntax-only", f"-I{ROOT}", *flags, "-x", "c", "-"]
    subprocess.run(compiler, input=source, text=True, check=True)


def test_the_declarations_of_opencl_are_its_headers():
    lists = "LEAT_OPENCL_FUNCTIONS(FUNCTION) LEAT_OPENCL_CONSTANTS(CONSTANT)"
    compile_check(["CL/cl.h", "devices/opencl_api.h"], lists, "-DCL_TARGET_OPENCL_VERSION=120")


needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="the CUDA toolkit is absent")


@needs_nvcc
def test_the_declarations_of_cuda_are_its_headers():
    folder = Path(shutil.which("nvcc")).resolve().parents[1] / "include"
    lists = (
        "LEAT_CUDA_FUNCTIONS(FUNCTION) LEAT_NVRTC_FUNCTIONS(FUNCTION) LEAT_CUDA_CONSTANTS(CONSTANT)"
    )
    compile_check(["cuda.h", "nvrtc.h", "devices/cuda_api.h"], lists, f"-I{folder}")


@needs_nvcc
def test_nvcc_compiles_every_kernel(folder):
    """As one file, with a name and a namespace for each."""
    texts = {path.stem: path.read_text() for path in (ROOT / "kernels/gpu").glob("*.cl")}
    joined = [["matmul", "product"], ["window", "conv", "product"], ["window", "max_pool"]]
    alone = set(texts) - {"prelude"} - {name for names in joined for name in names}

    source = "".join(
        f"typedef float leat_{k}put_type_{i};" for k in ("in", "out") for i in range(8)
    )
    source += (
        f"\n{texts['prelude']}\n#define EXPRESSION gelu(X) + gelu_by_tanh(clip(Y, Z, ALPHA))\n"
    )
    for index, names in enumerate(joined + [[name] for name in sorted(alone)]):
        source += f"#define leat_kernel kernel_{index}\nnamespace space_{index} {{\n"
        source += "".join(texts[name] for name in names) + "}\n"
        macros = ("leat_kernel", "DECLARE_PRODUCT", "LEFT", "RIGHT", "STORE")
        source += "".join(f"#undef {name}\n" for name in macros)
    Path("all.cu").write_text(source)
    subprocess.run(
        ["nvcc", "-cubin", "-arch=sm_90", "-Werror", "all-warnings", "all.cu"], check=True
    )
    assert f"kernel_{len(joined) + len(alone) - 1}".encode() in Path("all.cubin").read_bytes()
