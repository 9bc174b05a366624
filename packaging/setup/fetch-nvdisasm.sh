#!/bin/sh
# Usage: fetch-nvdisasm.sh DIRECTORY
# Puts NVIDIA's nvdisasm and cuobjdump in DIRECTORY. A toolkit may be installed without them, and
# Debian's main archive does not have them.
set -eu
target=$1
packages='cuda-nvdisasm=13 cuda-cuobjdump=13'
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

echo "Fetching NVIDIA's disassemblers into $target: $packages from conda-forge"
# shellcheck disable=SC2086 # the list is split on purpose
"$(dirname "$0")/conda-create.sh" "$scratch/conda" --no-deps $packages

# Copy under another name and then rename, so that an interrupted copy never looks complete.
rm -rf "$target" "$target.part"
mkdir -p "$target.part"
cp -L "$scratch/conda/bin/nvdisasm" "$scratch/conda/bin/cuobjdump" "$target.part"
mv "$target.part" "$target"
