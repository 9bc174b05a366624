#!/bin/sh
# Usage: fetch-sysroot.sh DIRECTORY
# Unpacks Debian's arm64 libraries in DIRECTORY. apt gets package lists of its own for that, so it
# takes no root and leaves the system's architectures alone.
set -eu
target=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

to_link='libzstd-dev libsqlite3-dev libelf-dev zlib1g-dev liblz4-dev libmsgpack-dev libiberty-dev
    libunwind-dev libdw-dev libcmocka-dev'
to_run='libc6 libgcc-s1 libstdc++6 libunwind8 libdw1 libelf1 zlib1g liblzma5 libbz2-1.0 libzstd1
    libcmocka0 libjemalloc2'

arm64() {
    program=$1
    shift
    "$program" -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o Dir::State::Lists="$scratch/lists" -o Dir::State::status=/dev/null \
        -o Dir::Cache="$scratch/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}

# Later releases added t64 to some names.
current_name() {
    if arm64 apt-cache show "$1t64" 2>/dev/null | grep -q '^Package:'; then
        echo "$1t64"
    else
        echo "$1"
    fi
}

echo "Fetching Debian's arm64 libraries into $target"
mkdir -p "$scratch/lists/partial" "$scratch/cache" "$scratch/packages"
# One source without arm64 fails the update, though the lists we need arrived.
arm64 apt-get update || true
packages=$(for package in $to_link $to_run; do current_name "$package"; done)
# shellcheck disable=SC2086
if ! (cd "$scratch/packages" && arm64 apt-get download $packages); then
    echo "Could not fetch them. One of apt's sources has to carry arm64, as Debian's do." >&2
    exit 1
fi

# The rename means that an interrupted run is never taken for a whole one.
rm -rf "$target" "$target.part"
mkdir -p "$target.part"
for package in "$scratch"/packages/*.deb; do
    dpkg-deb --extract "$package" "$target.part"
done
[ -e "$target.part/lib" ] || ln -s usr/lib "$target.part/lib"
mv "$target.part" "$target"
