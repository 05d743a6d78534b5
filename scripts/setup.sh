# shellcheck shell=bash
# Installing and configuring, for ./dev and .ci/run, which source this from the repository's root.

library_packages=(gcc libc6-dev cmake ninja-build pkg-config libhwloc-dev libcjson-dev libxxhash-dev
    libzip-dev zlib1g-dev libzstd-dev libcsv-dev libpcre2-dev libutf8proc-dev)
test_packages=(libcmocka-dev g++ spin graphviz zstd
    ocl-icd-libopencl1 pocl-opencl-icd opencl-c-headers)

# Those that scripts/test-arm and scripts/test-amx run under emulation.
# shellcheck disable=SC2034
tests_of_products=(tests/python/kernels/test_{precision,int16,attention}.py
    tests/python/kernels/test_{integer_kernels,byte_winograd}.py
    tests/python/kernels/ops/test_ops_{conv,matmul,qlinear,few_bits}.py
    tests/python/graph/test_{byte_passes,selected_rows}.py)

system_python=${PYTHON:-python3}

export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export ORT_DISABLE_TELEMETRY=1
unset PYTHONDONTWRITEBYTECODE # or each process would compile all that it imports

fail() {
    echo "dev: $*" >&2
    exit 1
}

# Whether a compiler, with the flags that follow it, can link a program.
can_link() {
    echo 'int main(void) { return 0; }' | "$@" -x c - -o /dev/null
}

# Whether the machine has what a Debian package provides, from that package or from elsewhere.
has_package() {
    case $1 in
    gcc) command -v "${CC:-cc}" ;;
    libc6-dev) can_link "${CC:-cc}" ;;
    ninja-build) command -v ninja ;;
    libhwloc-dev) pkg-config --exists hwloc ;;
    libcjson-dev) pkg-config --exists libcjson ;;
    libxxhash-dev) pkg-config --exists libxxhash ;;
    libzip-dev) pkg-config --exists libzip ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    libzstd-dev) pkg-config --exists libzstd ;;
    libpcre2-dev) pkg-config --exists libpcre2-32 ;;
    libutf8proc-dev) pkg-config --exists libutf8proc ;;
    libcsv-dev) can_link "${CC:-cc}" -include csv.h -lcsv ;;
    libcmocka-dev) pkg-config --exists cmocka ;;
    libclang-rt-dev) can_link clang -fsanitize=address ;;
    libomp-dev) can_link clang -fopenmp ;;
    ocl-icd-libopencl1) can_link "${CC:-cc}" -l:libOpenCL.so.1 ;;
    pocl-opencl-icd) compgen -G '/etc/OpenCL/vendors/*.icd' ;;
    opencl-c-headers) can_link "${CC:-cc}" -include CL/cl.h ;;
    default-jre-headless) command -v java ;;
    graphviz) command -v dot ;;
    python3-venv) "$system_python" -c 'import ensurepip' ;;
    python3-dev) test -f "$(python_include_folder)/Python.h" ;;
    gcc-aarch64-linux-gnu) command -v aarch64-linux-gnu-gcc ;;
    g++-aarch64-linux-gnu) command -v aarch64-linux-gnu-g++ ;;
    llvm-19) command -v llvm-mca-19 ;;
    qemu-user) command -v qemu-aarch64 ;;
    qemu-system-x86) command -v qemu-system-x86_64 ;;
    *) command -v "$1" ;;
    esac
}

python_include_folder() {
    "$system_python" -c 'import sysconfig; print(sysconfig.get_path("include"))'
}

# Installs those of the Debian packages that are missing; where it cannot, lists them and fails.
need_packages() {
    local package missing=()
    for package; do
        has_package "$package" &>/dev/null || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    command -v apt-get >/dev/null ||
        fail "install your system's equivalents of these Debian packages: ${missing[*]}"

    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes)
    if [[ $(id -u) != 0 ]]; then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi

    echo "dev: installing ${missing[*]}"
    "${apt[@]}" update || true # one dead source need not stop the install
    "${apt[@]}" install --no-install-recommends "${missing[@]}"
}

# Puts a Python environment on the PATH. All checkouts share it. `venv_name` chooses another than
# the usual one.
enter_venv() {
    local version folder
    version=$("$system_python" -c 'import sys; print(sys.implementation.cache_tag)')
    folder=${XDG_CACHE_HOME:-$HOME/.cache}/leat/${venv_name:-venv-$version}
    if [[ ! -x $folder/bin/pip || ! -x $folder/bin/python ]]; then
        echo "dev: making a Python environment in $folder"
        "$system_python" -m venv --clear "$folder"
    fi

    PATH=$folder/bin:$PATH
}

# Few of the packages' modules are ever imported, so each is compiled when it first is.
pip_install() {
    python -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

# Enters the environment, with these requirements in it.
use_venv() {
    enter_venv
    pip_install "$@"
}

# The requirements of the Python package and of one of its extras, one a line.
requirements() {
    "$system_python" - "$1" <<END
import pathlib, sys, tomllib
project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
print(*project["dependencies"], *project["optional-dependencies"][sys.argv[1]], sep="\n")
END
}

# Taskflow is not in Debian, so both C++ rivals come from conda-forge. Prints their folder.
sched_rivals() {
    local folder=${LEAT_RIVALS:-${XDG_CACHE_HOME:-$HOME/.cache}/leat/rivals}
    if [[ ! -d $folder/include/taskflow ]]; then
        command -v micromamba >/dev/null ||
            fail "install micromamba, or set LEAT_RIVALS to a prefix that has Taskflow and oneTBB"
        micromamba create --yes --quiet --prefix "$folder" --channel conda-forge taskflow tbb-devel >&2
    fi
    echo "$folder"
}

# configure FOLDER [OPTION...]. Warnings are errors only in CI.
configure() {
    cmake -S . -B "$1" --log-level=WARNING -DLEAT_WERROR="${CI:-OFF}" "${@:2}"
}

# configure_sanitized FOLDER SANITIZERS. Assertions are on, which they are not in a release build.
configure_sanitized() {
    need_packages clang libclang-rt-dev libomp-dev
    configure "$1" -DLEAT_BUILD_TESTS=ON -DLEAT_SANITIZE="$2" -DCMAKE_BUILD_TYPE=Debug \
        -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS_DEBUG="-O1 -gline-tables-only" \
        -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS_DEBUG="-O1 -gline-tables-only"
}

# Configures all of build/, and enters an environment in which Leat is found there.
configure_with_python() {
    need_packages "${library_packages[@]}" "${test_packages[@]}" python3-venv python3-dev
    "$system_python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$system_python is older than Python 3.11; set PYTHON to a newer one"

    enter_venv
    configure build -DLEAT_BUILD_TESTS=ON -DLEAT_BUILD_PYTHON=ON \
        -DPython_EXECUTABLE="$(command -v python)"
    export PYTHONPATH=$PWD/build/python
}

# The same, with one extra of pyproject.toml.
prepare() {
    configure_with_python
    pip_install --requirement <(requirements "$1")
}

# run_c_tests FOLDER [CTEST_OPTION...]
run_c_tests() {
    (cd "$1" && ctest --output-on-failure --no-tests=error --parallel "$(nproc)" "${@:2}")
}
