#!/bin/sh
# The second half of `make demo`: traces the best example that runs here and prints its tables.
set -eu
build=$1
examples=$build/examples

# A run of driverAdd shows that the driver and a GPU work, which finding their files would not.
if probe=$("$examples/driverAdd" 2>/dev/null) && [ "${probe#*Simulated}" = "$probe" ]; then
    # A toolkit can be newer than the driver, so matrixMul has to show that it runs too.
    if [ -n "${NVCC:-}" ] && "${MAKE:-make}" --no-print-directory "$examples/matrixMul" &&
        "$examples/matrixMul" >/dev/null; then
        example=matrixMul
        where='on the GPU'
    else
        example=driverAdd
        where='on the GPU (matrixMul needs an nvcc that suits the driver)'
    fi
else
    example=driverAdd
    where='on the simulated driver, as no working GPU was found. Its GPU times are made up'
    LD_LIBRARY_PATH=$(cd "$build/sim" && pwd)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LD_LIBRARY_PATH
fi

show_and_run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

printf '\nTracing %s %s.\n' "$example" "$where"
rm -f "$build/demo.gtrace"
show_and_run "$build/gtrace" record -o "$build/demo" -- "$examples/$example"
show_and_run "$build/gtrace" stats "$build/demo.gtrace"
