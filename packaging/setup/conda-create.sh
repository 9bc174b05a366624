#!/bin/sh
# Usage: conda-create.sh PREFIX [--no-deps] PACKAGE...
# Makes an environment from conda-forge alone, with the client that CONDA names or the first found.
set -eu
prefix=$1
shift
client=${CONDA:-$(command -v micromamba || command -v mamba || command -v conda || true)}
if [ -z "$client" ]; then
    echo "conda-forge's packages need micromamba, mamba or conda, and none is installed." >&2
    exit 1
fi
# With --quiet, micromamba would not say why it failed.
if ! output=$("$client" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "$@" 2>&1); then
    printf '%s\n' "$output" >&2
    exit 1
fi
