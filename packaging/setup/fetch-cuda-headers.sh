#!/bin/sh
# Usage: fetch-cuda-headers.sh DIRECTORY [VERSION]
# Puts the headers of CUDA VERSION (13.0), and nothing else, in DIRECTORY. NVIDIA's licence keeps them
# out of this repository and Debian's main archive, so they come from conda-forge or NVIDIA's wheel.
set -eu
target=$1
version=${2:-13.0}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

from_conda() {
    # The linux-64 part of cuda-cudart-dev has the headers, which are the same for every processor.
    package="cuda-cudart-dev_linux-64=$version"
    echo "Fetching CUDA's headers into $target: $package from conda-forge"
    "$(dirname "$0")/conda-create.sh" "$scratch/conda" --no-deps "$package"
}

from_pip() {
    case $version in
    12.*) package="nvidia-cuda-runtime-cu12==$version.*" ;;
    *) package="nvidia-cuda-runtime==$version.*" ;;
    esac
    echo "Fetching CUDA's headers into $target with pip: $package"
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
        --dest "$scratch/wheel" "$package" &&
        python3 -m zipfile --extract "$scratch"/wheel/*.whl "$scratch/pip"
}

if from_conda || from_pip; then
    header=$(find "$scratch" -name cudaTypedefs.h | head -n 1)
fi
if [ -z "${header:-}" ]; then
    echo "Could not fetch CUDA's headers. Install the CUDA $version toolkit, or set CUDA_INCLUDE to" \
        'a directory that holds its cuda.h and cudaTypedefs.h.' >&2
    exit 1
fi

# Copy under another name and then rename, so that an interrupted copy never looks complete.
mkdir -p "$(dirname "$target")"
rm -rf "$target" "$target.part"
cp -RL "$(dirname "$header")" "$target.part"
mv "$target.part" "$target"
