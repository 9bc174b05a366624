#!/bin/sh
# Usage: dist.sh VERSION BUILD [TARGET]...
# Makes BUILD/gtrace-VERSION-linux-MACHINE.tar.gz, a .deb of the same files, and a wheel. They are built
# in a conda environment, against glibc 2.28, and include every other library that they need. Each
# TARGET is also made in that build. Run from the top of the repository.
set -eu
version=$1
mkdir -p "$2/dist"
output=$(cd "$2" && pwd)
work=$output/dist
here=$(dirname "$0")
machine=$(uname -m)
name=gtrace-$version-linux-$machine
environment=$work/environment
tools=$environment/bin/$machine-conda-linux-gnu
tree=$work/$name
bundle=$tree/lib/gtrace
licences=$tree/share/doc/gtrace/licences
NEWEST_GLIBC=2.28
SUMMARY='GPU tracer for CUDA and HIP programs'
umask 022

fail() {
    echo "make dist: $*" >&2
    exit 1
}

fetch() {
    packages=$(sed -n '/^dependencies:/,$s/^  - //p' "$here/environment.yml" |
        if [ "$machine" = x86_64 ]; then cat; else sed "/^cuda/!s/linux-64/linux-$machine/"; fi | xargs)
    packages="$packages wheel"
    [ "$(cat "$environment.list" 2>/dev/null)" != "$packages" ] || return 0
    echo "Fetching from conda-forge into $environment: $packages"
    rm -rf "$environment" "$work/build"
    # shellcheck disable=SC2086 # the list is split on purpose
    packaging/setup/conda-create.sh "$environment" $packages || fail 'could not make that environment'
    echo "$packages" >"$environment.list"
}

# conda-forge has no HIP headers, so the build uses this system's. It gets them through a link in a
# directory of their own, so that it does not see the system's other headers.
find_hip_headers() {
    rm -rf "$work/hip"
    mkdir "$work/hip"
    if [ -n "$HIP_INCLUDE" ]; then
        ln -s "$HIP_INCLUDE/hip" "$work/hip"
        backends='cuda hip'
    else
        echo "HIP's headers are missing, so the packages will trace only CUDA. See make deps."
        backends=cuda
    fi
}

# The arguments are further make targets, with which `make test-dist` builds its programs for the
# same glibc.
build() {
    rm -rf "$tree"
    MAKEFLAGS='' "$DIST_MAKE" --no-print-directory --silent -j"$(nproc)" install "$@" BUILD="$work/build" \
        DESTDIR="$tree" PREFIX= BACKENDS="$backends" CC="$tools-gcc" LINK_AS=so \
        CUDA_INCLUDE="$environment/targets/x86_64-linux/include" HIP_INCLUDE="$work/hip" \
        CFLAGS="-O2 -g -fstack-protector-strong -ffile-prefix-map=$PWD=." \
        CPPFLAGS="-isystem $environment/include" \
        LDFLAGS="-L$environment/lib -Wl,-rpath,$environment/lib"
    "$tools-strip" --strip-debug "$tree/bin/gtrace" "$tree/lib/libgtrace.so"
    # The tool gets an RPATH, which LD_LIBRARY_PATH cannot override. The library gets a RUNPATH,
    # because the libraries that it opens would inherit an RPATH.
    # shellcheck disable=SC2016 # for the loader to expand
    {
        "$environment/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib/gtrace' "$tree/bin/gtrace"
        "$environment/bin/patchelf" --set-rpath '$ORIGIN/gtrace' "$tree/lib/libgtrace.so"
    }
}

needed_by() {
    "$tools-readelf" --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}

# Prints conda's info directory for the package that contains the given file.
info_of() {
    record=$(grep -l "\"_path\": \"$1\"" "$environment"/conda-meta/*.json | head -n 1)
    [ -n "$record" ] || fail "no package has $1"
    sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1\/info/p' "$record"
}

# Copies the licences of the package that contains the given file, and the package's recipe, which
# says where its source code is.
add_notices() {
    info=$(info_of "$1")
    notices=$licences/$(basename "$(dirname "$info")" | sed 's/-[^-]*$//')
    mkdir -p "$notices"
    case $1 in
    *sqlite*) ;; # in the public domain
    *) cp -R "$info/licenses/." "$notices" || fail "found no licence for $1 in $info" ;;
    esac
    cp -R "$info/recipe" "$notices"
}

# Bundles a library and all that it needs. glibc's libraries are passed over, because they are not in
# the environment's lib directory.
add_library() {
    [ -e "$environment/lib/$1" ] && [ ! -e "$bundle/$1" ] || return 0
    install -D -m 644 "$environment/lib/$1" "$bundle/$1"
    add_notices "lib/$1"
    for needed in $(needed_by "$bundle/$1"); do
        (add_library "$needed")
    done
}

# libunwind and libdw are listed by hand, because they are loaded with dlopen. libunwind is loaded in
# the traced process, so it is renamed to keep the program from using it: see unwinder.c.
# The demangler and libgcc's unwinder come with GCC. conda's packages of GCC and elfutils lack the
# text of the GPL, so it is copied from the binutils package.
add_libraries() {
    for library in libunwind.so.8 libdw.so.1 $(needed_by "$tree/bin/gtrace"); do
        add_library "$library"
    done
    mv "$bundle/libunwind.so.8" "$bundle/libgtrace-unwind.so"
    "$environment/bin/patchelf" --set-soname libgtrace-unwind.so "$bundle/libgtrace-unwind.so"
    info=$(info_of "bin/$(basename "$tools-ar")")
    install -D -m 644 -t "$licences/gcc" "$info/licenses/COPYING" "$info/licenses/COPYING3" \
        "$environment/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"
    install -m 644 "$info/licenses/COPYING3" "$licences"/elfutils-*/
}

check_portable() {
    for file in "$tree/bin/gtrace" "$tree/lib/libgtrace.so" "$bundle"/*; do
        newest=$("$tools-readelf" --version-info "$file" | sed -n 's/.*Name: GLIBC_\([0-9.]*\).*/\1/p' |
            { cat && echo "$NEWEST_GLIBC"; } | sort -V | tail -n 1)
        [ "$newest" = "$NEWEST_GLIBC" ] || fail "$file needs glibc $newest"
        for needed in $(needed_by "$file"); do
            case $needed in
            libc.so.* | libm.so.* | libdl.so.* | libpthread.so.* | librt.so.* | ld-linux*) ;;
            *) [ -e "$bundle/$needed" ] || fail "$file needs $needed, which is not bundled" ;;
            esac
        done
    done
}

