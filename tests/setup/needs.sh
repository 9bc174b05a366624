#!/bin/sh
# Usage: needs.sh check|install build|test|fuzz|lint
# `check` names what is missing and fails; `install` says what is missing and installs it. Both are
# silent when all is there. Programs and headers are probed rather than package lists, so copies
# that did not come from apt count. Run from the top of the repository.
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
has_fuzzer() {
    echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
        "${FUZZ_CC:-clang}" -fsanitize=fuzzer,address,undefined -o /dev/null -x c - 2>/dev/null
}
has_cuda_headers() { "$here/cuda-include.sh" >/dev/null; }
can_fetch_headers() {
    has_program micromamba || has_program mamba || has_program conda ||
        python3 -m pip --version >/dev/null 2>&1
}

missing_packages() {
    compiler --version >/dev/null || echo gcc
    has_header stdio.h || echo libc6-dev
    { has_header zstd.h && has_library libzstd.a; } || echo libzstd-dev
    has_header libiberty/demangle.h || echo libiberty-dev
    if [ "$purpose" != build ]; then
        has_header cmocka.h || echo libcmocka-dev
        has_program python3 || echo python3
    fi
    if [ "$purpose" = test ]; then
        has_program "${CXX:-g++}" || echo g++
        has_program readelf || echo binutils
        has_program zstd || echo zstd
        has_library libjemalloc.so.2 || echo libjemalloc2
        has_program mpirun || echo openmpi-bin
        has_program unshare || echo util-linux
        has_program mount || echo mount
        # Debian's gcc brings every sanitizer's runtime with it.
        { has_library libasan.so && has_library libtsan.so; } || echo gcc
    fi
    if [ "$purpose" = fuzz ]; then
        has_program "${FUZZ_CC:-clang}" || echo clang
        has_fuzzer || echo libclang-rt-dev
    fi
    if [ "$purpose" = lint ]; then
        for linter in clang-format clang-tidy shellcheck flake8 mypy; do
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
    # One unreachable third-party source fails the update, though the lists we need arrived.
    $sudo apt-get -qq update || true
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "$@"
}

if [ -n "${CUDA_INCLUDE:-}" ] && ! has_cuda_headers; then
    echo "CUDA_INCLUDE=$CUDA_INCLUDE has no cuda.h and cudaTypedefs.h from CUDA 13 or later." \
        'Correct it or unset it.' >&2
    exit 1
fi
packages=$(missing_packages | xargs)

if [ "$action" = check ]; then
    missing=$packages
    has_cuda_headers || missing="${missing:+$missing, and }CUDA 13's headers"
    [ -n "$missing" ] || exit 0
    {
        echo "gtrace cannot be built. Missing: $missing."
        echo "On Debian or Ubuntu, 'make deps' installs what is missing."
        has_cuda_headers || echo 'If a CUDA 13 toolkit is installed, set CUDA_HOME to it.'
    } >&2
    exit 1
fi

has_cuda_headers || can_fetch_headers || packages="$packages python3-pip ca-certificates"
if [ -n "$packages" ]; then
    # shellcheck disable=SC2086
    install_packages $packages
fi
has_cuda_headers || "$here/fetch-cuda-headers.sh" build/cuda/include
