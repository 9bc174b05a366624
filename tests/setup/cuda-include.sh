#!/bin/sh
# Prints the first directory that holds the driver API's headers from CUDA 13 or later, or fails.
# CUDA_INCLUDE, when set, is the only place looked at. Run from the top of the repository.
set -eu

try() {
    [ -f "$1/cuda.h" ] && [ -f "$1/cudaTypedefs.h" ] || return 0
    version=$(sed -n 's/^#define CUDA_VERSION \([0-9][0-9]*\).*/\1/p' "$1/cuda.h")
    if [ "${version:-0}" -ge 13000 ]; then
        echo "$1"
        exit 0
    fi
}

try_toolkit() {
    [ -n "$1" ] || return 0
    for directory in "$1/include" "$1"/targets/*/include; do
        try "$directory"
    done
}

if [ -n "${CUDA_INCLUDE:-}" ]; then
    try "$CUDA_INCLUDE"
    exit 1
fi
try_toolkit "${CUDA_HOME:-}"
if nvcc=$(command -v nvcc); then
    try_toolkit "$(dirname "$(dirname "$(readlink -f "$nvcc")")")"
fi
for root in /usr/local/cuda /usr "${CONDA_PREFIX:-}" build/cuda; do
    try_toolkit "$root"
done
exit 1
