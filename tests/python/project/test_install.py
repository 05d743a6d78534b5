"""`cmake --install`, and programs outside the tree that are built against the installed copy."""

import json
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
HEADERS = sorted(path.name for path in (ROOT / "include" / "leat").glob("*.h"))
CXX_HEADERS = sorted(ROOT.glob("include/leat/**/*.hpp"))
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


def is_static(program):
    return "[libleat" not in call("readelf", "--dynamic", program)


@pytest.mark.parametrize("target", ["sched", "sched_static"])
def test_cmake_finds_the_scheduler(target, prefix, tmp_path):
    program = build_with_cmake(prefix, "task_graph.c", target, tmp_path)
    assert "333833500" in call(program)
    assert is_static(program) == target.endswith("static")


@pytest.mark.parametrize("target", ["leat", "leat_static"])
def test_cmake_finds_the_engine(target, prefix, tmp_path):
    program = build_with_cmake(prefix, "run_model.c", target, tmp_path)
    assert call(program, EXAMPLES / "digits" / "digits.onnx") == "the digit is 7\n"
    assert is_static(program) == target.endswith("static")


@pytest.mark.parametrize("module", ["leat-sched", "leat", "leat-sched-static", "leat-static"])
def test_pkg_config_finds(module, prefix, tmp_path):
    folder = library(prefix, "leat").parent
    env = os.environ | {"PKG_CONFIG_PATH": f"{folder}/pkgconfig", "LD_LIBRARY_PATH": str(folder)}
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", module, env=env))
    call("cc", "-fopenmp", EXAMPLES / "inside_openmp.c", *flags, "-o", tmp_path / "program")
    assert call(tmp_path / "program", env=env).startswith("1000003 of 1000003 ")
    assert is_static(tmp_path / "program") == module.endswith("static")


def test_a_static_library_defines_no_name_that_could_be_a_programs(prefix):
    lines = call("nm", "--extern-only", "--defined-only", "-P", next(prefix.rglob("libleat.a")))
    names = {line.split()[0] for line in lines.splitlines() if not line.endswith(":")}
    assert {name for name in names if not name.startswith("leat_")} == TVM_CALLS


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


def test_each_cxx_header_compiles_alone(prefix):
    installed = [prefix / path.relative_to(ROOT) for path in CXX_HEADERS]
    call("c++", "-std=c++17", *STRICT, f"-I{prefix}/include", "-x", "c++", *installed)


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


# ---- In a program that is built with ThreadSanitizer ----


def build_sanitized(prefix, compiler, sources, *flags):
    folder = library(prefix, "leat").parent
    places = [f"-iquote{ROOT}", f"-I{prefix}/include", f"-L{folder}", f"-Wl,-rpath,{folder}"]
    paths = [ROOT / source for source in sources]
    call(compiler, "-fsanitize=thread", "-O1", *places, *paths, *flags, "-o", "program")
    # gcc 12's sanitizer does not know all the places where newer kernels may put memory.
    return ["setarch", "--addr-no-randomize", "./program"]


@pytest.mark.parametrize("name", ["-lleat_sched", "-l:libleat_sched.a"])
def test_the_sanitizer_reports_true_races_only(name, prefix, folder):
    sources = ["tests/installed/sanitized.c", "tests/sched/mix.c"]
    program = build_sanitized(prefix, "cc", sources, name, "-lhwloc")
    call(*program)
    racing = subprocess.run([*program, "race"], capture_output=True, text=True)
    assert "data race" in racing.stderr and "'unguarded'" in racing.stderr


def test_the_sanitizer_finds_no_race_in_cxx(prefix, folder):
    call(*build_sanitized(prefix, "c++", ["tests/sched/cxx_test.cpp"], "-lleat_sched", "-lcmocka"))


