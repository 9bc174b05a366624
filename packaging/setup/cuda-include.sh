#!/bin/sh
# Usage: cuda-include.sh [OLDEST]
# Prints the first directory that holds the driver API's headers from CUDA OLDEST or later, or fails.
# OLDEST defaults to 12, which is enough for the library and the tool. The simulator needs 13.
# If CUDA_INCLUDE is set, no other place is tried. Run from the top of the repository.
set -eu
oldest=${1:-12}

try() {
    [ -f "$1/cuda.h" ] && [ -f "$1/cudaTypedefs.h" ] || return 0
    version=$(sed -n 's/^#define CUDA_VERSION \([0-9][0-9]*\).*/\1/p' "$1/cuda.h")
    if [ "${version:-0}" -ge "${oldest}000" ]; then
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
# An active conda environment comes before nvcc's toolkit, because that toolkit may be in /usr, and
# conda's compiler cannot use /usr/include.
try_toolkit "${CONDA_PREFIX:-}"
if nvcc=$(command -v nvcc); then
    try_toolkit "$(dirname "$(dirname "$(readlink -f "$nvcc")")")"
fi
for root in /usr/local/cuda /usr build/cuda; do
    try_toolkit "$root"
done
exit 1
