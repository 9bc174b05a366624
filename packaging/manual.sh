#!/bin/sh
# Usage: manual.sh GTRACE DIRECTORY
# Writes a manual page for each command into DIRECTORY. Each page is made from the command's --help,
# so that the two cannot differ.
set -eu
gtrace=$1
directory=$2
here=$(dirname "$0")
version=$("$gtrace" --version | sed -n '1s/.* //p')

page() {
    awk -v name="$1" -v summary="$2" -v version="$version" -f "$here/manual.awk"
}

help=$("$gtrace" --help)
printf '%s\n' "$help" | sed -n 's/^  \([a-z][a-z]*\)   */\1 /p' | while read -r command summary; do
    {
        "$gtrace" "$command" --help | page "gtrace-$command" "$summary"
        printf '.SH SEE ALSO\n.BR gtrace (1)\n'
    } >"$directory/gtrace-$command.1"
done
{
    printf '%s\n' "$help" | page gtrace 'trace CUDA and HIP programs, and say what to fix'
    cat "$here/manual-ending.roff"
} >"$directory/gtrace.1"
