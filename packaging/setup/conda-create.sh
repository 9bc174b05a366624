#!/bin/sh
# Usage: conda-create.sh PREFIX [--no-deps] PACKAGE...
# Makes a conda environment with packages from conda-forge only. It uses the client that $CONDA
# names, or else the first of micromamba, mamba and conda that is installed.
set -eu
prefix=$1
shift
client=${CONDA:-$(command -v micromamba || command -v mamba || command -v conda || true)}
if [ -z "$client" ]; then
    echo "conda-forge's packages need micromamba, mamba or conda, and none is installed." >&2
    exit 1
fi
# The output is kept and shown on failure, because with --quiet micromamba would not say why it failed.
if ! output=$("$client" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "$@" 2>&1); then
    printf '%s\n' "$output" >&2
    exit 1
fi
