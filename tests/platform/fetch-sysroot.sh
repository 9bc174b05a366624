#!/bin/sh
# Usage: fetch-sysroot.sh DIRECTORY
# Unpacks Debian's arm64 libraries in DIRECTORY. apt is given private package lists, so the
# script needs no root and does not add an architecture to the system.
set -eu
target=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

to_link='libzstd-dev libsqlite3-dev libelf-dev zlib1g-dev liblz4-dev libmsgpack-dev libiberty-dev
    libncurses-dev libunwind-dev libdw-dev libcmocka-dev'
to_run='libc6 libgcc-s1 libstdc++6 libunwind8 libdw1 libelf1 zlib1g liblzma5 libbz2-1.0 libzstd1
    libcmocka0 libjemalloc2'

arm64() {
    program=$1
    shift
    "$program" -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o Dir::State::Lists="$scratch/lists" -o Dir::State::status=/dev/null \
        -o Dir::Cache="$scratch/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}

# Debian 13 added t64 to the names of some packages.
current_name() {
    if arm64 apt-cache show "$1t64" 2>/dev/null | grep -q '^Package:'; then
        echo "$1t64"
    else
        echo "$1"
    fi
}

echo "Fetching Debian's arm64 libraries into $target"
mkdir -p "$scratch/lists/partial" "$scratch/cache" "$scratch/packages"
# The update fails if any source lacks arm64, even when the needed lists arrive.
arm64 apt-get update || true
packages=$(for package in $to_link $to_run; do current_name "$package"; done)
# shellcheck disable=SC2086
if ! (cd "$scratch/packages" && arm64 apt-get download $packages); then
    echo "Could not fetch them. One of apt's sources has to carry arm64, as Debian's do." >&2
    exit 1
fi

# Unpack under another name and then rename, so that an interrupted run never looks complete.
rm -rf "$target" "$target.part"
mkdir -p "$target.part"
for package in "$scratch"/packages/*.deb; do
    dpkg-deb --extract "$package" "$target.part"
done
[ -e "$target.part/lib" ] || ln -s usr/lib "$target.part/lib"
mv "$target.part" "$target"
