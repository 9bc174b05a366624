#!/bin/sh
# Usage: find-python.sh MODULE...
# Prints the first Python that can import every MODULE, or fails. It tries $PYTHON (python3) and then
# the system's, because a pyenv or conda Python on PATH does not see the packages that apt installs.
set -eu
for python in "${PYTHON:-python3}" /usr/bin/python3; do
    if "$python" -c "import $(echo "$*" | tr ' ' ,)" 2>/dev/null; then
        echo "$python"
        exit 0
    fi
done
echo "Neither ${PYTHON:-python3} nor /usr/bin/python3 can import: $*." >&2
exit 1