def test_the_sanitizer_finds_no_race_in_the_engine(prefix, folder, command_path):
    """The soak test has many threads on many models. Its helpers need the static library."""
    sources = ["tests/reliability/soak.c", "tests/reliability/soak_actions.c"]
    helpers = ["reliability/libspecimens.a", "libtest_helpers.a"]
    env = os.environ | {"PKG_CONFIG_PATH": f"{library(prefix, 'leat').parent}/pkgconfig"}
    flags = [
        *(command_path.parent / "tests" / name for name in helpers),
        *shlex.split(call("pkg-config", "--libs", "leat-static", "cmocka", env=env)),
    ]
    program = build_sanitized(prefix, "cc", sources, "-D_GNU_SOURCE", *flags)
    call(*program, "--steps", 40, "--no-forks")


# ---- Inside another project ----


def test_the_fetch_content_example_takes_the_scheduler_alone(tmp_path):
    """The sources are these, and not the last commit's."""
    flags = [f"-DFETCHCONTENT_SOURCE_DIR_LEAT={ROOT}"]
    call("cmake", "-S", EXAMPLES / "fetch_content", "-B", tmp_path, *flags)
    call("cmake", "--build", tmp_path, "--target", "primes")
    assert call(tmp_path / "primes") == "9592 primes are below 100000\n"
    assert "CJSON" not in (tmp_path / "CMakeCache.txt").read_text()


PARENT = """
cmake_minimum_required(VERSION 3.18)
project(Parent C)
find_package(Threads)
find_package(PkgConfig)
pkg_check_modules(HWLOC hwloc)
add_compile_options(-ffast-math)
add_executable(program program.c)
install(TARGETS program)
{}
"""


def configure_parent(folder, lines="", *flags):
    """Gives its build folder."""
    (folder / "program.c").write_text("int main(void) { return 0; }")
    (folder / "CMakeLists.txt").write_text(PARENT.format(lines))
    call("cmake", "-S", folder, "-B", folder / "out", *flags)
    return folder / "out"


WITH_LEAT = f"""add_subdirectory("{ROOT}" leat)
target_link_libraries(program PRIVATE Leat::leat)"""

# In a cache: comments, Leat's own entries, and two that CMake and its FindPkgConfig scribble in.
NO_SETTING = re.compile(r"//|#|.*(LEAT_|Leat_)|CMAKE_NUMBER_OF_MAKEFILES:|prefix_result:")


def test_a_parent_project_stays_as_it_is(tmp_path):
    def settings(build):
        lines = (build / "CMakeCache.txt").read_text().splitlines()
        return {line for line in lines if not NO_SETTING.match(line)}

    build = configure_parent(tmp_path)
    before, files = settings(build), set(os.listdir(build))
    configure_parent(tmp_path, WITH_LEAT)
    assert settings(build) == before
    assert set(os.listdir(build)) == files | {"leat"}
    assert not any("file(INSTALL" in path.read_text() for path in build.glob("leat/**/*.cmake"))


@pytest.mark.parametrize(("build_type", "is_optimised"), [("", True), ("Debug", False)])
def test_leat_is_compiled_soundly_inside_a_parent(tmp_path, build_type, is_optimised):
    flags = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", f"-DCMAKE_BUILD_TYPE={build_type}"]
    build = configure_parent(tmp_path, WITH_LEAT, *flags, "-DLEAT_INSTALL=ON")
    assert "libleat.so" in (build / "leat" / "cmake_install.cmake").read_text()

    def macros(name):
        entries = json.loads((build / "compile_commands.json").read_text())
        line = next(entry["command"] for entry in entries if entry["file"].endswith(name))
        return set(
            call(*shlex.split(line.partition(" -o ")[0]), "-E", "-dM", "-", input="").split()
        )

    watched = {"NDEBUG", "__OPTIMIZE__", "__FAST_MATH__"}
    assert macros("program.c") & watched == {"__FAST_MATH__"}
    assert macros("cpu/float32/avx2.c") & watched == (
        {"NDEBUG", "__OPTIMIZE__"} if is_optimised else set()
    )