pack() {
    tar --create --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX \
        --use-compress-program='gzip -n' "$@"
}

# The wheel has no Python code. A launcher written in Python would pass on to the traced program the
# locale and the ignored signals that the interpreter sets. Installers put the wheel's `data` in the
# environment's root, so the tool finds its libraries by a relative path, as it does in the tarball.
# They go in libexec, because `pip install --target` drops lib. The manual is left out, because
# `pip uninstall` would leave its empty directories behind. For that reason, the alert rules are with
# the metadata.
pack_wheel() {
    tag=py3-none-manylinux_$(echo "$NEWEST_GLIBC" | tr . _)_$machine
    wheel=$output/gtrace-$version-$tag.whl
    data=$work/wheel/gtrace-$version.data/data
    info=$work/wheel/gtrace-$version.dist-info
    rm -rf "$work/wheel" "$wheel"
    mkdir -p "$data" "$info/licenses"
    cp -R "$tree/bin" "$data/bin"
    cp -R "$tree/lib" "$data/libexec"
    # shellcheck disable=SC2016 # for the loader to expand
    "$environment/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../libexec/gtrace' "$data/bin/gtrace"
    cp -R LICENSE NOTICE.md "$licences/." "$info/licenses"
    cp examples/gtrace.rules.yml "$info"
    cat >"$info/WHEEL" <<END
Wheel-Version: 1.0
Generator: gtrace $version
Root-Is-Purelib: false
Tag: $tag
END
    cat - README.md >"$info/METADATA" <<END
Metadata-Version: 2.4
Name: gtrace
Version: $version
Summary: $SUMMARY
$(cd "$info/licenses" && find . -type f -printf 'License-File: %P\n' | LC_ALL=C sort)
Description-Content-Type: text/markdown

END
    "$environment/bin/python" -I -m wheel pack --dest-dir "$output" "$work/wheel" >/dev/null
}

# A .deb is an ar archive, so dpkg is not needed to make one.
pack_deb() {
    case $machine in
    x86_64) architecture=amd64 ;;
    *) architecture=arm64 ;;
    esac
    deb=$output/gtrace_${version}_$architecture.deb
    rm -rf "$work/deb" "$deb"
    mkdir -p "$work/deb/data" "$work/deb/control"
    cd "$work/deb"
    cp -R "$tree" data/usr
    gzip -9n data/usr/share/man/man1/*
    cat "$tree/share/doc/gtrace/LICENSE" "$tree/share/doc/gtrace/NOTICE.md" \
        >data/usr/share/doc/gtrace/copyright
    cat >control/control <<END
Package: gtrace
Version: $version
Architecture: $architecture
Maintainer: The gtrace project
Installed-Size: $(du -sk --apparent-size data | cut -f 1)
Depends: libc6 (>= $NEWEST_GLIBC)
Section: devel
Priority: optional
Description: $SUMMARY
 Records an unmodified program's allocations, copies and kernel launches on one
 timeline, summarises them as nvprof or nsys would, and says what to fix.
END
    echo 'activate-noawait ldconfig' >control/triggers
    (cd data && find usr -type f -exec md5sum {} +) >control/md5sums
    echo 2.0 >debian-binary
    pack --file control.tar.gz --directory control .
    pack --file data.tar.gz --directory data .
    "$tools-ar" rcD "$deb" debian-binary control.tar.gz data.tar.gz
}

case $output in
*[[:space:]]*) fail "conda's compiler cannot work in a path with a space; set BUILD to another" ;;
esac
fetch
find_hip_headers
shift 2
build "$@"
add_libraries
check_portable
pack --file "$output/$name.tar.gz" --directory "$work" "$name"
pack_wheel
pack_deb
printf 'Made %s\n' "$wheel" "$output/$name.tar.gz" "$deb"
