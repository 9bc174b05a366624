#!/bin/sh
# Usage: demo.sh BUILD
# The second half of `make demo`. Traces an example and prints its tables. The example is matrixMul
# if there is a GPU and an nvcc; otherwise it is driverAdd, on the GPU or on the simulated driver.
set -eu
build=$1
examples=$build/examples

# Run driverAdd to find out whether there is a working GPU: an installed driver does not prove that.
if probe=$("$examples/driverAdd" 2>/dev/null) && [ "${probe#*Simulated}" = "$probe" ]; then
    # Try matrixMul too, because it fails if the toolkit is newer than the driver.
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
