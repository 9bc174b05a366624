#!/bin/sh
# Usage: needs.sh check|install build|demo|test|gpu|peers|bench|bench-page|bench-launch|fuzz|lint|
#                               aarch64|builds
# Finds the packages that are missing for a purpose. `check` names them and fails; `install` names
# and installs them. Both are silent if nothing is missing. The script looks for the programs and
# headers themselves, so a copy that did not come from apt counts. Run from the top of the repository.
set -eu
action=$1
purpose=$2
here=$(dirname "$0")

# CC and the flags may each be several words.
# shellcheck disable=SC2086
compiler() { ${CC:-cc} ${CPPFLAGS:-} "$@" 2>/dev/null; }
has_program() { command -v "$1" >/dev/null; }
has_header() { echo "#include <$1>" | compiler -E -x c - >/dev/null; }
# shellcheck disable=SC2086
has_library() { compiler -shared -o /dev/null -x c /dev/null -x none ${LDFLAGS:-} "-l:$1"; }
has_python_modules() { "$here/find-python.sh" "$@" >/dev/null 2>&1; }
has_fuzzer() {
    echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
        "${FUZZ_CC:-clang}" -fsanitize=fuzzer,address,undefined -o /dev/null -x c - 2>/dev/null
}
# Everything but the product itself uses the simulator, which needs CUDA 13's headers.
oldest_cuda=13
[ "$purpose" != build ] || oldest_cuda=12
has_cuda_headers() { "$here/cuda-include.sh" "$oldest_cuda" >/dev/null; }
has_hip_headers() {
    [ -e "${ROCM_PATH:-/opt/rocm}/include/hip/hip_runtime_api.h" ] || has_header hip/hip_version.h
}
# Prints the name of an optional package if apt has it. If apt has no package lists yet, it prints
# the name anyway, and install_packages checks again after it has fetched the lists.
if_available() {
    has_program apt-cache || return 0
    if is_available "$1" || ! apt-get indextargets | grep -q '^Filename:'; then
        echo "$1"
    fi
}
is_available() { apt-cache show "$1" 2>/dev/null | grep -q '^Package:'; }
has_conda() { has_program micromamba || has_program mamba || has_program conda; }
can_fetch_headers() { has_conda || python3 -m pip --version >/dev/null 2>&1; }

missing_packages() {
    compiler --version >/dev/null || echo gcc
    has_header stdio.h || echo libc6-dev
    { has_header zstd.h && has_library libzstd.a; } || echo libzstd-dev
    has_header sqlite3.h || echo libsqlite3-dev
    has_header gelf.h || echo libelf-dev
    has_header zlib.h || echo zlib1g-dev
    has_header lz4.h || echo liblz4-dev
    has_header msgpack.h || echo libmsgpack-dev
    has_header curses.h || echo libncurses-dev
    has_library libiberty.a || echo libiberty-dev
    has_header libunwind-common.h || echo libunwind-dev
    has_header elfutils/libdwfl.h || echo libdw-dev
    # A distribution may have no HIP packages. The build then leaves that back end out.
    if [ "$action" = install ] && [ "$purpose" != fuzz ] && [ "$purpose" != demo ]; then
        has_hip_headers || if_available libamdhip64-dev
    fi
    if [ "$purpose" = test ] || [ "$purpose" = lint ]; then
        has_header hsa/hsa.h || if_available libhsa-runtime-dev
        has_program "${CXX:-g++}" || echo g++
    fi
    if [ "$purpose" != build ] && [ "$purpose" != demo ]; then
        has_header cmocka.h || echo libcmocka-dev
        has_program python3 || echo python3
    fi
    case $purpose in
    gpu) has_python_modules pytest || echo python3-pytest ;;
    test | peers | aarch64 | builds)
        has_python_modules pytest xdist || echo python3-pytest python3-pytest-xdist
        ;;
    esac
    if [ "$purpose" = test ]; then
        has_program clang++ || echo clang
        has_program hipcc || [ -x /opt/rocm/bin/hipcc ] || if_available hipcc
        has_program clang-19 || if_available clang-19
        has_program ld.lld-19 || if_available lld-19
        has_program clang-offload-bundler-19 || if_available clang-tools-19
        has_program llvm-objdump-19 || if_available llvm-19
        has_program readelf || echo binutils
        has_program zstd || echo zstd
        has_program groff || echo groff-base
        has_library libjemalloc.so.2 || echo libjemalloc2
        has_program mpirun || echo openmpi-bin
        has_program node || echo nodejs
        has_program unshare || echo util-linux
        has_program mount || echo mount
        has_program tmux || echo tmux
        has_program ps || echo procps
        # Debian's gcc brings every sanitizer's runtime with it.
        { has_library libasan.so && has_library libtsan.so; } || echo gcc
    fi
    if [ "$purpose" = test ] || [ "$purpose" = bench-page ]; then
        has_program chromium || has_program chromium-browser || has_program google-chrome ||
            if_available chromium
    fi
    if [ "$purpose" = bench ] || [ "$purpose" = bench-page ]; then
        [ -x /usr/bin/time ] || echo time
    fi
    if [ "$purpose" = bench-launch ]; then
        has_program valgrind || echo valgrind
    fi
    if [ "$purpose" = fuzz ]; then
        has_program "${FUZZ_CC:-clang}" || echo clang
        has_fuzzer || echo libclang-rt-dev
    fi
    if [ "$purpose" = aarch64 ]; then
        has_program aarch64-linux-gnu-g++ || echo g++-aarch64-linux-gnu
        has_program qemu-aarch64 || echo qemu-user
    fi
    if [ "$purpose" = builds ]; then
        has_program "${CXX:-g++}" || echo g++
        has_program clang || echo clang
    fi
    if [ "$purpose" = lint ]; then
        for linter in clang-format clang-tidy shellcheck flake8 mypy npm; do
            has_program "$linter" || echo "$linter"
        done
    fi
}

