"""`cmake --install`, and programs outside the tree that are built against the installed copy."""

import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import onnx
import pytest

import small_models
from conftest import ROOT
from harness import assert_close

EXAMPLES = ROOT / "examples"
HEADERS = sorted(path.name for path in (ROOT / "include" / "leat").iterdir())
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fopenmp", "-fsyntax-only"]

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(Outside C)
find_package(Leat 0.1 REQUIRED)
add_executable(program program.c)
target_link_libraries(program PRIVATE Leat::{target})
"""


def call(*arguments, **options):
    process = subprocess.run([*map(str, arguments)], capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def install(build, folder):
    """The prefix is moved afterwards, so nothing can depend on where it was installed."""
    call("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "a prefix")


@pytest.fixture(scope="module")
def prefix(command_path, tmp_path_factory):
    return install(command_path.parent, tmp_path_factory.mktemp("installed"))


def library(prefix, name):
    return next(prefix.rglob(f"lib{name}.so"))


def build_with_cmake(prefix, example, target, folder):
    shutil.copy(EXAMPLES / example, folder / "program.c")
    (folder / "CMakeLists.txt").write_text(PROJECT.format(target=target))
    call("cmake", "-S", folder, "-B", folder / "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", folder / "out")
    return folder / "out" / "program"


def test_cmake_finds_the_scheduler(prefix, tmp_path):
    assert "333833500" in call(build_with_cmake(prefix, "task_graph.c", "sched", tmp_path))


def test_cmake_finds_the_engine(prefix, tmp_path):
    program = build_with_cmake(prefix, "run_model.c", "leat", tmp_path)
    assert call(program, EXAMPLES / "digits" / "digits.onnx") == "the digit is 7\n"


@pytest.mark.parametrize("module", ["leat-sched", "leat"])
def test_pkg_config_finds(module, prefix, tmp_path):
    folder = library(prefix, "leat").parent
    env = os.environ | {"PKG_CONFIG_PATH": f"{folder}/pkgconfig", "LD_LIBRARY_PATH": str(folder)}
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", module, env=env))
    call("cc", "-fopenmp", EXAMPLES / "inside_openmp.c", *flags, "-o", tmp_path / "program")
    assert call(tmp_path / "program", env=env).startswith("1000003 of 1000003 ")


def test_the_installed_command_runs_a_job(prefix, folder):
    assert call(prefix / "bin" / "leat", "--version").startswith("leat ")
    onnx.save(small_models.dense(), "dense.onnx")
    np.save("x.npy", small_models.X)
    call(prefix / "bin" / "leat", "run", "dense.onnx", "x.npy", "-o", "y.npy", env={})
    assert_close(np.load("y.npy"), small_models.dense_result(small_models.X))


def declared_functions(prefix, headers):
    """Not leat_plugin_register, which plugins define: it has no LEAT_API."""
    text = "".join((prefix / "include" / "leat" / name).read_text() for name in headers)
    return set(re.findall(r"^LEAT_API [^(;]*?(\w+)\(", text, re.MULTILINE))


# What libraries that TVM built call, under TVM's own names.
TVM_CALLS = {
    "TVMAPISetLastError",
    "TVMBackendAllocWorkspace",
    "TVMBackendFreeWorkspace",
    "TVMBackendParallelBarrier",
    "TVMBackendParallelLaunch",
}


@pytest.mark.parametrize(
    ("name", "headers", "others"),
    [("leat_sched", ["status.h", "sched.h"], set()), ("leat", HEADERS, TVM_CALLS)],
)
def test_a_library_exports_what_its_headers_declare_and_no_more(name, headers, others, prefix):
    path = library(prefix, name)
    lines = call("nm", "--dynamic", "--defined-only", "--format=posix", path).splitlines()
    exported = {line.split()[0] for line in lines}
    assert exported == declared_functions(prefix, headers) | others
    assert all(symbol.startswith("leat_") for symbol in exported - others)
    assert f"soname: [lib{name}.so.0]" in call("readelf", "--dynamic", path)


def test_the_command_exports_all_that_a_plugin_may_call(prefix):
    lines = call("nm", "--dynamic", "--defined-only", "--format=posix", prefix / "bin" / "leat")
    exported = set(re.findall(r"^leat_\w+", lines, re.MULTILINE))
    assert exported == declared_functions(prefix, HEADERS)


def test_a_plugin_in_cxx_exports_its_entry_point(prefix, tmp_path):
    source = """#include <leat/op.h>
    leat_status leat_plugin_register(leat_registry *, leat_error *) { return LEAT_OK; }"""
    flags = ["-shared", "-fPIC", "-fvisibility=hidden", f"-I{prefix}/include"]
    call("c++", "-x", "c++", "-", *flags, "-o", tmp_path / "plugin.so", input=source)
    model = EXAMPLES / "digits" / "digits.onnx"
    report = call(prefix / "bin" / "leat", "info", model, "--plugin", tmp_path / "plugin.so")
    assert "logits" in report


def test_the_scheduler_needs_only_hwloc_and_the_c_library(prefix):
    section = call("readelf", "--dynamic", library(prefix, "leat_sched"))
    needed = set(re.findall(r"Shared library: \[lib(\w+)", section))
    assert needed - {"c", "pthread"} == {"hwloc"}


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11"])
def test_a_header_compiles_alone(header, compiler, prefix):
    source = f"#include <leat/{header}>\nint unused;\n"
    call(*compiler.split(), *STRICT, f"-I{prefix}/include", "-", input=source)


def test_a_cxx_program_links(prefix, tmp_path):
    names = sorted(declared_functions(prefix, HEADERS))
    addresses = ", ".join(f"(void *){name}" for name in names)
    source = f"#include <leat/leat.h>\nvoid *all[] = {{{addresses}}};\nint main() {{}}\n"
    flags = [f"-I{prefix}/include", f"-L{library(prefix, 'leat').parent}", "-lleat"]
    call("c++", "-x", "c++", "-", *flags, "-o", tmp_path / "program", input=source)


def test_the_scheduler_builds_and_installs_alone(tmp_path):
    call("cmake", "-S", ROOT, "-B", tmp_path / "build", "-DLEAT_BUILD_ENGINE=OFF")
    call("cmake", "--build", tmp_path / "build")
    prefix = install(tmp_path / "build", tmp_path)
    assert not list(prefix.rglob("model.h"))
    assert "333833500" in call(build_with_cmake(prefix, "task_graph.c", "sched", tmp_path))
