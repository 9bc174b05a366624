#!/bin/sh
# Usage: fetch-prometheus.sh DIRECTORY
# Puts Debian's prometheus, promtool and prometheus-node-exporter in DIRECTORY. The packages are
# unpacked and not installed, because installing them starts two servers and enables them at boot.
set -eu
target=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

is_available() { apt-cache show "$1" 2>/dev/null | grep -q '^Filename:'; }
# A fresh container has no package lists. The update fails if any one source is unreachable.
if [ "$(id -u)" -eq 0 ] && ! is_available prometheus; then
    apt-get -qq update || true
fi
packages='prometheus prometheus-node-exporter'
# Later releases have promtool in a package of its own.
! is_available promtool || packages="$packages promtool"
echo "Unpacking into $target, with apt-get download: $packages"
# As root, apt downloads as a user of its own, who must be able to write here.
[ "$(id -u)" -ne 0 ] || chown _apt "$scratch"
# shellcheck disable=SC2086
(cd "$scratch" && apt-get -qq download $packages)
for package in "$scratch"/*.deb; do
    dpkg-deb --extract "$package" "$scratch/root"
done

# Copy under another name and then rename, so that an interrupted copy never looks complete.
rm -rf "$target" "$target.part"
mkdir -p "$target.part"
for program in prometheus promtool prometheus-node-exporter; do
    cp "$scratch/root/usr/bin/$program" "$target.part"
done
mv "$target.part" "$target"