install_packages() {
    if ! has_program apt-get; then
        echo "Missing, by their Debian names: $*. Install this system's equivalents." >&2
        exit 1
    fi
    sudo=
    if [ "$(id -u)" -ne 0 ]; then
        sudo=sudo
        if ! has_program sudo; then
            echo "Packages are missing. Run as root: apt-get install $*" >&2
            exit 1
        fi
    fi
    echo "Installing what is missing with ${sudo:+sudo }apt-get: $*"
    # The update fails if any third-party source is unreachable, even when the needed lists arrive.
    $sudo apt-get -qq update || true
    packages=
    for package in "$@"; do
        case $package in
        *hip* | *hsa* | *-19 | chromium) is_available "$package" || continue ;;
        esac
        packages="$packages $package"
    done
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends $packages
}

if [ -n "${CUDA_INCLUDE:-}" ] && ! has_cuda_headers; then
    echo "CUDA_INCLUDE=$CUDA_INCLUDE has no cuda.h and cudaTypedefs.h from CUDA $oldest_cuda or later." \
        'Correct it or unset it.' >&2
    exit 1
fi
packages=$(missing_packages | xargs)

if [ "$action" = check ]; then
    missing=$packages
    # A build needs at least one vendor's headers. If HIP is the only back end, it needs no CUDA.
    [ "${BACKENDS:-}" = hip ] || has_cuda_headers ||
        missing="${missing:+$missing, and }CUDA's headers (or HIP's)"
    [ -n "$missing" ] || exit 0
    {
        echo "gtrace cannot be built. Missing: $missing."
        echo "On Debian or Ubuntu, 'make deps' installs what is missing. Without root, see" \
            'docs/installing.md.'
        has_cuda_headers || echo 'If a CUDA 12 or 13 toolkit is installed, set CUDA_HOME to it.'
    } >&2
    exit 1
fi

has_cuda_headers || can_fetch_headers || packages="$packages python3-pip ca-certificates"
if [ -n "$packages" ]; then
    # shellcheck disable=SC2086
    install_packages $packages
fi
has_cuda_headers || "$here/fetch-cuda-headers.sh" build/cuda/include
# The tests of the alert rules run Prometheus, and one of the GPU's tests runs its promtool.
if { [ "$purpose" = test ] || [ "$purpose" = gpu ]; } && [ ! -d build/prometheus ] &&
    has_program apt-get; then
    "$here/fetch-prometheus.sh" build/prometheus || echo 'Going on without Prometheus.' >&2
fi
# Without Perfetto's engine, the tests that read exports with it are skipped.
if [ "$purpose" = test ] && [ ! -d build/perfetto ] && has_conda; then
    "$here/fetch-perfetto.sh" build/perfetto || echo "Going on without Perfetto's engine." >&2
fi
if [ "$purpose" = test ] && [ ! -d build/nvdisasm ] && has_conda; then
    "$here/fetch-nvdisasm.sh" build/nvdisasm || echo 'Going on without nvdisasm.' >&2
fi
